package observe

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/backend"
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
	// quickestCommand is for a probe that costs a process.
	quickestCommand = 100 * time.Millisecond
	probeTimeout    = 30 * time.Second // a dev server may compile the page on its first request
	// steadyPort tells a server's port from one that is bound for a moment, as Vite does to see whether it is free.
	steadyPort = 20 * time.Millisecond
)

// Readiness marks each run ready when its conditions have held, and no longer ready when its port closes.
type Readiness struct {
	r     *registry.Registry
	ports *Ports

	// Guarded by the registry's mutex.
	servers   map[*registry.Run]bool // the ready runs that have ports
	checked   time.Time
	listeners int
	polling   bool
}

// probe holds why the last try of a run's readiness failed.
type probe struct{ obstacle string }

const probes registry.RunSlot[probe] = "probe"

func newReadiness(r *registry.Registry, ports *Ports) *Readiness {
	o := &Readiness{r: r, ports: ports, servers: map[*registry.Run]bool{}}
	ports.refreshed = o.dropClosed
	r.AddObserver(registry.Observer{Spawning: o.noteListeners, Attach: o.attach, Output: o.checkAfterOutput, Describe: describeServing})
	return o
}

func (o *Readiness) attach(tx *registry.Tx, run *registry.Run) {
	switch p, s := run.Process, servings.Of(tx.View, run.Process); {
	case s.Closed:
		o.awaitReturn(tx, run)
	case len(s.Ports) > 0:
		o.servers[run] = true
	case !p.Ready.IsZero() && !p.Ready.Exit && !p.Current.Ready:
		tx.Go(func() { _ = o.Await(run.Context(), run, p.Ready) }) // it fails only if the run ends first
	}
}

// Obstacle says why a running process is not ready, as far as a probe or health check has found, or "".
func (o *Readiness) Obstacle(v *registry.View, p *registry.Process) string {
	switch {
	case p.Life.Phase != api.Running:
		return ""
	case p.Current.Unhealthy:
		return "it fails its health check: " + p.HealthError
	case p.Current.Ready:
		return ""
	}
	return probes.Of(v, p).obstacle
}

// Await marks a run ready once all of the conditions have held. It fails if ctx ends first.
func (o *Readiness) Await(ctx context.Context, run *registry.Run, ready api.Readiness) error {
	began, quickest := time.Now(), quickestTry
	if ready.Pattern != "" {
		if err := o.awaitLine(ctx, run, ready.Pattern); err != nil {
			return err
		}
	}
	if ready.Command != "" {
		quickest = quickestCommand
	}
	err := o.tryUntilPassed(ctx, run, began, quickest, func() error { return o.holds(ctx, run, ready) })
	if err == nil {
		o.markReady(run)
	}
	return err
}

// ReadyIfListening marks a run ready if it now serves any port, and reports whether it does.
func (o *Readiness) ReadyIfListening(run *registry.Run) bool {
	listens := o.holds(run.Context(), run, api.Readiness{Port: new(0)}) == nil
	if listens {
		o.markReady(run)
	}
	return listens
}

// holds is a try, and a second one if nothing but an open port speaks for the first.
func (o *Readiness) holds(ctx context.Context, run *registry.Run, ready api.Readiness) error {
	if err := o.try(ctx, run, ready); err != nil || ready.Port == nil || ready.URL != "" || ready.Command != "" {
		return err
	}
	if err := o.r.Pause(ctx, steadyPort); err != nil {
		return err
	}
	return o.try(ctx, run, ready)
}

// tryUntilPassed repeats a probe, and keeps its last error for whoever asks why the run isn't ready.
func (o *Readiness) tryUntilPassed(ctx context.Context, run *registry.Run, began time.Time, quickest time.Duration, try func() error) error {
	for {
		err := try()
		if err == nil || ctx.Err() != nil {
			return ctx.Err()
		}
		o.r.View(func(v *registry.View) {
			if p := run.Process; run.Current(v) {
				probes.Of(v, p).obstacle = p.Secrets.Mask(err.Error())
			}
		})
		if err := o.r.Pause(ctx, min(max(time.Since(began)/25, quickest), slowestTry)); err != nil {
			return err
		}
	}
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

// try returns an error unless the port, URL and command conditions hold for the run now.
func (o *Readiness) try(ctx context.Context, run *registry.Run, ready api.Readiness) error {
	if ready.Port != nil && *ready.Port == 0 {
		if served, debugged := o.serverPorts(run); len(served) == 0 && len(debugged) > 0 {
			return fmt.Errorf("it listens only on port %d, which is a debugger's", debugged[0])
		} else if len(served) == 0 {
			return errors.New("it listens on no port")
		}
	}
	for _, port := range readinessPorts(ready) {
		if o.serves(run, port) {
			continue
		}
		if others := registry.Get(o.r, func(*registry.View) []int { return run.Process.Ports }); len(others) > 0 && !slices.Contains(others, port) {
			return fmt.Errorf("it does not listen on port %d, but on %s", port, strings.Trim(fmt.Sprint(others), "[]"))
		}
		return fmt.Errorf("it does not listen on port %d, so a connection is refused or reaches another program", port)
	}
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	if ready.URL != "" {
		if err := answers(ctx, o.r.Machine, ready.URL); err != nil {
			return err
		}
	}
	if ready.Command != "" {
		return run.SideCommand(ctx, ready.Command)
	}
	return nil
}

func (o *Readiness) serves(run *registry.Run, port int) bool {
	listeners := o.ports.Refresh()
	return registry.Get(o.r, func(v *registry.View) bool { return listeners.serve(v, run.Process, port) })
}

// serve reports whether what listens on a port is the doing of p's current run: its own tree, or
// something outside tend, such as Docker, on a port that was free when it began.
func (listeners Listeners) serve(v *registry.View, p *registry.Process, port int) bool {
	before := p.Current.Before
	_, told := v.OutsidePorts(p) // then its ports are among its own, once they answer
	own, outside := false, false
	for l, owner := range listeners {
		switch {
		case l.Port != port:
		case owner == p:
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
	if u, err := url.Parse(ready.URL); err == nil && backend.IsLocal(u.Hostname()) {
		port, _ := strconv.Atoi(u.Port())
		if port == 0 {
			port = map[string]int{"http": 80, "https": 443}[u.Scheme]
		}
		ports = append(ports, port)
	}
	return slices.Compact(ports)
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
