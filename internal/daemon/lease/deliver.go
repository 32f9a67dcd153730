package lease

import (
	"cmp"
	"slices"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/events"
	"github.com/tend/tend/internal/daemon/registry"
)

// A result carries as many bytes of events as its budget, within these bounds. The rest wait for the next.
const (
	leastEventRoom = 500
	mostEventRoom  = api.DefaultMaxBytes
	// roomPerEvent bounds their number too, so that 200 exits don't crowd out what was asked for.
	roomPerEvent = 160
)

// Shown is what a result itself tells a lease, and so needs no event.
type Shown struct {
	// Places is the output that it consumes.
	Places []api.Place
	// Ends holds the ids of the processes whose end it reports. Only an end after the event Since is left out.
	Ends  map[string]bool
	Since int64
}

// parcel is an event on its way to a lease, with the stored events that it stands for.
type parcel struct {
	api.Event
	covers []int64
}

func (p parcel) size() int { return len(p.String()) }

// Deliver returns a lease's news, oldest first, with the receipt for them and for what is shown beside them.
func (t *Table) Deliver(v *registry.View, id string, shown Shown, budget int) api.Delivery {
	l := t.leases[id]
	if l == nil {
		return api.Delivery{}
	}
	d := api.Delivery{Receipt: api.Receipt{Places: shown.Places}}
	var parcels []parcel
	size, eventRoom := 0, min(max(budget, leastEventRoom), mostEventRoom)
	for _, event := range l.inbox {
		event, isNews := l.news(v, event, shown.Places)
		if !isNews || event.Seq > shown.Since && events.IsEnd(event.Type) && shown.Ends[event.Process] {
			d.Receipt.Events = append(d.Receipt.Events, event.Seq)
			continue
		}
		parcels = append(parcels, parcel{event, []int64{event.Seq}})
		if size <= eventRoom {
			size += len(event.String())
		}
	}
	if size > eventRoom {
		parcels = squeeze(parcels, eventRoom)
	}
	for _, p := range parcels[:min(len(parcels), eventRoom/roomPerEvent)] {
		d.Events, d.Receipt.Events = append(d.Events, p.Event), append(d.Receipt.Events, p.covers...)
	}
	d.MoreEvents = len(l.inbox) - len(d.Receipt.Events)
	return d
}

// squeeze picks what fits. Other events go first, and each process's matches become
// one event of the newest lines, so that a noisy monitor builds no backlog.
func squeeze(all []parcel, room int) []parcel {
	var chosen, matches []parcel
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
			p.Message = events.MatchMessage(p.Event)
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
	next.Lines = events.Newest(lines, events.MaxLines)
	next.Dropped += older.Dropped + len(lines) - len(next.Lines)
	next.Lost += older.Lost
	next.covers, next.Message = append(older.covers, next.Seq), events.MatchMessage(next.Event)
	matches[i] = next
	return matches
}
