package digest

import (
	"slices"

	"github.com/tend/tend/internal/text/rank"
)

// How far the context of an error reaches.
const (
	contextBefore = 5
	contextAfter  = 24
	contextBytes  = 4 << 10
)

// choice is a set of entries, with the size of the digest that shows them.
type choice struct {
	entries []entry
	keep    []bool
	size    int // an upper bound: each gap counts as the longest note that any could get
	budget  int
	gapCost int
	vital   int // the entry without which the digest is of little use
}

// choose picks entries, the most useful first, until budget is spent. Without
// fill, it stops once it has what bears on a failure.
func (c *collector) choose(budget int, fill bool) *choice {
	last := len(c.entries) - 1
	ch := &choice{entries: c.entries, keep: make([]bool, len(c.entries)), budget: budget, vital: last}
	ch.gapCost = len(c.gapNote(c.total, c.entries[last].end)) + len("\n9,999 bytes")
	ch.size = ch.gapCost

	found := c.sort()
	odds, place := []float64(nil), -1
	if c.Failed || len(found.failures)+len(found.repeats)+len(found.suspects) > 0 {
		lines := c.lines()
		scores := c.weights().Score(lines)
		ch.vital = rank.Telling(lines, scores)
		odds, place = rank.Odds(lines, scores), rank.PlaceOf(lines, ch.vital)
	}
	ch.take(ch.vital, budget)
	for i := last; ch.take(i, budget) && i > 0 && c.entries[i].Blank(); {
		i--
	}
	if place >= 0 {
		ch.take(place, budget)
	}
	ch.takeEach(found.notes, ch.share(25))

	if c.Failed {
		// A larger budget keeps some room for one error of each kind, in case the ranking is wrong.
		ch.takeLikeliest(odds, budget-max(budget-3000, 0)/6)
		ch.takeEach(found.failures, ch.share(25))
		ch.grow(odds, budget)
	} else {
		ch.take(0, budget)
		ch.walk(last, -1, 10, ch.share(12), nil)
		ch.walk(0, 1, 5, ch.share(6), nil)
		for i := range odds {
			if c.entries[i].alike {
				odds[i] = 0 // with no failure to explain, standing near the end is not enough
			}
		}
		ch.takeLikeliest(odds, ch.share(50))
		ch.takeEach(found.failures, ch.share(25))
	}
	if fill {
		ch.fill(found)
	}
	ch.closeGaps(budget)
	return ch
}

// kinds holds the indexes of the entries that aren't ordinary lines.
type kinds struct {
	failures []int // the first of each shape
	repeats  []int // the other failures
	suspects []int // the first of each shape
	notes    []int
}

func (c *collector) sort() (k kinds) {
	for i := range c.entries {
		switch e := &c.entries[i]; {
		case e.note:
			k.notes = append(k.notes, i)
		case e.Known:
		case e.Severity == rank.Failure && e.Repeat:
			k.repeats = append(k.repeats, i)
		case e.Severity == rank.Failure:
			k.failures = append(k.failures, i)
		case e.Severity == rank.Suspect && !e.Repeat:
			k.suspects = append(k.suspects, i)
		}
	}
	return k
}

// fill spends the rest of the budget on lesser errors, then on more of the end and of the start.
func (ch *choice) fill(found kinds) {
	last, most := len(ch.entries)-1, ch.budget*9/10
	ch.takeContexts(found.failures, most)
	ch.takeEach(found.repeats, most)
	ch.takeEach(found.suspects, min(ch.share(15), most))
	ch.takeContexts(found.repeats, ch.budget*8/10)

	dull := func(e *entry) bool { return e.alike || e.inner || e.aside }
	ch.walk(last, -1, last, ch.size+(ch.budget-ch.size)*2/3, dull)
	ch.walk(0, 1, last, ch.budget, dull)
	ch.walk(last, -1, last, ch.budget, dull)
	ch.walk(0, 1, last, ch.budget, func(e *entry) bool { return !e.inner || e.alike || e.aside })
}

// share returns the limit that lets the next step spend a part of the budget.
func (ch *choice) share(percent int) int { return min(ch.size+ch.budget*percent/100, ch.budget) }

// take keeps entry i if the digest then stays within limit.
func (ch *choice) take(i, limit int) bool {
	if ch.keep[i] {
		return true
	}
	size := ch.size + len(ch.entries[i].text) + ch.gapCost
	if ch.entries[i].joined && (i == 0 || ch.keep[i-1]) {
		size -= ch.gapCost
	}
	if i+1 == len(ch.entries) || ch.keep[i+1] && ch.entries[i+1].joined {
		size -= ch.gapCost
	}
	if size > limit {
		return false
	}
	ch.keep[i], ch.size = true, size
	return true
}

func (ch *choice) takeEach(list []int, limit int) {
	for _, i := range list {
		if !ch.take(i, limit) {
			return
		}
	}
}

// walk takes up to count entries from i on, passing over those that skip names.
func (ch *choice) walk(i, step, count, limit int, skip func(*entry) bool) {
	for ; i >= 0 && i < len(ch.entries) && count > 0; i, count = i+step, count-1 {
		if (skip == nil || !skip(&ch.entries[i])) && !ch.take(i, limit) {
			return
		}
	}
}

// takeContexts takes each error with the lines around it, the nearest first.
// What follows an error belongs to it for as long as it looks like a stack
// trace or a quoted source.
func (ch *choice) takeContexts(errors []int, limit int) {
	for _, at := range errors {
		if !ch.take(at, limit) {
			return
		}
		up, down, prose := true, true, 0
		for d := 1; d <= contextAfter && (up || down); d++ {
			if i := at + d; down && i < len(ch.entries) && ch.entries[i].joined {
				if prose++; ch.entries[i].Indented() {
					prose = 0
				}
				down = prose <= 3 && (d <= 2 || !ch.entries[i].inner) && ch.take(i, limit)
			} else {
				down = false
			}
			i := at - d
			up = up && d <= contextBefore && i >= 0 && ch.entries[i+1].joined &&
				(d <= 2 || !ch.entries[i].alike && !ch.entries[i].inner) && ch.take(i, limit)
		}
	}
}

// closeGaps fills each gap that is no longer than the note that would mark it.
func (ch *choice) closeGaps(limit int) {
	for lo := 0; lo < len(ch.entries); lo++ {
		hi, size := lo, 0
		for ; hi < len(ch.entries) && !ch.keep[hi]; hi++ {
			size += len(ch.entries[hi].text)
		}
		around := ch.entries[lo:min(hi+1, len(ch.entries))]
		if hi > lo && size <= ch.gapCost && ch.size <= limit && !slices.ContainsFunc(around, func(e entry) bool { return !e.joined }) {
			for i := lo; i < hi; i++ {
				ch.keep[i] = true
			}
			ch.size += size - ch.gapCost
		}
		lo = hi
	}
}
