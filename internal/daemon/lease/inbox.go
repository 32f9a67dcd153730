package lease

import (
	"cmp"
	"context"
	"slices"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/events"
	"github.com/tend/tend/internal/daemon/registry"
)

// These bound the events kept for a lease that never asks.
const maxInbox, maxInboxBytes = 1000, 1 << 20

// keptStretches is how many separate stretches of shown output a reader remembers.
const keptStretches = 8

func (t *Table) published(tx *registry.Tx, event api.Event, leases []string) {
	for _, id := range leases {
		if l := t.leases[id]; l != nil {
			l.enqueue(tx, event)
		}
	}
}

func (l *lease) enqueue(tx *registry.Tx, event api.Event) {
	size := sizeOf(event)
	for _, waiting := range l.inbox {
		size += sizeOf(waiting)
	}
	for len(l.inbox) >= maxInbox || len(l.inbox) > 0 && size > maxInboxBytes {
		// Matches go first: later ones carry the running total, and the log has their lines.
		oldest := max(0, slices.IndexFunc(l.inbox, func(e api.Event) bool { return e.Type == api.EventMatch }))
		size -= sizeOf(l.inbox[oldest])
		tx.Batch.Dequeue(l.ID, l.inbox[oldest].Seq)
		l.inbox = slices.Delete(l.inbox, oldest, oldest+1)
	}
	l.inbox = append(l.inbox, event)
	tx.Batch.Enqueue(l.ID, event.Seq)
	l.waiters.Wake()
}

func sizeOf(event api.Event) int {
	size := len(event.Message)
	for _, line := range event.Lines {
		size += len(line.Text)
	}
	return size
}

// JoinInbox has each event for a lease wake w.
func (t *Table) JoinInbox(v *registry.View, w *registry.Waiter, id string) {
	if l := t.leases[id]; l != nil {
		w.Join(v, &l.waiters)
	}
}

// HasNews reports whether a lease has yet to be told of an event that passes.
func (t *Table) HasNews(v *registry.View, id string, pass func(api.Event) bool) bool {
	l := t.leases[id]
	return l != nil && slices.ContainsFunc(l.inbox, func(event api.Event) bool {
		if !pass(event) {
			return false
		}
		_, isNews := l.news(v, event, nil)
		return isNews
	})
}

// Undelivered reports whether an agent that is still there has yet to be told of an event.
func (t *Table) Undelivered(v *registry.View, seq int64) bool {
	for id, l := range t.leases {
		if l.Agent && !l.Gone && t.HasNews(v, id, func(e api.Event) bool { return e.Seq == seq }) {
			return true
		}
	}
	return false
}

// news returns what an event still has to tell the lease, given what it has been
// shown and is about to be, and whether that is anything.
func (l *lease) news(v *registry.View, event api.Event, showing []api.Place) (api.Event, bool) {
	p := v.ByID(event.Process)
	if p == nil {
		return event, true
	}
	reader := cmp.Or(p.Readers[l.ID], &registry.Reader{})
	switch event.Type {
	case api.EventPrompt:
		current := p.Life.Phase == api.Running && p.Current.PromptEvent == event.Seq && p.Current.PromptEnd >= p.OutputEnd
		return event, current && reader.Prompt != event.Seq
	case api.EventLeaseEnded:
		return event, endedWithLease(v, p)
	case api.EventUnready:
		return event, !p.Current.Ready || p.Life.Phase != api.Running // a server that reloads is back before anyone asks
	case api.EventMatch:
		if len(event.Lines) == 0 {
			return event, true
		}
		event.Lines = slices.DeleteFunc(slices.Clone(event.Lines), func(line api.Line) bool {
			return slices.ContainsFunc(reader.Shown, func(s [2]int64) bool { return s[0] <= line.Cursor && line.Cursor < s[1] }) ||
				slices.ContainsFunc(showing, func(place api.Place) bool {
					return place.Whole && place.Process == p.ID && place.From <= line.Cursor && line.Cursor < place.To
				})
		})
		event.Message = events.MatchMessage(event)
		return event, len(event.Lines) > 0
	}
	return event, true
}

// Ack records that a result has reached its reader. Doing so twice changes nothing.
func (t *Table) Ack(_ context.Context, c api.Caller, receipt api.Receipt) (api.Empty, error) {
	t.r.Update(func(tx *registry.Tx) {
		l := t.leases[c.Lease]
		if l == nil {
			return
		}
		for _, place := range receipt.Places {
			if p := tx.ByID(place.Process); p != nil {
				advance(p.Reader(l.ID), place)
				tx.Save(p)
			}
		}
		l.inbox = slices.DeleteFunc(l.inbox, func(event api.Event) bool {
			delivered := slices.Contains(receipt.Events, event.Seq)
			if delivered {
				tx.Batch.Dequeue(l.ID, event.Seq)
			}
			if p := tx.ByID(event.Process); delivered && p != nil && p.Current.PromptEvent == event.Seq {
				p.Reader(l.ID).Prompt = event.Seq // so that it doesn't also end the next wait
				tx.Save(p)
			}
			return delivered
		})
	})
	return api.Empty{}, nil
}

func advance(rd *registry.Reader, place api.Place) {
	rd.Cursor = max(rd.Cursor, place.To)
	if !place.Whole {
		return
	}
	if last := len(rd.Shown) - 1; last >= 0 && rd.Shown[last][0] <= place.From && place.From <= rd.Shown[last][1] {
		rd.Shown[last][1] = max(rd.Shown[last][1], place.To)
		return
	}
	rd.Shown = events.Newest(append(rd.Shown, [2]int64{place.From, place.To}), keptStretches)
}
