package registry

import (
	"maps"
	"slices"
	"time"

	"github.com/tend/tend/api"
)

// Reader is one lease's part in one process.
type Reader struct {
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
	// EmptyReads counts its reads in a row that found nothing.
	EmptyReads int `json:"-"`
}

// Monitor is one lease's search of a process's output. It is stored whenever a line
// has matched, so that a new daemon finds no match twice.
type Monitor struct {
	api.MonitorSpec
	Owner   string   `json:"owner"`
	Cursor  int64    `json:"cursor"`
	Total   int      `json:"total,omitempty"`
	Dropped int      `json:"dropped,omitempty"`
	Recent  []string `json:"recent,omitempty"`
	Batch   Matches  `json:"batch,omitzero"`
}

// Matches are the lines that wait for a monitor's cooldown to end.
type Matches struct {
	Lines   []api.Line `json:"lines,omitempty"`
	Dropped int        `json:"dropped,omitempty"`
	Lost    int64      `json:"lost,omitempty"` // bytes rotated away before they were searched
	Since   time.Time  `json:"since,omitzero"`
}

// Reader returns the lease's part in p, which it makes if there is none.
func (p *Process) Reader(lease string) *Reader {
	if p.Readers[lease] == nil {
		if p.Readers == nil {
			p.Readers = map[string]*Reader{}
		}
		p.Readers[lease] = &Reader{}
	}
	return p.Readers[lease]
}

// HeldBy reports whether the lease started or reused p.
func (p *Process) HeldBy(lease string) bool { return p.Readers[lease] != nil && p.Readers[lease].Holds }

// Held reports whether any lease holds p.
func (p *Process) Held() bool {
	for _, reader := range p.Readers {
		if reader.Holds {
			return true
		}
	}
	return false
}

// Concerns reports whether the lease is told of p's events: it started, reused, restarted or monitors p.
func (p *Process) Concerns(lease string) bool {
	reader := p.Readers[lease]
	return reader != nil && (reader.Holds || reader.Restarted) || p.Monitors[lease] != nil
}

// Concerned returns the leases that are told of p's events.
func (p *Process) Concerned() []string {
	leases := slices.AppendSeq(slices.Collect(maps.Keys(p.Readers)), maps.Keys(p.Monitors))
	slices.Sort(leases)
	return slices.DeleteFunc(slices.Compact(leases), func(lease string) bool { return lease == "" || !p.Concerns(lease) })
}
