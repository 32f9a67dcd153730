package registry

import (
	"context"
	"slices"

	"github.com/tend/tend/api"
)

// reader is one lease's part in one process.
type reader struct {
	// Holds says that the lease started or reused it, and Started which.
	Holds   bool `json:"holds,omitempty"`
	Started bool `json:"started,omitempty"`
	// Restarted says that the lease asked for a new run, and so wants to know how that goes.
	Restarted bool `json:"restarted,omitempty"`
	// Cursor is where its unread output begins.
	Cursor int64 `json:"cursor,omitempty"`
	// Shown holds the latest stretches that it was shown whole, as [from, to).
	Shown [][2]int64 `json:"shown,omitempty"`
	// Prompt is the event of the last prompt that a result reported to it.
	Prompt int64 `json:"prompt,omitempty"`

	emptyReads int
}

const keptStretches = 8

func (p *process) reader(lease string) *reader {
	if p.Readers[lease] == nil {
		if p.Readers == nil {
			p.Readers = map[string]*reader{}
		}
		p.Readers[lease] = &reader{}
	}
	return p.Readers[lease]
}

func (p *process) holder(lease string) bool { return p.Readers[lease] != nil && p.Readers[lease].Holds }

// concerns reports whether the lease is told of p's events.
func (p *process) concerns(lease string) bool {
	reader := p.Readers[lease]
	return reader != nil && (reader.Holds || reader.Restarted) || p.Monitors[lease] != nil
}

func (p *process) isHeld() bool {
	for _, reader := range p.Readers {
		if reader.Holds {
			return true
		}
	}
	return false
}

// sharedBeyond reports whether someone besides a holding lease counts on p.
func (p *process) sharedBeyond(lease string) bool {
	for id, reader := range p.Readers {
		if id != lease && reader.Holds {
			return true
		}
	}
	return p.Keep && !p.Readers[lease].Started
}

func (rd *reader) advance(place api.Place) {
	rd.Cursor = max(rd.Cursor, place.To)
	if !place.Whole {
		return
	}
	if last := len(rd.Shown) - 1; last >= 0 && rd.Shown[last][0] <= place.From && place.From <= rd.Shown[last][1] {
		rd.Shown[last][1] = max(rd.Shown[last][1], place.To)
		return
	}
	rd.Shown = append(rd.Shown, [2]int64{place.From, place.To})
	rd.Shown = rd.Shown[max(0, len(rd.Shown)-keptStretches):]
}

func (rd *reader) hasSeen(cursor int64) bool {
	return rd != nil && slices.ContainsFunc(rd.Shown, func(s [2]int64) bool { return s[0] <= cursor && cursor < s[1] })
}

// Ack records that a result has reached its reader. Doing so twice changes nothing.
func (r *Registry) Ack(_ context.Context, c api.Caller, receipt api.Receipt) (api.Empty, error) {
	r.lock()
	defer r.unlock()
	l := r.leases[c.Lease]
	if l == nil {
		return api.Empty{}, nil
	}
	for _, place := range receipt.Places {
		if p := r.byID[place.Process]; p != nil {
			p.reader(l.ID).advance(place)
			r.save(p)
		}
	}
	l.inbox = slices.DeleteFunc(l.inbox, func(event api.Event) bool {
		delivered := slices.Contains(receipt.Events, event.Seq)
		if delivered {
			r.batch.Dequeue(l.ID, event.Seq)
		}
		return delivered
	})
	return api.Empty{}, nil
}

// rewind resets the cursors into an empty log. If it was deleted after a run,
// the next one counts from 0 again, and they would skip its output.
func (r *Registry) rewind(p *process) {
	s := r.see(p, "")
	s.close()
	r.lock()
	defer r.unlock()
	if s.log.End > 0 || s.failure != nil {
		return
	}
	for _, reader := range p.Readers {
		reader.Cursor, reader.Shown = 0, nil
	}
	for _, m := range p.Monitors {
		m.Cursor = 0
	}
	p.activity.end, p.Current.LogStart = 0, 0
	r.save(p)
}
