package digest

import (
	"slices"

	"github.com/tend/tend/internal/text/rank"
)

// tally is an amount of output.
type tally struct{ lines, bytes, failures int64 }

func (t tally) plus(u tally) tally {
	return tally{t.lines + u.lines, t.bytes + u.bytes, t.failures + u.failures}
}

func (t tally) minus(u tally) tally {
	return tally{t.lines - u.lines, t.bytes - u.bytes, t.failures - u.failures}
}

// entry is what a digest keeps or leaves out as one: a line, a fragment of a
// long line, or a note on lost bytes.
type entry struct {
	rank.Line
	text          string
	end           int64 // the cursor that reads on after it
	before, after tally // all output up to it, and up to its end
	joined        bool  // it directly follows the entry before it in the list
	alike         bool  // inside a run of near-repeats or of noise
	inner         bool  // inside a long line
	aside         bool  // from a skimmed block: of use only as context
	note          bool
}

// collector is the sink of a digest. It holds the entries that could still be
// chosen, and drops the rest as it goes.
type collector struct {
	Options
	printed func(int64) int64
	from    int64
	entries []entry
	total   tally
	lost    int64
	size    int // bytes of text taken in
	memory  int // roughly what entries takes up
	limit   int // the memory at which to prune

	gap      bool // something was skipped since the last entry
	pruned   bool
	skimming bool
	tracing  bool // among the frames of a Python traceback

	recent [8]uint64 // the shapes of the last lines
	added  int
	run    int // near-repeats in a row

	shapes         map[uint64]bool
	novel, repeats [rank.Failure + 1]int
}

const (
	entryOverhead = 176
	pruneSlack    = 512 << 10
	spare         = 16 << 10
	maxShapes     = 1 << 13
)

func (c *collector) full() bool { return false }

func (c *collector) lose(start, end int64) {
	c.lost += end - start
	c.push(entry{text: lostNote(end - start), end: end, note: true}, tally{})
}

// skip counts output that won't become entries.
func (c *collector) skip(amount tally) {
	c.total = c.total.plus(amount)
	c.gap = true
}

// wants reports whether one more error like line could reach the digest.
func (c *collector) wants(s rank.Severity, line []byte) bool {
	room := min(max(c.budget()/32, 16), maxShapes/4)
	if c.Passed != nil {
		if l := (rank.Line{Severity: s, Shape: rank.Shape(line)}); c.Passed.Has(&l) {
			return false
		}
	}
	return c.novel[s] < room && (c.repeats[s] < room || !c.shapes[rank.Shape(line)])
}

func (c *collector) add(p passage) {
	e := entry{Line: rank.Read(p.text, p.colour), end: p.end, aside: c.skimming}
	amount := tally{lines: int64(p.count), bytes: p.end - p.start}
	if !e.Indented() {
		if c.tracing && !c.gap && c.Filter == nil && !e.Blank() {
			e.MarkException() // whatever it is called
		}
		c.tracing = rank.OpensTraceback(p.text)
	}
	e.Known = c.Passed.Has(&e.Line)
	if e.Severity == rank.Failure {
		amount.failures = amount.lines
	}
	c.compare(&e)

	text := p.String()
	width := min(max(c.budget()/8, 32), 1024)
	if len(text) <= 2*width {
		e.text = text
		c.push(e, amount)
		return
	}
	if e.Severity == rank.Ordinary && c.Filter != nil && !c.Exclude {
		if at, _ := c.Filter.Find(p.text); at >= 0 {
			e.Severity, e.Alarm = rank.Suspect, at // so that the part that matched is kept
		}
	}
	c.addFragments(e, amount, p, text, width)
}

// compare notes how e relates to the lines before it.
func (c *collector) compare(e *entry) {
	shape := e.Shape
	if e.Severity == rank.Ordinary && slices.Contains(c.recent[:], shape) || e.Noise() && c.Filter == nil {
		c.run++
		e.alike = c.run > 2
	} else {
		if last := len(c.entries) - 1; last >= 0 {
			c.entries[last].alike = false // a run shows where it ended
		}
		c.run = 0
	}
	c.recent[c.added%len(c.recent)] = shape
	c.added++
	if e.Severity == rank.Ordinary || e.Known {
		return
	}
	if e.Repeat = c.shapes[shape]; e.Repeat {
		c.repeats[e.Severity]++
		return
	}
	c.novel[e.Severity]++
	if c.shapes == nil {
		c.shapes = make(map[uint64]bool)
	}
	if len(c.shapes) < maxShapes {
		c.shapes[shape] = true
	}
}

// addFragments adds a long line in parts, so that its start, its end and the
// alarming word can be kept without the rest.
func (c *collector) addFragments(line entry, amount tally, p passage, text string, width int) {
	at := line.Alarm
	// Where cleaning changed the line, a place in the text has no cursor of its
	// own, and reading on starts with the whole line.
	exact := p.count == 1 && amount.bytes-int64(len(p.text)) <= 2 && amount.bytes >= int64(len(p.text))
	for lo := 0; lo < len(text); {
		hi := runeFloor(text, lo+width)
		if hi > at && hi < at+width/2 && at > lo+width/4 {
			hi = runeFloor(text, at-width/8) // the word and what follows it stay together
		}
		e := entry{Line: line.Part(lo, hi), text: string([]byte(text[lo:hi])), end: p.start, aside: line.aside, alike: line.alike, inner: lo > 0}
		part := tally{bytes: min(int64(hi-lo), amount.bytes)}
		if exact {
			e.end += int64(min(hi, len(p.text)))
		}
		if lo <= at && at < hi {
			part.failures = amount.failures
		}
		if hi == len(text) {
			e.end, e.inner, part.bytes, part.lines = p.end, false, amount.bytes, amount.lines
		}
		amount.bytes -= part.bytes
		c.push(e, part)
		lo = hi
	}
}

func (c *collector) push(e entry, amount tally) {
	e.before, e.joined = c.total, !c.gap
	c.total = c.total.plus(amount)
	e.after, c.gap = c.total, false
	c.entries = append(c.entries, e)
	c.size += len(e.text)
	if c.memory += len(e.text) + entryOverhead; c.memory > c.limit && c.size > c.budget() {
		c.prune()
	}
}

// prune drops what a much longer digest would leave out.
func (c *collector) prune() {
	keep := c.choose(3*c.budget()+spare, true).keep
	// The newest entries may yet turn out to be context, or the end.
	for i := max(len(keep)-contextAfter, 0); i < len(keep); i++ {
		keep[i] = true
	}
	kept := c.entries[:0]
	c.memory = 0
	for i, e := range c.entries {
		if keep[i] {
			e.joined = e.joined && (i == 0 || keep[i-1])
			kept = append(kept, e)
			c.memory += len(e.text) + entryOverhead
		}
	}
	clear(c.entries[len(kept):])
	c.entries, c.pruned, c.limit = kept, true, 2*c.memory+pruneSlack
}
