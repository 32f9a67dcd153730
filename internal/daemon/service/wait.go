package service

import (
	"context"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/events"
	"github.com/tend/tend/internal/daemon/lease"
	"github.com/tend/tend/internal/daemon/registry"
)

// Wait blocks until something happens to some processes, and reports on them all.
func (s *Service) Wait(ctx context.Context, caller api.Caller, req api.WaitRequest) (api.WaitResult, error) {
	c := s.begin(caller, req.MaxBytes)
	if req.Until == api.WokeSettled {
		return c.waitSettled(ctx, req)
	}
	w, err := c.plan(req)
	if err != nil {
		return api.WaitResult{}, err
	}
	res := api.WaitResult{Reports: []api.Report{}}
	defer s.Readiness.AddListener()()
	var by []*registry.Process
	if res.Woke, by, err = c.await(ctx, w); err != nil {
		return res, err
	}

	// Output goes to those that ended the wait; if none did, each gets a glimpse.
	if res.Woke == api.WokeTimeout {
		by = w.processes
	}
	if res.Reports, err = c.reports(by, w.processes, res.Woke); err != nil {
		return res, err
	}
	if res.Woke == api.WokeEvent {
		clear(c.shown.Ends) // the event is what was asked for
	} else {
		c.shown.Since = 0 // to tell of an end is this result's whole point, whenever it came
	}
	res.Delivery = c.deliver()
	return res, nil
}

// plan turns a request into a wait.
func (c *call) plan(req api.WaitRequest) (wait, error) {
	w := wait{need: req.MinCompleted, limit: req.Wait, prompts: c.caller.Lease != ""}
	pattern, err := c.svc.Compile("the pattern", req.Pattern)
	if err != nil {
		return w, err
	}
	if c.r.View(func(v *registry.View) { w.processes, err = c.waitedFor(v, req.Names) }); err != nil {
		return w, err
	}
	if w.need < 0 || w.need > len(w.processes) {
		return w, invalid("min_completed is %d, but there are %d processes to wait for; lower it", w.need, len(w.processes))
	}
	switch req.Until {
	case "", api.WokePattern:
		if req.Until != "" && pattern == nil {
			return w, invalid("there is no pattern to wait for; give one")
		}
	case api.WokeExit:
		if pattern != nil {
			w.goal = exited
		}
	case api.WokeReady:
		c.svc.Ports.Refresh() // a port may have closed this very moment
		w.goal = c.ready
	case api.WokeInput:
		w.goal, w.prompts = prompting, true
	case api.WokeQuiet:
		w.goal = c.quiet
	case api.WokeEvent:
		w.goal, w.events = never, true
	default:
		return w, invalid("until is %.40q; use exit, ready, input, quiet, settled or event", req.Until)
	}
	if pattern != nil {
		w.goal, w.output = either(c.matches(w.processes, pattern, req.Cursor), w.goal), true
	}
	return w, nil
}

// waitedFor returns the named processes. With no names it returns the caller's live
// ones, and those whose end it has yet to hear of.
func (c *call) waitedFor(v *registry.View, names []string) ([]*registry.Process, error) {
	leases, id := c.svc.Leases, c.caller.Lease
	if len(names) > 0 {
		return leases.FindAll(v, c.caller, names)
	}
	found := v.Where(func(p *registry.Process) bool {
		if !leases.IsOpen(v, id) {
			return p.Workspace == c.caller.Workspace && !p.Ended()
		}
		itsEnd := func(e api.Event) bool { return e.Process == p.ID && events.IsEnd(e.Type) }
		return p.Concerns(id) && !p.Foreground && (!p.Ended() || leases.HasNews(v, id, itsEnd))
	})
	if len(found) == 0 {
		return nil, api.Errorf(api.NotFound, "nothing of yours is running, so there is nothing to wait for; give names (%s)", lease.LiveNames(v, c.caller.Workspace))
	}
	return found, nil
}
