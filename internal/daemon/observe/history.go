package observe

import (
	"cmp"
	"time"

	"github.com/tend/tend/api"
)

const (
	maxPoints = 120
	// firstStep is the time that one point covers, in milliseconds, until the history first fills.
	firstStep = 1000
)

// history is a run's usage over its whole life, in a bounded number of points. When
// it is full, each point is made to cover twice the time. Times are in milliseconds.
type history struct {
	Start  int64   `json:"start"`
	Step   int64   `json:"step,omitempty"`
	Points []point `json:"points,omitempty"`
}

// A point is an array, to be small in the store.
type point [3]int64

const (
	pointAge    = iota // since the start
	pointCPU           // the total so far
	pointMemory        // the highest since the point before
)

// resume returns the last time at which the run's CPU total is known, and that total.
func (h *history) resume(started time.Time) (time.Time, time.Duration) {
	if len(h.Points) == 0 {
		h.Start = started.UnixMilli()
		return started, 0
	}
	last := h.Points[len(h.Points)-1]
	return time.UnixMilli(h.Start + last[pointAge]), time.Duration(last[pointCPU]) * time.Millisecond
}

func (h *history) add(now time.Time, cpu time.Duration, memory int64) {
	h.Step = cmp.Or(h.Step, firstStep)
	h.put(point{now.UnixMilli() - h.Start, cpu.Milliseconds(), memory})
	for len(h.Points) > maxPoints {
		finer := h.Points
		h.Step, h.Points = 2*h.Step, nil
		for _, p := range finer {
			h.put(p)
		}
	}
}

// put joins p to the last point if both fall in one step, or the clock has been set back.
func (h *history) put(p point) {
	if n := len(h.Points); n > 0 && (p[pointAge]-1)/h.Step <= (h.Points[n-1][pointAge]-1)/h.Step {
		last := &h.Points[n-1]
		for i := range last {
			last[i] = max(last[i], p[i])
		}
		return
	}
	h.Points = append(h.Points, p)
}

func (h *history) points() []api.UsagePoint {
	all := make([]api.UsagePoint, len(h.Points))
	var before point
	for i, p := range h.Points {
		elapsed := max(p[pointAge]-before[pointAge], quickPeriod.Milliseconds())
		all[i] = api.UsagePoint{Time: time.UnixMilli(h.Start + p[pointAge]).UTC(), MemoryBytes: p[pointMemory],
			CPUPercent: percent(float64(p[pointCPU]-before[pointCPU]) / float64(elapsed))}
		before = p
	}
	return all
}
