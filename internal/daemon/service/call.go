package service

import (
	"fmt"
	"slices"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/lease"
	"github.com/tend/tend/internal/daemon/output"
	"github.com/tend/tend/internal/daemon/registry"
)

// A call gathers what one result shows its caller, so as to deliver the events
// that the result doesn't make needless, with a receipt for both.
type call struct {
	svc     *Service
	r       *registry.Registry
	caller  api.Caller
	byAgent bool
	began   time.Time
	budget  int
	// floor stands in for the place of a caller with no lease.
	floor int64

	portsFresh bool
	sampled    bool // the CPU use of a tree
	shown      lease.Shown
	notes      map[*registry.Process][]string
}

func (s *Service) begin(caller api.Caller, maxBytes int) *call {
	c := &call{svc: s, r: s.Registry, caller: caller, began: time.Now().Add(-caller.Elapsed), budget: s.limits().Budget(maxBytes),
		shown: lease.Shown{Ends: map[string]bool{}}, notes: map[*registry.Process][]string{}}
	s.Readiness.Check()
	s.worktrees.FollowLinks()
	s.Registry.View(func(v *registry.View) { c.shown.Since, c.byAgent = v.LastEvent(), s.Leases.IsAgent(v, caller.Lease) })
	return c
}

// interruptible has an interrupt of the caller's workspace wake w, until done is called.
func (c *call) interruptible(w *registry.Waiter) (interrupted func() bool, done func()) {
	return c.svc.Block(c.caller.Workspace, w)
}

// open takes a snapshot of p for the caller. Close it.
func (c *call) open(p *registry.Process) *output.Snapshot { return output.Open(c.r, p, c.caller.Lease) }

func (c *call) note(p *registry.Process, format string, args ...any) {
	c.notes[p] = append(c.notes[p], fmt.Sprintf(format, args...))
}

// say words a remedy for whoever is calling: an agent has tools, and a person has verbs.
func (c *call) say(forAgent, forPerson string) string {
	if c.byAgent {
		return forAgent
	}
	return forPerson
}

// describe returns p for the result, and notes that the result tells of its end, if it has ended.
func (c *call) describe(v *registry.View, p *registry.Process) api.Process {
	c.shown.Ends[p.ID] = p.Ended()
	return v.Describe(p, c.caller.Lease)
}

// deliver returns the lease's news, less what the result shows.
func (c *call) deliver() api.Delivery {
	return registry.Get(c.r, func(v *registry.View) api.Delivery { return c.svc.Leases.Deliver(v, c.caller.Lease, c.shown, c.budget) })
}

// now returns what "from now" means to this request: the same on every try of it.
func (c *call) now(p *registry.Process, end int64) int64 {
	c.r.Update(func(tx *registry.Tx) {
		if i := slices.IndexFunc(p.Requests, func(req registry.Request) bool { return req.ID == c.caller.Request }); i >= 0 {
			end = p.Requests[i].Cursor
		} else {
			tx.Remember(p, registry.Request{ID: c.caller.Request, Cursor: end})
		}
	})
	return end
}
