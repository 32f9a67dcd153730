package registry

import (
	"cmp"
	"slices"

	"github.com/tend/tend/api"
)

// eventRoom is how many bytes of events one result carries. The rest wait for the next.
const eventRoom = api.DefaultMaxBytes

// Deliver returns the events that the caller's lease has yet to be told of, for a
// result that is not the registry's own.
func (r *Registry) Deliver(c api.Caller) api.Delivery {
	call := r.begin(c, 0)
	r.lock()
	defer r.unlock()
	return call.deliver()
}

// parcel is an event on its way to a lease, with the stored events that it stands for.
type parcel struct {
	api.Event
	covers []int64
}

func (p parcel) size() int { return len(p.String()) }

// deliver returns the lease's news, oldest first. The caller holds the mutex.
func (c *call) deliver() api.Delivery {
	l := c.leases[c.caller.Lease]
	if l == nil {
		return api.Delivery{}
	}
	d := api.Delivery{Receipt: api.Receipt{Places: c.places}}
	var parcels []parcel
	size := 0
	for _, event := range l.inbox {
		event, news := c.news(l, event, c.places)
		// An end that came during the call, and that the result reports, needs no second telling.
		if !news || event.Seq > c.since && isEnd(event.Type) && c.ends[event.Process] {
			d.Receipt.Events = append(d.Receipt.Events, event.Seq)
			continue
		}
		parcels = append(parcels, parcel{event, []int64{event.Seq}})
		if size <= eventRoom {
			size += len(event.String())
		}
	}
	if size > eventRoom {
		parcels = squeeze(parcels)
	}
	for _, p := range parcels {
		d.Events, d.Receipt.Events = append(d.Events, p.Event), append(d.Receipt.Events, p.covers...)
	}
	return d
}

// squeeze picks what fits. Other events go first, and each process's matches become
// one event of the newest lines, so that a noisy monitor builds no backlog.
func squeeze(all []parcel) []parcel {
	var chosen, matches []parcel
	room := eventRoom
	for _, p := range all {
		if p.Type == api.EventMatch {
			matches = fold(matches, p)
		} else if room -= p.size(); room >= 0 || len(chosen) == 0 {
			chosen = append(chosen, p)
		}
	}
	for i, p := range matches {
		share := room / (len(matches) - i)
		for len(p.Lines) > 1 && p.size() > share {
			p.Lines, p.Dropped = p.Lines[1:], p.Dropped+1
			p.Message = matchMessage(p.Event)
		}
		if room -= p.size(); room >= 0 || len(chosen) == 0 {
			chosen = append(chosen, p)
		}
	}
	slices.SortFunc(chosen, func(a, b parcel) int { return cmp.Compare(a.Seq, b.Seq) })
	return chosen
}

// fold adds a match event to those of other processes, taking in an older one of its own.
func fold(matches []parcel, next parcel) []parcel {
	i := slices.IndexFunc(matches, func(p parcel) bool { return p.Process == next.Process })
	if i < 0 {
		return append(matches, next)
	}
	older := matches[i]
	lines := slices.Concat(older.Lines, next.Lines)
	next.Lines = last(lines, maxBatch)
	next.Dropped += older.Dropped + len(lines) - len(next.Lines)
	next.Lost += older.Lost
	next.covers, next.Message = append(older.covers, next.Seq), matchMessage(next.Event)
	matches[i] = next
	return matches
}

func isEnd(kind api.EventType) bool {
	return slices.Contains([]api.EventType{api.EventExited, api.EventStopped, api.EventStartFailed, api.EventCrashLimit, api.EventLost}, kind)
}

// news returns what an event still has to tell a lease, given what it has been
// shown and is about to be, and whether that is anything.
func (r *Registry) news(l *lease, event api.Event, showing []api.Place) (api.Event, bool) {
	p := r.byID[event.Process]
	if p == nil {
		return event, true
	}
	switch event.Type {
	case api.EventPrompt:
		current := p.Life.Phase == api.Running && p.Current.PromptEvent == event.Seq && p.Current.PromptEnd >= p.activity.end
		return event, current && (p.Readers[l.ID] == nil || p.Readers[l.ID].Prompt != event.Seq)
	case api.EventMatch:
		if len(event.Lines) == 0 {
			return event, true
		}
		event.Lines = slices.DeleteFunc(slices.Clone(event.Lines), func(line api.Line) bool {
			return p.Readers[l.ID].hasSeen(line.Cursor) || slices.ContainsFunc(showing, func(place api.Place) bool {
				return place.Whole && place.Process == p.ID && place.From <= line.Cursor && line.Cursor < place.To
			})
		})
		event.Message = matchMessage(event)
		return event, len(event.Lines) > 0
	}
	return event, true
}
