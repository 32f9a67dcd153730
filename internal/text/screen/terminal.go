// Package screen knows what a program's terminal shows, answers the questions
// that programs ask their terminal, and turns key names into bytes.
//
// An emulator takes megabytes, so a Terminal only follows a few modes as output
// arrives. It builds the emulator from the end of the log when someone looks.
package screen

import (
	"bytes"
	"slices"
	"sync"
)

// Source is a log from which rotation may have dropped ranges.
type Source interface {
	// Read fills p from the first retained byte at or after off, and returns
	// that byte's offset. It may return less than len(p); n is 0 at the end.
	Read(p []byte, off int64) (n int, at int64, err error)
}

// Answer is a terminal's reply to a query, to be written to the program's input.
type Answer struct {
	Offset int64 // where the query ends in the log
	Bytes  []byte
}

// Modes are the settings that decide how a terminal is read and typed into.
type Modes struct {
	AltScreen      bool // a full-screen program is showing
	AppCursor      bool // arrow keys have their application form
	BracketedPaste bool
}

const (
	maxSide    = 1000 // columns or rows
	maxAnswers = 1024 // for one call: a binary file shown by accident is full of queries
	maxSpans   = 64
)

// Terminal follows the output of one run. It is safe for concurrent use. The
// screen is best effort: a log that can't be read leaves it as it was.
type Terminal struct {
	mu      sync.Mutex
	src     Source
	pos     int64 // all before it has been looked at; never inside a sequence that matters
	size    size
	modes   modeSet
	margins []byte    // the sequence that set the scrolling region
	spans   [2][]span // what was drawn on the main screen, and on the alternate one
	emu     *emulator // nil while asleep
}

type size struct{ cols, rows int }

// span is a range of the log that was drawn on one screen at one size.
type span struct {
	from, to int64
	size     size
}

// New returns the terminal of a run whose output begins at start.
func New(src Source, start int64, cols, rows int) *Terminal {
	t := &Terminal{src: src, pos: start, size: newSize(cols, rows), modes: defaultModes}
	t.beginSpan()
	return t
}

func newSize(cols, rows int) size {
	if cols <= 0 || rows <= 0 {
		return size{80, 24}
	}
	return size{min(max(cols, 2), maxSide), min(rows, maxSide)}
}

// Advance looks at the output up to the offset to, and returns the answers to
// the queries in it. It needs an emulator only to tell the cursor's position.
func (t *Terminal) Advance(to int64) []Answer {
	t.mu.Lock()
	defer t.mu.Unlock()
	var answers []Answer
	t.follow(to, func(q query, _ int64) {
		if len(answers) < maxAnswers {
			answers = t.appendAnswer(answers, q)
		}
	})
	return answers
}

// CatchUp is Advance for output that may have been answered already, as after a
// restart of the daemon. It answers only the queries that no other output
// follows, since the program may still be waiting on those.
func (t *Terminal) CatchUp(to int64) []Answer {
	t.mu.Lock()
	defer t.mu.Unlock()
	var open []query
	var ends []int64
	t.follow(to, func(q query, start int64) {
		if n := len(ends); n > 0 && ends[n-1] != start || n == maxAnswers {
			open, ends = open[:0], ends[:0]
		}
		open, ends = append(open, q), append(ends, t.pos)
	})
	if len(ends) == 0 || ends[len(ends)-1] != to {
		return nil
	}
	var answers []Answer
	for i, q := range open {
		if reply := t.reply(q); reply != "" {
			answers = append(answers, Answer{ends[i], []byte(reply)})
		}
	}
	return answers
}

func (t *Terminal) appendAnswer(answers []Answer, q query) []Answer {
	if reply := t.reply(q); reply != "" {
		answers = append(answers, Answer{t.pos, []byte(reply)})
	}
	return answers
}

// follow moves t.pos towards to, tracking modes and passing on each query.
func (t *Terminal) follow(to int64, asked func(q query, start int64)) {
	t.pos = read(t.src, t.pos, to, func(data []byte, at int64) {
		for i := 0; ; {
			j := bytes.IndexByte(data[i:], esc)
			if j < 0 {
				return
			}
			i += j
			n, _ := sequenceLen(data[i:])
			seq := data[i : i+n]
			i += n
			if seq[n-1] == 'm' && seq[1] == '[' {
				continue // a colour, by far the most common
			}
			t.pos = at + int64(i)
			if q := parseQuery(seq); q.kind != noQuery {
				asked(q, t.pos-int64(n))
			} else {
				t.obey(seq)
			}
		}
	})
}

var buffers = sync.Pool{New: func() any { return new([32 << 10]byte) }}

// read passes [from, to) to fn in pieces that cut no short sequence in two, and
// returns how far it got.
func read(src Source, from, to int64, fn func(data []byte, at int64)) int64 {
	buf := buffers.Get().(*[32 << 10]byte)
	defer buffers.Put(buf)
	held := 0
	for next := from; next < to; next = from + int64(held) {
		n, at, err := src.Read(buf[held:min(int64(len(buf)), int64(held)+to-next)], next)
		if err != nil || n == 0 {
			break
		}
		if at >= to {
			return to
		}
		if n = int(min(int64(n), to-at)); at > next {
			copy(buf[:], buf[held:held+n])
			from, held = at, 0
		}
		data := buf[:held+n]
		whole := complete(data)
		fn(data[:whole], from)
		from += int64(whole)
		held = copy(buf[:], data[whole:])
	}
	return from
}

// current returns the spans of the screen that is showing, up to t.pos.
func (t *Terminal) current() []span {
	spans := t.spans[t.screen()]
	spans[len(spans)-1].to = t.pos
	return spans
}

func (t *Terminal) screen() int {
	if t.modes.has(altScreen) {
		return 1
	}
	return 0
}

func (t *Terminal) beginSpan() {
	spans := t.spans[t.screen()]
	if n := len(spans); n > 0 && spans[n-1].from == spans[n-1].to {
		spans = spans[:n-1]
	} else if n == maxSpans {
		spans = slices.Delete(spans, 0, 1)
	}
	t.spans[t.screen()] = append(spans, span{t.pos, t.pos, t.size})
}

// Resize sets the size for the output after the last Advance.
func (t *Terminal) Resize(cols, rows int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if s := newSize(cols, rows); s != t.size {
		t.current()
		t.size, t.margins = s, nil
		t.beginSpan()
	}
}

// Offset returns how far the log has been looked at, which is what Text, Rows
// and Repaint show. It stops short of an unfinished escape sequence.
func (t *Terminal) Offset() int64 {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.pos
}

// Modes returns the modes that the program has set.
func (t *Terminal) Modes() Modes {
	t.mu.Lock()
	defer t.mu.Unlock()
	return Modes{t.modes.has(altScreen), t.modes.has(appCursor), t.modes.has(bracketedPaste)}
}

// FullScreen reports whether the program is on the alternate screen, where its
// output makes sense only as a picture.
func (t *Terminal) FullScreen() bool { return t.Modes().AltScreen }

// Sleep frees the emulator. The next use builds another from the end of the log.
func (t *Terminal) Sleep() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.emu = nil
}
