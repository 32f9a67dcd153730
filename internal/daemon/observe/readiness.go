package observe

import (
	"context"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/output"
	"github.com/tend/tend/internal/daemon/registry"
	"github.com/tend/tend/internal/keeper/proto"
	"github.com/tend/tend/internal/sys/tree"
	"github.com/tend/tend/internal/text/digest"
	"github.com/tend/tend/internal/text/match"
)

// The system tells nobody when a port opens, so ports and URLs are tried: quickly
// at first, and more slowly the longer a run takes.
const (
	quickestTry = 5 * time.Millisecond
	slowestTry  = 2 * time.Second
	urlTimeout  = 30 * time.Second // a dev server may compile the page on its first request
)

// Readiness marks each run ready when its conditions have held.
type Readiness struct {
	r     *registry.Registry
	ports *Ports
}

func newReadiness(r *registry.Registry, ports *Ports) *Readiness {
	o := &Readiness{r: r, ports: ports}
	r.AddObserver(registry.Observer{Spawning: o.noteListeners, Attach: func(tx *registry.Tx, run *registry.Run) {
		if p := run.Process; !p.Ready.IsZero() && !p.Ready.Exit && !p.Current.Ready {
			tx.Go(func() { _ = o.Await(run.Context(), run, p.Ready) }) // it fails only if the run ends first
		}
	}})
	return o
}

// Await marks a run ready once all of the conditions have held. It fails if ctx ends first.
func (o *Readiness) Await(ctx context.Context, run *registry.Run, ready api.Readiness) error {
	began := time.Now()
	if ready.Pattern != "" {
		if err := o.awaitLine(ctx, run, ready.Pattern); err != nil {
			return err
		}
	}
	for !o.reachable(ctx, run, ready) {
		if err := o.r.Pause(ctx, min(max(time.Since(began)/25, quickestTry), slowestTry)); err != nil {
			return err
		}
	}
	o.ports.Refresh()
	run.SetReady()
	return nil
}

func (o *Readiness) awaitLine(ctx context.Context, run *registry.Run, expr string) error {
	pattern, err := match.Compile(expr)
	if err != nil {
		return err
	}
	next := int64(0)
	return output.Follow(ctx, o.r, run.Process, "", func(s *output.Snapshot) (_ time.Duration, done error) {
		if s.Run == run {
			next, _, _ = s.Log.Scan(max(next, s.RunStart), digest.Query{Pattern: pattern, Partial: true}, func(digest.Line) bool {
				done = output.ErrDone
				return false
			})
		}
		return 0, done
	})
}

// reachable reports whether the port and URL conditions hold for the run now.
func (o *Readiness) reachable(ctx context.Context, run *registry.Run, ready api.Readiness) bool {
	if ready.Port != nil && *ready.Port == 0 && len(o.ports.Of(run.Process)) == 0 {
		return false
	}
	for _, port := range readinessPorts(ready) {
		if !o.serves(run, port) {
			return false
		}
	}
	ctx, cancel := context.WithTimeout(ctx, urlTimeout)
	defer cancel()
	return ready.URL == "" || answers(ctx, o.r.Machine, ready.URL) == nil
}

// serves reports whether what listens on a port is this run's doing: its own tree,
// or something outside tend, such as Docker, on a port that was free when it began.
func (o *Readiness) serves(run *registry.Run, port int) bool {
	listeners := o.ports.Refresh()
	var before []uint64
	var told bool // then its ports are among its own, once they answer
	o.r.View(func(v *registry.View) {
		before = run.Process.Current.Before
		_, told = v.OutsidePorts(run.Process)
	})
	own, outside := false, false
	for l, owner := range listeners {
		switch {
		case l.Port != port:
		case owner == run.Process:
			own = true
		case slices.Contains(before, l.ID):
			return false // whoever connects may reach the old server
		case owner == nil:
			outside = true
		}
	}
	return own || outside && !told && before != nil && len(before) == 0 // nil: nobody looked
}

// readinessPorts returns the ports of this machine that a readiness names.
func readinessPorts(ready api.Readiness) []int {
	var ports []int
	if ready.Port != nil && *ready.Port != 0 {
		ports = append(ports, *ready.Port)
	}
	if u, err := url.Parse(ready.URL); err == nil && isLocal(u.Hostname()) {
		port, _ := strconv.Atoi(u.Port())
		if port == 0 {
			port = map[string]int{"http": 80, "https": 443}[u.Scheme]
		}
		ports = append(ports, port)
	}
	return slices.Compact(ports)
}

func isLocal(host string) bool {
	ip := net.ParseIP(host)
	return host == "localhost" || strings.HasSuffix(host, ".localhost") || ip.IsLoopback() || ip.IsUnspecified()
}

// noteListeners stores who is on the run's ports before it begins.
func (o *Readiness) noteListeners(run *registry.Run, _ *proto.Spec) {
	ports := readinessPorts(run.Process.Ready)
	if len(ports) == 0 {
		return
	}
	before := []uint64{}
	listeners, _ := o.r.Machine.Listeners() // if they can't be listed, none is ever found either
	for _, l := range listeners {
		if slices.Contains(ports, l.Port) {
			before = append(before, l.ID)
		}
	}
	o.r.Update(func(tx *registry.Tx) {
		if p := run.Process; run.Current(tx.View) && p.Current.Before == nil {
			p.Current.Before = before
			tx.Save(p)
		}
	})
}

// A TakenPort is one that a run's readiness names, and that something else listens on.
type TakenPort struct {
	Port int
	// Holder is zero if the system hides it, and Owner nil unless it is one of tend's.
	Holder tree.Process
	Owner  *registry.Process
}

// TakenPorts returns who has the ports that a run should have had.
func (o *Readiness) TakenPorts(run *registry.Run) (taken []TakenPort) {
	for _, port := range readinessPorts(run.Process.Ready) {
		if o.serves(run, port) {
			continue
		}
		for l, owner := range o.ports.Refresh() {
			if l.Port == port && owner != run.Process {
				holder, _ := o.r.Machine.Holder(port)
				taken = append(taken, TakenPort{port, holder, owner})
				break
			}
		}
	}
	return taken
}
