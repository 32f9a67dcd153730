package registry

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/lifecycle"
)

const interruptScope = "interrupt"

// interrupts is how a person gets an agent's attention while it is blocked in a call.
type interrupts struct {
	held      map[string]bool    // the workspaces with a queued message
	blocked   map[*waiter]string // the waits, with their workspaces
	abandoned recent             // cancelled calls, which may not have arrived yet
}

func (in *interrupts) block(w *waiter, workspace string) {
	in.blocked[w], w.interrupted = workspace, in.held[workspace]
}

// recent is the last few of some request ids.
type recent []string

func (ids *recent) add(id string) { *ids = last(append(*ids, id), 256) }

func (ids *recent) has(id string) bool { return id != "" && slices.Contains(*ids, id) }

func (r *Registry) loadInterrupts() error {
	return r.Store.Each(interruptScope, func(workspace string, _ json.RawMessage) error {
		r.interrupts.held[workspace] = true
		return nil
	})
}

// Interrupt releases the workspace's blocked calls, or sets, clears or reads its queued-message flag.
func (r *Registry) Interrupt(_ context.Context, c api.Caller, req api.InterruptRequest) (api.InterruptResult, error) {
	r.lock()
	defer r.unlock()
	var res api.InterruptResult
	switch req.Action {
	case api.InterruptHold:
		r.interrupts.held[c.Workspace] = true
		r.batch.Put(interruptScope, c.Workspace, true)
		fallthrough
	case api.InterruptNow:
		for w, workspace := range r.interrupts.blocked {
			if !w.interrupted && (req.Everywhere || workspace == c.Workspace) {
				w.interrupted = true
				w.signal()
				res.Released++
			}
		}
		for p := range r.live {
			if p.Foreground && (req.Everywhere || p.Workspace == c.Workspace) {
				r.moveToBackground(p, true)
				res.Released++
			}
		}
	case api.InterruptClear:
		for workspace := range r.interrupts.held {
			if req.Everywhere || workspace == c.Workspace {
				delete(r.interrupts.held, workspace)
				r.batch.Delete(interruptScope, workspace)
			}
		}
	case api.InterruptStatus:
	default:
		return res, invalid("the action is %.40q; use hold, clear, status or none", req.Action)
	}
	res.Held = r.interrupts.held[c.Workspace]
	return res, nil
}

// Background releases the call that is blocked on a foreground command.
func (r *Registry) Background(_ context.Context, c api.Caller, req api.Target) (api.Process, error) {
	r.lock()
	defer r.unlock()
	if earlier := r.retried(c.Request); len(earlier) > 0 {
		return r.view(earlier[0], c.Lease), nil
	}
	p, err := r.find(c, req.Name)
	if err != nil {
		return api.Process{}, err
	}
	if !p.Foreground {
		return api.Process{}, api.Errorf(api.Conflict, "%q is %s, and no call is blocked on it; only a foreground command can be sent to the background", p.Name, p.Life.Phase)
	}
	r.remember(p, request{ID: c.Request})
	r.moveToBackground(p, false)
	return r.view(p, c.Lease), nil
}

// moveToBackground lets a command go on without its caller, and without its timeout.
func (r *Registry) moveToBackground(p *process, interrupted bool) {
	p.Foreground, p.Interrupted = false, interrupted
	for id := range p.Readers {
		// An agent stays to look after it; a released "tend run" is about to exit.
		if l := r.leases[id]; l != nil && p.holder(id) && !l.Agent {
			p.Keep = true
		}
	}
	p.Policy.Timeout = 0
	r.step(p, lifecycle.TimeoutLifted{})
}
