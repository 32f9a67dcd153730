package service

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/output"
	"github.com/tend/tend/internal/daemon/registry"
)

// terminalGreeting is the longest that a start waits for a terminal with no readiness.
const terminalGreeting = api.Duration(3 * time.Second)

// awaitStart answers a start or restart: at once, or when the run has shown how it is going.
func (c *call) awaitStart(ctx context.Context, p *registry.Process, limit api.Duration) (api.Result, error) {
	for _, e := range c.svc.extensions {
		if e.Announce != nil {
			c.notes[p] = append(c.notes[p], e.Announce(&p.Definition)...)
		}
	}
	w := wait{processes: []*registry.Process{p}, limit: limit, prompts: true}
	switch {
	case limit > 0 && !p.Ready.IsZero():
		w.goal = c.ready
	case limit > 0 && p.Terminal:
		w.goal, w.limit = c.answered(-1), min(limit, terminalGreeting)
	default:
		res, err := c.result(p, "", showNothing)
		res.Outcome = OutcomeOf(res.Process, "", p.Ready)
		return res, err
	}
	woke, _, err := c.await(ctx, w)
	if err != nil {
		return api.Result{}, err
	}
	how := showFor(woke, showThisRun)
	if woke == api.WokeTimeout && p.Ready.IsZero() {
		how = showThisRun
	}
	res, err := c.result(p, woke, how)
	res.Outcome = OutcomeOf(res.Process, woke, p.Ready)
	return res, err
}

// awaitReadyAs answers a start that has reused a process with no readiness, by waiting for the caller's.
func (c *call) awaitReadyAs(ctx context.Context, p *registry.Process, ready api.Readiness, limit api.Duration) (api.Result, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var tried *registry.Run
	var met atomic.Pointer[registry.Run]
	goal := func(s *output.Snapshot) (api.Woke, time.Duration, error) {
		if run := s.Run; run != tried && s.State == api.Running {
			tried = run
			go func() {
				if c.svc.Readiness.Await(ctx, run, ready) == nil {
					met.Store(run)
					c.r.View(func(v *registry.View) { v.WakeWaiters(p) })
				}
			}()
		}
		return when(s.State == api.Running && met.Load() == s.Run, api.WokeReady), 0, nil
	}
	woke, _, err := c.await(ctx, wait{processes: []*registry.Process{p}, goal: goal, limit: limit, prompts: true})
	if err != nil {
		return api.Result{}, err
	}
	res, err := c.result(p, woke, showFor(woke, showThisRun))
	res.Process.Ready = woke == api.WokeReady // it may be ready by another caller's conditions
	res.Outcome = OutcomeOf(res.Process, woke, ready)
	return res, err
}

// OutcomeOf says whether a process came up, given its readiness and why the wait for it
// ended. A start that did not wait has only to have begun.
func OutcomeOf(p api.Process, woke api.Woke, ready api.Readiness) api.StartOutcome {
	switch {
	case p.State == api.Failed:
		return api.StartFailed
	case woke == "", woke == api.WokeReady, isServing(p):
		return api.StartUp
	case (p.Status == api.StatusSucceeded || p.State == api.Watching && p.Exit.Clean()) && (ready.IsZero() || ready.Exit):
		return api.StartUp
	case p.State.Ended(), woke == api.WokeExit:
		return api.StartFailed
	case woke == api.WokeTimeout:
		return api.StartNotYet
	case ready.IsZero():
		return api.StartUp
	case woke == api.WokeInput:
		return api.StartNeedsInput
	default:
		return api.StartNotYet
	}
}
