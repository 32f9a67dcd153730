package digest

import (
	"fmt"
	"slices"
	"strings"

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
	gapCost int
	vital   int // the entry without which the digest is of little use
}

// choose picks entries, the most useful first, until budget is spent. With
// fill, it goes on to the less useful ones although the run failed.
func (c *collector) choose(budget int, fill bool) *choice {
	ch := &choice{entries: c.entries, keep: make([]bool, len(c.entries))}
	last := len(c.entries) - 1
	ch.gapCost = len(c.gapNote(c.total, c.entries[last].end)) + len("\n9,999 bytes")
	ch.size = ch.gapCost
	share := func(percent int) int { return min(ch.size+budget*percent/100, budget) }

	var failures, repeats, suspects, notes []int
	for i := range c.entries {
		switch e := &c.entries[i]; {
		case e.note:
			notes = append(notes, i)
		case e.Known:
		case e.Severity == rank.Failure && e.Repeat:
			repeats = append(repeats, i)
		case e.Severity == rank.Failure:
			failures = append(failures, i)
		case e.Severity == rank.Suspect && !e.Repeat:
			suspects = append(suspects, i)
		}
	}
	var odds []float64
	if ch.vital = last; c.Failed || len(failures)+len(repeats)+len(suspects) > 0 {
		lines := c.lines()
		scores := c.weights().Score(lines)
		ch.vital, odds = rank.Telling(lines, scores), rank.Odds(lines, scores)
	}

	ch.take(ch.vital, budget)
	ch.take(last, budget)
	for i := last; i > 0 && c.entries[i].Blank() && ch.take(i-1, budget); {
		i--
	}
	ch.takeEach(notes, share(25))
	if c.Failed {
		ch.takeLikeliest(odds, budget)
	} else {
		ch.take(0, budget)
		ch.walk(last, -1, 10, share(12), nil)
		ch.walk(0, 1, 5, share(6), nil)
		for i := range odds {
			if c.entries[i].alike {
				odds[i] = 0 // with no failure to explain, standing near the end is not enough
			}
		}
		ch.takeLikeliest(odds, share(50))
	}
	ch.takeEach(failures, share(25))
	ch.takeContexts(failures, budget*9/10)
	ch.takeEach(repeats, budget*9/10)
	ch.takeEach(suspects, min(share(15), budget*9/10))
	if fill {
		ch.takeContexts(repeats, budget*8/10)
		dull := func(e *entry) bool { return e.alike || e.inner || e.aside }
		ch.walk(last, -1, last, ch.size+(budget-ch.size)*2/3, dull)
		ch.walk(0, 1, last, budget, dull)
		ch.walk(last, -1, last, budget, dull)
		ch.walk(0, 1, last, budget, func(e *entry) bool { return !e.inner || e.alike || e.aside })
	}
	ch.closeGaps(budget)
	return ch
}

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

// digest renders the collected output in at most budget bytes, and reports
// whether all of it is there.
func (c *collector) digest(budget int) (text string, whole bool) {
	var out strings.Builder
	note := func(s string) {
		if text := out.String(); text != "" && !strings.HasSuffix(text, "\n") {
			out.WriteByte('\n')
		}
		out.WriteString(s)
	}
	write := func(e entry) {
		if e.note {
			note(e.text)
		} else {
			out.WriteString(e.text)
		}
	}
	if !c.pruned {
		for _, e := range c.entries {
			write(e)
		}
		if out.Len() <= budget {
			return out.String(), true
		}
		out.Reset()
	}

	ch := c.choose(budget-1, !c.Failed)
	shown, cursor, gap := tally{}, c.from, false
	for i, e := range c.entries {
		if gap = gap || !e.joined || !ch.keep[i]; !ch.keep[i] {
			continue
		}
		if gap {
			note(c.gapNote(e.before.minus(shown), cursor))
		}
		write(e)
		shown, cursor, gap = e.after, e.end, false
	}
	if gap {
		note(c.gapNote(c.total.minus(shown), cursor))
	}
	if out.Len() > budget || !ch.keep[ch.vital] {
		return c.scrap(c.entries[ch.vital].text, budget), false
	}
	return out.String(), false
}

// scrap is the digest for a budget too small for one line and its gap notes.
func (c *collector) scrap(line string, budget int) string {
	text := strings.TrimSuffix(line, "\n")
	note := fmt.Sprintf("\n[... more at cursor: %d]", c.printed(c.from))
	if budget < len(note)+min(len(text), 16) {
		return Clip(text, budget)
	}
	return Clip(text, budget-len(note)) + note
}

func (c *collector) gapNote(missing tally, cursor int64) string {
	cursor = c.printed(cursor)
	noun, failures := "line", ""
	if c.Filter != nil {
		noun = "matching line"
	}
	if missing.failures > 0 {
		failures = ", " + commas(missing.failures) + " with errors"
	}
	if missing.lines == 0 {
		return fmt.Sprintf("[... %s left out; read on with cursor: %d ...]\n", byteSize(missing.bytes), cursor)
	}
	return fmt.Sprintf("[... %s (%s) left out%s; read them with cursor: %d ...]\n",
		plural(missing.lines, noun), byteSize(missing.bytes), failures, cursor)
}
