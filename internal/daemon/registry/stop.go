package registry

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/lifecycle"
)

// Stop ends the selected processes, all at once, and returns when their trees are gone.
func (r *Registry) Stop(ctx context.Context, c api.Caller, req api.StopRequest) (api.StopResult, error) {
	call := r.begin(c, 0)
	res := api.StopResult{Stopped: []api.Outcome{}}
	r.lock()
	targets := r.retried(c.Request)
	if len(targets) == 0 {
		var err error
		if targets, res.Notes, err = r.selectForStop(c, req); err != nil {
			r.unlock()
			return res, err
		}
		for _, p := range targets {
			r.remember(p, request{ID: c.Request})
			r.requestStop(p, c, lifecycle.StopRequested{Reason: api.ReasonRequested, By: c.Owner, Force: req.Force})
		}
	}
	r.unlock()
	if err := r.awaitStops(ctx, targets); err != nil {
		return res, err
	}

	r.lock()
	defer r.unlock()
	for _, p := range targets {
		outcome := api.Outcome{Process: r.view(p, c.Lease)}
		outcome.Survivors, outcome.Gone = outcome.Leftovers, len(outcome.Leftovers) == 0
		if p.run != nil {
			outcome.Signal = signalName(p.run.signal)
			if p.run.failure != nil {
				outcome.Gone = outcome.Gone && !p.Kind.IsResource()
				res.Notes = append(res.Notes, fmt.Sprintf("while stopping %q: %v", p.Name, p.run.failure))
			}
		}
		res.Stopped = append(res.Stopped, outcome)
		call.reported(p)
	}
	res.Delivery = call.deliver()
	return res, nil
}

func (r *Registry) requestStop(p *process, c api.Caller, stop lifecycle.StopRequested) {
	if p.Life.Stop == nil {
		p.Stopper = c.Lease
		if p.run != nil {
			p.run.signal = ""
		}
	}
	p.Unlisted = !stop.Again
	r.step(p, stop)
}

// selectForStop returns what a request stops. An agent that sweeps up only lets go
// of what it shares with a person or another agent.
func (r *Registry) selectForStop(c api.Caller, req api.StopRequest) (targets []*process, notes []string, err error) {
	bulk := req.All || req.Owner != "" || req.Capability != ""
	if len(req.Names) > 0 && bulk || len(req.Names) == 0 && !bulk {
		return nil, nil, invalid("say what to stop: either names, or an owner, a capability or all")
	}
	if !bulk {
		targets, err = r.findAll(c, req.Names)
		for i, p := range targets {
			if !p.listed() && slices.Contains(req.Names, p.Name) && p.Name != p.ID {
				targets[i] = r.namesakeWithLeftovers(p)
			}
		}
		return distinct(targets), nil, err
	}
	byAgent := r.isAgent(c)
	for _, p := range r.all {
		inScope := p.Workspace == c.Workspace || req.Everywhere && !byAgent
		selected := (req.Owner == "" || p.Owner == req.Owner) && (req.Capability == "" || p.Capability == req.Capability)
		switch {
		case !inScope || !selected || !p.active() || byAgent && !p.holder(c.Lease):
		case byAgent && p.sharedBeyond(c.Lease):
			p.Readers[c.Lease].Holds = false
			r.touch(p)
			notes = append(notes, fmt.Sprintf("%q goes on, since someone else also uses it; stop it by name if it must end", p.Name))
		default:
			targets = append(targets, p)
		}
	}
	return targets, notes, nil
}

// namesakeWithLeftovers returns an earlier process of p's name that a list still shows, else p.
func (r *Registry) namesakeWithLeftovers(p *process) *process {
	for _, earlier := range slices.Backward(r.all) {
		if earlier.active() && earlier.Name == p.Name && earlier.Workspace == p.Workspace {
			return earlier
		}
	}
	return p
}

