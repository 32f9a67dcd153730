package registry

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/sys/tree"
	"github.com/tend/tend/internal/text/digest"
)

// The system tells nobody when a port opens, so ports and URLs are tried: quickly
// at first, and more slowly the longer a run takes.
const (
	quickestTry = 5 * time.Millisecond
	slowestTry  = 2 * time.Second
	urlTimeout  = 30 * time.Second // a dev server may compile the page on its first request
)

// awaitReady marks a run ready once all of the conditions have held, and reports whether that came before ctx ended.
func (r *Registry) awaitReady(ctx context.Context, run *Run, ready api.Readiness) bool {
	began := time.Now()
	if ready.Pattern != "" && !r.awaitLine(ctx, run, ready.Pattern) {
		return false
	}
	for !r.reachable(ctx, run, ready) {
		if pause(ctx, min(max(time.Since(began)/25, quickestTry), slowestTry)) != nil {
			return false
		}
	}
	r.findPorts()
	run.SetReady()
	return true
}

// readyAs answers a start that has reused a process with no readiness, by waiting for the caller's.
func (c *call) readyAs(ctx context.Context, p *process, ready api.Readiness, limit api.Duration) (api.Result, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var tried *Run
	var met atomic.Pointer[Run]
	goal := func(s *sight) (api.Woke, time.Duration, error) {
		if run := s.run; run != tried && s.State == api.Running {
			tried = run
			go func() {
				if c.awaitReady(ctx, run, ready) {
					met.Store(run)
					c.lock()
					defer c.unlock()
					p.waiters.wake()
				}
			}()
		}
		return when(s.State == api.Running && met.Load() == s.run, api.WokeReady), 0, nil
	}
	woke, _, err := c.await(ctx, wait{processes: []*process{p}, goal: goal, limit: limit, prompts: true})
	if err != nil {
		return api.Result{}, err
	}
	res, err := c.result(p, woke, showFor(woke, showThisRun))
	res.Process.Ready = woke == api.WokeReady // it may be ready by another caller's conditions
	return res, err
}

// awaitLine reports whether the run printed a pattern before ctx ended.
func (r *Registry) awaitLine(ctx context.Context, run *Run, expr string) bool {
	p := run.p
	pattern, err := r.compile("the ready pattern", expr)
	if err != nil {
		return false // the limit has been lowered since it started
	}
	w := r.newWaiter(p)
	defer w.close()
	for next, found := int64(0), false; ; {
		s := r.see(p, "")
		if s.run == run {
			next, _, _ = s.log.Scan(max(next, s.runStart), digest.Query{Pattern: pattern, Partial: true}, func(digest.Line) bool {
				found = true
				return false
			})
		}
		s.close()
		if found {
			return true
		}
		w.watch(p.log, s.log.End)
		if w.sleep(ctx, forever) != nil {
			return false
		}
	}
}

// reachable reports whether the port and URL conditions hold for the run now.
func (r *Registry) reachable(ctx context.Context, run *Run, ready api.Readiness) bool {
	if ready.Port != nil && *ready.Port == 0 && len(r.listening(run)) == 0 {
		return false
	}
	for _, port := range readinessPorts(ready) {
		if !r.serves(run, port) {
			return false
		}
	}
	return ready.URL == "" || answers(ctx, ready.URL, urlTimeout)
}

// serves reports whether what listens on a port is this run's doing: its own tree,
// or something outside tend, such as Docker, on a port that was free when it began.
func (r *Registry) serves(run *Run, port int) bool {
	listeners := r.findPorts()
	r.lock()
	before := run.p.Current.Before
	r.unlock()
	own, outside := false, false
	for l, owner := range listeners {
		switch {
		case l.Port != port:
		case owner == run.p:
			own = true
		case slices.Contains(before, l.ID):
			return false // whoever connects may reach the old server
		case owner == nil:
			outside = true
		}
	}
	return own || outside && before != nil && len(before) == 0 // nil: nobody looked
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
func (r *Registry) noteListeners(run *Run) {
	ports := readinessPorts(run.p.Ready)
	if len(ports) == 0 {
		return
	}
	before := []uint64{}
	listeners, _ := tree.Listeners() // if they can't be listed, none is ever found either
	for _, l := range listeners {
		if slices.Contains(ports, l.Port) {
			before = append(before, l.ID)
		}
	}
	r.lock()
	defer r.unlock()
	if p := run.p; p.run == run && p.Current.Before == nil {
		p.Current.Before = before
		r.save(p)
	}
}

// nameHolders notes who has the ports that a run which isn't ready should have had.
func (c *call) nameHolders(s *sight) {
	for _, port := range readinessPorts(s.p.Ready) {
		if s.run == nil || c.serves(s.run, port) {
			continue
		}
		for l, owner := range c.findPorts() {
			if l.Port != port || owner == s.p {
				continue
			}
			who := "another user's process"
			if holder, _ := tree.Holder(port); holder.PID != 0 {
				who = "pid " + strconv.Itoa(holder.PID) + " (" + digest.Clean(holder.Name) + ")"
			}
			if owner != nil && owner.Workspace == s.Workspace {
				who += ", of " + strconv.Quote(owner.Name)
			}
			c.note(s.p, "port %d is held by %s, not by this run, and was left alone; use another port, or that server", port, who)
			break
		}
	}
}

// answers reports whether a GET of address gets a status below 500.
func answers(ctx context.Context, address string, timeout time.Duration) bool {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return false
	}
	// No proxy and no redirects: the question is whether this server answers. Dev
	// servers sign their own certificates, and nothing is sent or trusted here.
	transport := &http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return false
	}
	response.Body.Close()
	return response.StatusCode < http.StatusInternalServerError
}
