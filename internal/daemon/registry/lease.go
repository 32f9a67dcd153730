package registry

import (
	"cmp"
	"context"
	"encoding/json"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/lifecycle"
)

const leaseScope = "lease"

// reconnectTime is how long a new daemon allows a client to come back before it counts as gone.
const reconnectTime = 5 * time.Second

// lease is one client. The exported fields are stored.
type lease struct {
	ID        string        `json:"id"`
	Workspace string        `json:"workspace"`
	Owner     string        `json:"owner"`
	Grace     time.Duration `json:"grace"`
	Agent     bool          `json:"agent,omitempty"`
	// Gone says that its client was seen to leave, rather than cut off by the daemon's own end.
	Gone bool `json:"gone,omitempty"`

	connections int
	left        time.Time // when the last connection closed, or this daemon started
	ends        time.Time
	timer       *time.Timer
	inbox       []api.Event
	waiters     waiters
}

// Hold opens or resumes the caller's lease, and keeps it until ctx ends.
func (r *Registry) Hold(ctx context.Context, c api.Caller, req api.LeaseRequest, send func(api.Lease) error) error {
	if c.Lease == "" || req.Grace < 0 {
		return invalid("a lease needs an id, and a grace time that is not negative")
	}
	if err := cmp.Or(within("the lease's id", len(c.Lease), r.Settings.Limits.Name, "name"), within("the owner", len(c.Owner), r.Settings.Limits.Name, "name")); err != nil {
		return err
	}
	r.lock()
	info := api.Lease{ID: c.Lease}
	l := r.leases[c.Lease]
	if l == nil {
		l = &lease{ID: c.Lease, Workspace: c.Workspace, Owner: c.Owner, Grace: req.Grace.Std(), Agent: req.Agent}
		r.leases[l.ID] = l
		info.Inherited = r.takeOver(l)
	}
	l.connections++
	l.Gone = false
	if l.timer != nil {
		l.timer.Stop()
	}
	r.leaseChanged(l)
	r.unlock()

	defer func() {
		r.lock()
		defer r.unlock()
		if l.connections--; l.connections == 0 && !r.closing {
			l.Gone = true
			r.countDown(l, l.Grace)
			r.leaseChanged(l)
		}
	}()
	if err := send(info); err != nil {
		return err
	}
	<-ctx.Done()
	return nil
}

func (r *Registry) leaseChanged(l *lease) {
	r.batch.Put(leaseScope, l.ID, l)
	for _, p := range r.all {
		if p.holder(l.ID) {
			r.changed(p)
		}
	}
}

func (r *Registry) countDown(l *lease, grace time.Duration) {
	l.left = time.Now()
	l.ends = l.left.Add(grace)
	var timer *time.Timer
	timer = r.after(grace, func() {
		if l.timer == timer && l.connections == 0 && r.leases[l.ID] == l {
			r.endLease(l)
		}
	})
	l.timer = timer
}

// endLease stops what the lease alone was holding.
func (r *Registry) endLease(l *lease) {
	r.dropLease(l)
	for _, p := range r.where(func(p *process) bool { return p.Readers[l.ID] != nil || p.Monitors[l.ID] != nil }) {
		held := p.holder(l.ID)
		delete(p.Readers, l.ID)
		r.disarm(p, l.ID)
		r.touch(p)
		if held && !p.Keep && !p.isHeld() && p.active() {
			r.step(p, lifecycle.StopRequested{Reason: api.ReasonLeaseEnded})
		}
	}
}

func (r *Registry) dropLease(l *lease) {
	delete(r.leases, l.ID)
	r.batch.Delete(leaseScope, l.ID)
	for _, event := range l.inbox {
		r.batch.Dequeue(l.ID, event.Seq)
	}
}

// takeOver gives a new agent what the last departed one of its owner and workspace
// left: processes, places, monitors and events. It returns the live processes' names.
func (r *Registry) takeOver(heir *lease) []string {
	var old *lease
	for _, l := range r.leases {
		departed := l.connections == 0 && (l.Gone || time.Since(l.left) >= reconnectTime)
		alike := l != heir && l.Agent && heir.Agent && l.Owner == heir.Owner && l.Workspace == heir.Workspace
		if departed && alike && r.bequeaths(l) && (old == nil || l.left.After(old.left)) {
			old = l
		}
	}
	if old == nil {
		return nil
	}
	r.dropLease(old)
	heir.inbox = old.inbox
	for _, event := range heir.inbox {
		r.batch.Enqueue(heir.ID, event.Seq)
	}
	var names []string
	for _, p := range r.all {
		reads, monitors := rekey(p.Readers, old.ID, heir.ID), rekey(p.Monitors, old.ID, heir.ID)
		if reads || monitors {
			r.touch(p)
		}
		if p.holder(heir.ID) && p.active() {
			names = append(names, p.Name)
		}
	}
	return names
}

// bequeaths reports whether a lease has anything to take over.
func (r *Registry) bequeaths(l *lease) bool {
	return len(l.inbox) > 0 || len(r.where(func(p *process) bool { return p.active() && p.concerns(l.ID) })) > 0
}

func rekey[V any](m map[string]*V, from, to string) bool {
	value := m[from]
	if value != nil {
		delete(m, from)
		m[to] = value
	}
	return value != nil
}

func (r *Registry) isAgent(c api.Caller) bool {
	l := r.leases[c.Lease]
	return l != nil && l.Agent
}

// endsAt returns when p will be stopped if every lease that holds it has gone, else nil.
func (r *Registry) endsAt(p *process) *time.Time {
	var last *time.Time
	for id := range p.Readers {
		l := r.leases[id]
		if l == nil || !p.holder(id) {
			continue
		}
		if l.connections > 0 {
			return nil
		}
		if last == nil || l.ends.After(*last) {
			last = new(l.ends.UTC())
		}
	}
	return last
}

func (r *Registry) loadLeases() error {
	return r.Store.Each(leaseScope, func(_ string, value json.RawMessage) error {
		l := new(lease)
		err := json.Unmarshal(value, l)
		if err == nil {
			l.inbox, err = r.Store.Inbox(l.ID)
			r.leases[l.ID] = l
		}
		return err
	})
}

// awaitLeases counts every lease's grace time afresh: no client is connected to a new daemon.
func (r *Registry) awaitLeases() {
	for _, l := range r.leases {
		if l.Gone {
			r.countDown(l, l.Grace)
		} else {
			r.countDown(l, max(l.Grace, reconnectTime))
		}
	}
}