// AwaitStops returns when no stop is under way for any of the names. What is being stopped can't be reused.
func (r *Registry) AwaitStops(ctx context.Context, workspace string, names ...string) error {
	var holders []*process
	r.lock()
	for _, text := range names {
		if p := r.liveNamed(workspace, text); p != nil {
			holders = append(holders, p)
		}
	}
	r.unlock()
	return r.awaitStops(ctx, holders)
}

// awaitStops returns when no stop is under way for any of the processes.
func (r *Registry) awaitStops(ctx context.Context, processes []*process) error {
	w := r.newWaiter(processes...)
	defer w.close()
	for _, p := range processes {
		for {
			r.lock()
			stopping := p.Life.Stop != nil && !p.removed
			r.unlock()
			if !stopping {
				break
			}
			if err := w.sleep(ctx, forever); err != nil {
				return err
			}
		}
	}
	return nil
}

// Restart ends a process's run, if it has one, and starts another.
func (r *Registry) Restart(ctx context.Context, c api.Caller, req api.RestartRequest) (api.Result, error) {
	call := r.begin(c, req.MaxBytes)
	p, err := r.requestRestart(c, req.Name)
	if err != nil {
		return api.Result{}, err
	}
	if err := r.awaitStops(ctx, []*process{p}); err != nil {
		return api.Result{}, err
	}
	if err := r.awaitSpawn(p); err != nil {
		return api.Result{}, err
	}
	return call.started(ctx, p, req.Wait)
}

func (r *Registry) requestRestart(c api.Caller, text string) (*process, error) {
	p, err := r.findLogged(c, text)
	if err == nil {
		err = validateDir(p.Cwd)
	}
	r.lock()
	defer r.unlock()
	if earlier := r.retried(c.Request); len(earlier) > 0 {
		return earlier[0], nil
	}
	if err != nil {
		return nil, err
	}
	if p.ended() {
		if holder := r.liveNamed(p.Workspace, p.Name); holder != nil {
			return nil, r.taken(c, holder, false)
		}
		if err := cmp.Or(r.admit(c), r.stillBlocked(p)); err != nil {
			return nil, err
		}
		r.byName[name{p.Workspace, p.Name}] = p
	}
	if !p.Keep && !p.isHeld() {
		// Its lease is over. Someone must hold the new run, or nothing would ever end it.
		r.grant(p, c, Launch{})
	}
	if r.leases[c.Lease] != nil {
		p.reader(c.Lease).Restarted = true
	}
	r.remember(p, request{ID: c.Request})
	r.requestStop(p, c, lifecycle.StopRequested{Reason: api.ReasonRequested, By: c.Owner, Again: true})
	return p, nil
}

// Keep makes a process outlive its leases.
func (r *Registry) Keep(_ context.Context, c api.Caller, req api.Target) (api.Process, error) {
	p, err := r.findLogged(c, req.Name)
	if err != nil {
		return api.Process{}, err
	}
	r.lock()
	defer r.unlock()
	if !p.active() {
		return api.Process{}, api.Errorf(api.Conflict, "%q has already ended (%s); restart it instead", p.Name, p.Life.Exit)
	}
	p.Keep = true
	r.touch(p)
	return r.view(p, c.Lease), nil
}

// Shutdown refuses further starts, and stops everything.
func (r *Registry) Shutdown(ctx context.Context, by string) error {
	r.lock()
	r.closing = true
	targets := r.where((*process).active)
	// Newest first, so that a pending process is stopped before its dependency fails it.
	for _, p := range slices.Backward(targets) {
		r.requestStop(p, api.Caller{}, lifecycle.StopRequested{Reason: api.ReasonShutdown, By: by})
	}
	r.unlock()
	return r.awaitStops(ctx, targets)
}

// CloseIfIdle reports whether no process needs the keeper, and if so refuses further starts.
func (r *Registry) CloseIfIdle() bool {
	r.lock()
	defer r.unlock()
	if r.closing || slices.ContainsFunc(r.all, func(p *process) bool { return p.active() && !p.Kind.IsResource() }) {
		return false
	}
	r.closing = true
	return true
}
