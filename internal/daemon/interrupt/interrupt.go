// Package interrupt is how a person gets an agent's attention while it is blocked in a call.
package interrupt

import (
	"context"
	"encoding/json"
	"slices"
	"sync/atomic"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/events"
	"github.com/tend/tend/internal/daemon/lease"
	"github.com/tend/tend/internal/daemon/lifecycle"
	"github.com/tend/tend/internal/daemon/registry"
	"github.com/tend/tend/internal/keeper/proto"
)

const storeScope = "interrupt"

// Calls knows the calls that are blocked. The registry's mutex guards it.
type Calls struct {
	r         *registry.Registry
	leases    *lease.Table
	held      map[string]bool // the workspaces with a queued message
	blocked   map[*blockedCall]bool
	abandoned []string // the last few cancelled calls, which may not have arrived yet
}

// blockedCall is a wait that an interrupt can end.
type blockedCall struct {
	waiter      *registry.Waiter
	workspace   string
	interrupted atomic.Bool
}

// Load reads which workspaces have a queued message.
func Load(r *registry.Registry, leases *lease.Table) (*Calls, error) {
	in := &Calls{r: r, leases: leases, held: map[string]bool{}, blocked: map[*blockedCall]bool{}}
	return in, r.Store.Each(storeScope, func(workspace string, _ json.RawMessage) error {
		in.held[workspace] = true
		return nil
	})
}

// Abandon stops the command of an exec whose caller has cancelled it.
func (in *Calls) Abandon(_ context.Context, c api.Caller, req api.AbandonRequest) (api.Empty, error) {
	in.r.Update(func(tx *registry.Tx) {
		in.abandoned = events.Newest(append(in.abandoned, req.Request), 256)
		for _, p := range tx.Retried(req.Request) {
			if p.Request == req.Request && p.Streams == proto.Split && p.Active() {
				tx.RequestStop(p, c.Lease, lifecycle.StopRequested{Reason: api.ReasonRequested, By: c.Owner})
			}
		}
	})
	return api.Empty{}, nil
}

// WasAbandoned reports whether a call was cancelled before it arrived.
func (in *Calls) WasAbandoned(_ *registry.View, request string) bool {
	return request != "" && slices.Contains(in.abandoned, request)
}

// Started sends a new foreground command to the background if a message is queued in its workspace.
func (in *Calls) Started(tx *registry.Tx, p *registry.Process) {
	if p.Foreground && in.held[p.Workspace] {
		in.moveToBackground(tx, p, true)
	}
}

// Block has an interrupt of the workspace wake w, until done is called.
func (in *Calls) Block(workspace string, w *registry.Waiter) (interrupted func() bool, done func()) {
	b := &blockedCall{waiter: w, workspace: workspace}
	in.r.View(func(*registry.View) {
		in.blocked[b] = true
		b.interrupted.Store(in.held[b.workspace])
	})
	return b.interrupted.Load, func() { in.r.View(func(*registry.View) { delete(in.blocked, b) }) }
}

// Interrupt releases the workspace's blocked calls, or sets, clears or reads its queued-message flag.
func (in *Calls) Interrupt(_ context.Context, c api.Caller, req api.InterruptRequest) (res api.InterruptResult, err error) {
	reaches := func(workspace string) bool { return req.Everywhere || workspace == c.Workspace }
	in.r.Update(func(tx *registry.Tx) {
		switch req.Action {
		case api.InterruptHold:
			in.held[c.Workspace] = true
			tx.Batch.Put(storeScope, c.Workspace, true)
			fallthrough
		case api.InterruptNow:
			for b := range in.blocked {
				if reaches(b.workspace) && !b.interrupted.Swap(true) {
					b.waiter.Wake()
					res.Released++
				}
			}
			for p := range tx.Live() {
				if p.Foreground && reaches(p.Workspace) && (!req.Hook || !in.mayBeHost(tx.View, p, req.Inside)) {
					in.moveToBackground(tx, p, true)
					res.Released++
				}
			}
		case api.InterruptClear:
			for workspace := range in.held {
				if reaches(workspace) {
					delete(in.held, workspace)
					tx.Batch.Delete(storeScope, workspace)
				}
			}
		case api.InterruptStatus:
		default:
			err = api.Errorf(api.Invalid, "the action is %.40q; use hold, clear, status or none", req.Action)
		}
		res.Held = in.held[c.Workspace]
	})
	return res, err
}

// mayBeHost reports whether p holds the given run, or is a person's command on a terminal.
func (in *Calls) mayBeHost(v *registry.View, p *registry.Process, run string) bool {
	return p.HoldsRun(run) || p.Terminal && !slices.ContainsFunc(p.Concerned(), func(lease string) bool { return in.leases.IsAgent(v, lease) })
}

// Background releases the call that is blocked on a foreground command.
func (in *Calls) Background(_ context.Context, c api.Caller, req api.Target) (res api.Process, err error) {
	err = in.r.Attempt(func(tx *registry.Tx) error {
		if earlier := tx.Retried(c.Request); len(earlier) > 0 {
			res = tx.Describe(earlier[0], c.Lease)
			return nil
		}
		p, err := in.leases.Find(tx.View, c, req.Name)
		if err != nil {
			return err
		}
		if !p.Foreground {
			return api.Errorf(api.Conflict, "%q is %s, and no call is blocked on it; only a foreground command can be sent to the background", p.Name, p.Life.Phase)
		}
		tx.Remember(p, registry.Request{ID: c.Request})
		in.moveToBackground(tx, p, false)
		res = tx.Describe(p, c.Lease)
		return nil
	})
	return res, err
}

// moveToBackground lets a command go on without its caller, and without its timeout.
func (in *Calls) moveToBackground(tx *registry.Tx, p *registry.Process, interrupted bool) {
	p.Foreground, p.Interrupted = false, interrupted
	for id := range p.Readers {
		// An agent stays to look after it; a released "tend run" is about to exit.
		if p.HeldBy(id) && in.leases.IsOpen(tx.View, id) && !in.leases.IsAgent(tx.View, id) {
			p.Keep = true
		}
	}
	p.Policy.Timeout = 0
	tx.Step(p, lifecycle.TimeoutLifted{})
}
