package lease

import (
	"time"

	"github.com/tend/tend/internal/daemon/registry"
)

// Grant gives a caller its part in a process that it has started or reused. A caller with no lease keeps it.
func Grant(tx *registry.Tx, p *registry.Process, lease string, keep bool) {
	p.Keep = p.Keep || keep || lease == ""
	if lease != "" {
		reader := p.Reader(lease)
		reader.Holds = true
		reader.Started = reader.Started || p.Life.Phase == ""
	}
	tx.Touch(p)
}

// Keep makes p outlive its leases, and puts it out of reach of their stops of "all".
// If a person asks, p is no longer an agent's.
func Keep(tx *registry.Tx, p *registry.Process, byPerson bool) {
	p.Keep, p.HandedOver = true, p.HandedOver || byPerson
	for _, reader := range p.Readers {
		reader.Started = false
	}
	tx.Touch(p)
}

// HeldByPerson reports whether an open lease that is no model's holds p, as that of a foreground "tend up" does.
func (t *Table) HeldByPerson(v *registry.View, p *registry.Process) bool {
	for id := range p.Readers {
		if p.HeldBy(id) && t.IsOpen(v, id) && !t.IsAgent(v, id) {
			return true
		}
	}
	return false
}

// Shared reports whether someone besides a lease that holds p counts on it.
func Shared(_ *registry.View, p *registry.Process, lease string) bool {
	for id, reader := range p.Readers {
		if id != lease && reader.Holds {
			return true
		}
	}
	return p.Keep && !p.Readers[lease].Started
}

// takeOver gives a new agent what the last departed one of its owner and workspace
// left: processes, places, monitors and events. It returns the live processes' names.
func (t *Table) takeOver(tx *registry.Tx, next *lease) []string {
	var old *lease
	for _, l := range t.leases {
		departed := l.connections == 0 && (l.Gone || time.Since(l.left) >= reconnectTime)
		alike := l != next && l.Agent && next.Agent && l.Owner == next.Owner && l.Workspace == next.Workspace
		if departed && alike && l.leftAnything(tx.View) && (old == nil || l.left.After(old.left)) {
			old = l
		}
	}
	if old == nil {
		return nil
	}
	t.drop(tx, old)
	next.inbox = old.inbox
	for _, event := range next.inbox {
		tx.Batch.Enqueue(next.ID, event.Seq)
	}
	var names []string
	for p := range tx.All() {
		reads, monitors := rekey(p.Readers, old.ID, next.ID), rekey(p.Monitors, old.ID, next.ID)
		if reads || monitors {
			tx.Touch(p)
		}
		if p.HeldBy(next.ID) && p.Active() {
			names = append(names, p.Label())
		}
	}
	return names
}

func (l *lease) leftAnything(v *registry.View) bool {
	return len(l.inbox) > 0 || len(v.Where(func(p *registry.Process) bool { return p.Active() && p.Concerns(l.ID) })) > 0
}

func rekey[V any](m map[string]*V, from, to string) bool {
	value := m[from]
	if value != nil {
		delete(m, from)
		m[to] = value
	}
	return value != nil
}
