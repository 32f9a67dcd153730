package digest

import (
	"bytes"
	"fmt"
	"strconv"

	"github.com/tend/tend/internal/text/match"
	"github.com/tend/tend/internal/text/rank"
)

// DefaultBudget is the size of a reply when none is asked for.
const DefaultBudget = 8000

const maxBudget = 1 << 28

// Options shape a reply. With a filter or MarkPartial, an unterminated last line
// is left unread, unless the log is final. Otherwise it is consumed like any other.
type Options struct {
	Budget  int            // the most bytes of text; DefaultBudget if 0 or less
	Filter  *match.Pattern // show only the lines that match
	Exclude bool           // show only the lines that Filter doesn't match

	// MarkPartial shows an unterminated last line with a mark, whatever the filter.
	MarkPartial bool

	// Failed says that the output is of a run that failed. A digest then spends
	// its budget on the cause, and leaves unspent what the cause doesn't need.
	Failed bool

	// Passed is the fingerprint of the command's last run that passed, if there is
	// one. The lines that both runs share give way to those that are new.
	Passed rank.Fingerprint

	// Weights replace the fitted ones, for the program that fits them.
	Weights rank.Weights
}

func (o Options) budget() int {
	if o.Budget <= 0 {
		return DefaultBudget
	}
	return min(o.Budget, maxBudget)
}

func (o Options) query() Query { return Query{Pattern: o.Filter, Exclude: o.Exclude} }

// Result is a reply.
type Result struct {
	Text  string // valid UTF-8, within the budget
	Next  int64  // the cursor after what was consumed
	Whole bool   // nothing that was consumed is left out, filtered out or lost
	More  bool   // a page is full, and the next one starts at Next
	Lines int    // how many lines passed the filter, shown or not
	Lost  int64  // bytes before Next that rotation had dropped
}

// sink is where the passages of a reply go.
type sink interface {
	add(passage)
	lose(start, end int64)
	full() bool
}

// reader feeds a sink from a log: through a canvas or the filter, then through
// the folding of repeated lines.
type reader struct {
	Options
	sink    sink
	secrets *Secrets
	canvas  canvas
	cleaner cleaner
	held    passage // the last line, until one that differs shows its count
	next    int64
	step    int
	passed  int64  // raw bytes of the lines that passed the filter
	partial []byte // the last line, if it is to be shown with a mark
}

func newReader(l Log, from int64, o Options, s sink) *reader {
	r := &reader{Options: o, sink: s, secrets: l.Secrets, cleaner: cleaner{secrets: l.Secrets}, next: from}
	r.canvas.cols = max(l.Cols, 0)
	r.canvas.emit = func(p passage) {
		r.secrets.mask(p.text) // a line editor draws a secret piece by piece
		r.fold(p)
	}
	return r
}

// read takes in one block, and reports whether the sink wants more.
func (r *reader) read(b block) bool {
	r.lose(b)
	if b.partial && (r.Filter != nil || r.MarkPartial) {
		if r.MarkPartial {
			r.partial = bytes.Clone(r.cleaner.peek(b))
		}
		return false
	}
	b.data = b.settled()
	r.next = b.end()
	if r.Filter != nil {
		return r.cleaner.selected(b, r.query(), func(text []byte, start, end int64) bool {
			r.passed += end - start
			r.fold(passage{text: text, start: start, end: end, count: 1})
			return !r.sink.full()
		})
	}
	// In growing steps, so that a page stops drawing soon after it is full.
	for i := 0; i < len(b.data) && !r.sink.full(); {
		r.step = min(2*r.step+4<<10, blockSize)
		end := lineEnd(b.data, min(i+r.step, len(b.data)-1))
		r.canvas.write(b.data[i:end], b.at+int64(i))
		i = end
	}
	return !r.sink.full()
}

func (r *reader) lose(b block) {
	if b.lost > 0 {
		r.flush()
		r.sink.lose(b.at-b.lost, b.at)
	}
}

func (r *reader) fold(p passage) {
	// Matches with other lines between them each keep their own cursor.
	follows := r.held.count > 0 && !r.held.open && (r.Filter == nil || p.start == r.held.end)
	if follows && !p.open && bytes.Equal(p.text, r.held.text) {
		r.held.count += p.count
		r.held.end = p.end
		return
	}
	if r.held.count > 0 {
		r.sink.add(r.held)
	}
	p.text = append(r.held.text[:0], p.text...)
	r.held = p
}

func (r *reader) flush() {
	r.canvas.flush()
	if r.held.count > 0 {
		r.sink.add(r.held)
		r.held.count = 0
	}
}

// unfinished returns the marked last line in at most limit bytes, if there is
// one. It keeps the end, where a prompt asks its question.
func (r *reader) unfinished(limit int) string {
	const mark = " [unfinished line]"
	text := bytes.TrimRight(r.partial, " ")
	if len(text) == 0 || limit <= len(mark) {
		return ""
	}
	return excerpt(text, len(text), limit-len(mark)) + mark
}

// String renders p, as one line with a count where that is shorter.
func (p passage) String() string {
	if p.open {
		return string(p.text)
	}
	line := string(p.text) + "\n"
	if p.count == 1 {
		return line
	}
	folded := string(p.text) + repeatNote(p.count) + "\n"
	if len(p.text) == 0 {
		folded = fmt.Sprintf("[%d blank lines]\n", p.count)
	}
	if p.count > 2 && len(folded) < p.count*len(line) {
		return folded
	}
	return string(bytes.Repeat([]byte(line), p.count))
}

func repeatNote(count int) string { return " [repeated " + strconv.Itoa(count) + " times]" }

func lostNote(n int64) string {
	return "[... " + byteSize(n) + " dropped from the log ...]\n"
}

func byteSize(n int64) string {
	switch {
	case n < 10_000:
		return plural(n, "byte")
	case n < 10_000_000:
		return commas(n/1000) + " KB"
	}
	return commas(n/1_000_000) + " MB"
}

func plural(n int64, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return commas(n) + " " + noun
}

func commas(n int64) string {
	s := strconv.FormatInt(n, 10)
	for i := len(s) - 3; i > 0; i -= 3 {
		s = s[:i] + "," + s[i:]
	}
	return s
}
