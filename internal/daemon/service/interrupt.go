package service

import (
	"context"
	"encoding/json"
	"slices"
	"sync/atomic"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/events"
	"github.com/tend/tend/internal/daemon/lifecycle"
	"github.com/tend/tend/internal/daemon/registry"
	"github.com/tend/tend/internal/daemon/store"
)

const interruptScope = "interrupt"

// interrupts is how a person gets an agent's attention while it is blocked in a call.
// The registry's mutex guards it.
type interrupts struct {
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

func loadInterrupts(db *store.Store) (*interrupts, error) {
	in := &interrupts{held: map[string]bool{}, blocked: map[*blockedCall]bool{}}
	return in, db.Each(interruptScope, func(workspace string, _ json.RawMessage) error {
		in.held[workspace] = true
		return nil
	})
}

func (in *interrupts) abandon(_ *registry.Tx, request string) {
	in.abandoned = events.Newest(append(in.abandoned, request), 256)
}

func (in *interrupts) wasAbandoned(_ *registry.View, request string) bool {
	return request != "" && slices.Contains(in.abandoned, request)
}

// interruptible has an interrupt of the caller's workspace wake w, until done is called.
func (c *call) interruptible(w *registry.Waiter) (interrupted func() bool, done func()) {
	in, b := c.svc.interrupts, &blockedCall{waiter: w, workspace: c.caller.Workspace}
	c.r.View(func(*registry.View) {
		in.blocked[b] = true
		b.interrupted.Store(in.held[b.workspace])
	})
	return b.interrupted.Load, func() { c.r.View(func(*registry.View) { delete(in.blocked, b) }) }
}

// Interrupt releases the workspace's blocked calls, or sets, clears or reads its queued-message flag.
func (s *Service) Interrupt(_ context.Context, c api.Caller, req api.InterruptRequest) (res api.InterruptResult, err error) {
	in := s.interrupts
	reaches := func(workspace string) bool { return req.Everywhere || workspace == c.Workspace }
	s.Registry.Update(func(tx *registry.Tx) {
		switch req.Action {
		case api.InterruptHold:
			in.held[c.Workspace] = true
			tx.Batch.Put(interruptScope, c.Workspace, true)
			fallthrough
		case api.InterruptNow:
			for b := range in.blocked {
				if reaches(b.workspace) && !b.interrupted.Swap(true) {
					b.waiter.Wake()
					res.Released++
				}
			}
			for p := range tx.Live() {
				if p.Foreground && reaches(p.Workspace) && !(req.Hook && s.mayBeHost(tx.View, p, req.Inside)) {
					s.moveToBackground(tx, p, true)
					res.Released++
				}
			}
		case api.InterruptClear:
			for workspace := range in.held {
				if reaches(workspace) {
					delete(in.held, workspace)
					tx.Batch.Delete(interruptScope, workspace)
				}
			}
		case api.InterruptStatus:
		default:
			err = invalid("the action is %.40q; use hold, clear, status or none", req.Action)
		}
		res.Held = in.held[c.Workspace]
	})
	return res, err
}

// mayBeHost reports whether p holds the given run, or is a person's command on a terminal.
func (s *Service) mayBeHost(v *registry.View, p *registry.Process, run string) bool {
	return p.HoldsRun(run) || p.Terminal && !slices.ContainsFunc(p.Concerned(), func(lease string) bool { return s.Leases.IsAgent(v, lease) })
}

// Background releases the call that is blocked on a foreground command.
func (s *Service) Background(_ context.Context, c api.Caller, req api.Target) (res api.Process, err error) {
	err = s.Registry.Attempt(func(tx *registry.Tx) error {
		if earlier := tx.Retried(c.Request); len(earlier) > 0 {
			res = tx.Describe(earlier[0], c.Lease)
			return nil
		}
		p, err := s.Leases.Find(tx.View, c, req.Name)
		if err != nil {
			return err
		}
		if !p.Foreground {
			return api.Errorf(api.Conflict, "%q is %s, and no call is blocked on it; only a foreground command can be sent to the background", p.Name, p.Life.Phase)
		}
		tx.Remember(p, registry.Request{ID: c.Request})
		s.moveToBackground(tx, p, false)
		res = tx.Describe(p, c.Lease)
		return nil
	})
	return res, err
}

// moveToBackground lets a command go on without its caller, and without its timeout.
func (s *Service) moveToBackground(tx *registry.Tx, p *registry.Process, interrupted bool) {
	p.Foreground, p.Interrupted = false, interrupted
	for id := range p.Readers {
		// An agent stays to look after it; a released "tend run" is about to exit.
		if p.HeldBy(id) && s.Leases.IsOpen(tx.View, id) && !s.Leases.IsAgent(tx.View, id) {
			p.Keep = true
		}
	}
	p.Policy.Timeout = 0
	tx.Step(p, lifecycle.TimeoutLifted{})
}
