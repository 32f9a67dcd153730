// Package lease keeps track of clients. A lease is one client: what it holds ends
// with it, and it has its own place in each log and its own inbox of events.
package lease

import (
	"context"
	"encoding/json"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/lifecycle"
	"github.com/tend/tend/internal/daemon/registry"
)

const storeScope = "lease"

// reconnectTime is how long a new daemon allows a client to come back before it counts as gone.
const reconnectTime = 5 * time.Second

// Table holds every open lease. It is guarded by the registry's mutex.
type Table struct {
	r      *registry.Registry
	leases map[string]*lease
}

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
	waiters     registry.Waiters
}

// Load reads the leases of a registry that has yet to recover.
func Load(r *registry.Registry) (*Table, error) {
	t := &Table{r: r, leases: map[string]*lease{}}
	r.AddObserver(registry.Observer{Published: t.published, Describe: t.describe, Recovered: t.awaitClients})
	r.AddObserver(registry.Observer{Describe: t.describeSession})
	return t, r.Store.Each(storeScope, func(_ string, value json.RawMessage) error {
		l := new(lease)
		err := json.Unmarshal(value, l)
		if err == nil {
			l.inbox, err = r.Store.Inbox(l.ID)
			t.leases[l.ID] = l
		}
		return err
	})
}

// awaitClients counts every lease's grace time afresh: no client is connected to a new daemon.
func (t *Table) awaitClients(*registry.Tx) {
	for _, l := range t.leases {
		if l.Gone {
			t.countDown(l, l.Grace)
		} else {
			t.countDown(l, max(l.Grace, reconnectTime))
		}
	}
}

// Count returns how many leases are open.
func (t *Table) Count(*registry.View) int { return len(t.leases) }

// IsOpen reports whether a lease has been opened and has not ended.
func (t *Table) IsOpen(_ *registry.View, id string) bool { return t.leases[id] != nil }

// IsAgent reports whether a lease is open and a model's.
func (t *Table) IsAgent(_ *registry.View, id string) bool {
	l := t.leases[id]
	return l != nil && l.Agent
}

// Hold opens or resumes the caller's lease, and keeps it until ctx ends.
func (t *Table) Hold(ctx context.Context, c api.Caller, req api.LeaseRequest, send func(api.Lease) error) error {
	info := api.Lease{ID: c.Lease}
	var l *lease
	t.r.Update(func(tx *registry.Tx) {
		if l = t.leases[c.Lease]; l == nil {
			l = &lease{ID: c.Lease, Workspace: c.Workspace, Owner: c.Owner, Grace: req.Grace.Std(), Agent: req.Agent}
			t.leases[l.ID] = l
			info.Inherited = t.takeOver(tx, l)
			l.tellOfStopped(tx)
		}
		l.connections++
		l.Gone = false
		if l.timer != nil {
			l.timer.Stop()
		}
		l.changed(tx)
	})
	defer t.r.Update(func(tx *registry.Tx) {
		if l.connections--; l.connections == 0 && !tx.Closing() {
			l.Gone = true
			t.countDown(l, l.Grace)
			l.changed(tx)
		}
	})
	if err := send(info); err != nil {
		return err
	}
	<-ctx.Done()
	return nil
}

func (l *lease) changed(tx *registry.Tx) {
	tx.Batch.Put(storeScope, l.ID, l)
	for p := range tx.All() {
		if p.HeldBy(l.ID) {
			tx.Changed(p)
		}
	}
}

func (t *Table) countDown(l *lease, grace time.Duration) {
	l.left = time.Now()
	l.ends = l.left.Add(grace)
	var timer *time.Timer
	timer = t.r.After(grace, func(tx *registry.Tx) {
		if l.timer == timer && l.connections == 0 && t.leases[l.ID] == l {
			t.end(tx, l)
		}
	})
	l.timer = timer
}

// end stops what the lease alone was holding.
func (t *Table) end(tx *registry.Tx, l *lease) {
	t.drop(tx, l)
	for _, p := range tx.Where(func(p *registry.Process) bool { return p.Readers[l.ID] != nil || p.Monitors[l.ID] != nil }) {
		held := p.HeldBy(l.ID)
		delete(p.Readers, l.ID)
		delete(p.Monitors, l.ID)
		tx.Touch(p)
		if held && !p.Keep && !p.Held() && p.Active() {
			tx.Step(p, lifecycle.StopRequested{Reason: api.ReasonLeaseEnded})
		}
	}
}

func (t *Table) drop(tx *registry.Tx, l *lease) {
	delete(t.leases, l.ID)
	tx.Batch.Delete(storeScope, l.ID)
	for _, event := range l.inbox {
		tx.Batch.Dequeue(l.ID, event.Seq)
	}
}

// describe says when p will be stopped, if every lease that holds it has gone.
func (t *Table) describe(_ *registry.View, p *registry.Process, _ string, out *api.Process) {
	if p.Keep || !p.Active() {
		return
	}
	var last *time.Time
	for id := range p.Readers {
		l := t.leases[id]
		if l == nil || !p.HeldBy(id) {
			continue
		}
		if l.connections > 0 {
			return
		}
		if last == nil || l.ends.After(*last) {
			last = new(l.ends.UTC())
		}
	}
	out.EndsAt = last
}
