package screen

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"

	"github.com/charmbracelet/x/ansi"
)

const (
	esc = 0x1b
	// maxSequence is more than any query or mode change takes. Longer sequences,
	// such as images, are plain bytes to everything but the emulator.
	maxSequence = 256
)

// sequenceLen measures the escape sequence that b starts with; done is false if
// more bytes are needed to tell.
func sequenceLen(b []byte) (n int, done bool) {
	if len(b) < 2 {
		return len(b), false
	}
	end := min(len(b), maxSequence)
	n, lastParam := 1, byte('/')
	switch b[1] {
	case ']', 'P':
		for n = 2; n < end; n++ {
			switch {
			case b[n] == '\a':
				return n + 1, true
			case b[n] != esc:
			case n+1 == len(b):
				return n + 1, false
			case b[n+1] == '\\':
				return n + 2, true
			default:
				return n, true
			}
		}
		return n, n == maxSequence
	case '[':
		n, lastParam = 2, '?'
	}
	for n < end && b[n] >= ' ' && b[n] <= lastParam {
		n++
	}
	if n == end {
		return n, n == maxSequence
	}
	if b[n] > lastParam && b[n] <= '~' {
		n++
	}
	return n, true
}

// complete returns len(b), less an unfinished sequence at its end.
func complete(b []byte) int {
	for i := max(len(b)-maxSequence, 0); ; {
		j := bytes.IndexByte(b[i:], esc)
		if j < 0 {
			return len(b)
		}
		n, done := sequenceLen(b[i+j:])
		if !done {
			return i + j
		}
		i += j + n
	}
}

type queryKind uint8

const (
	noQuery     queryKind = iota
	fixedQuery            // its answer never changes, and may be silence
	cursorQuery           // text is the start of its answer
	sizeQuery
	modeQuery
)

type query struct {
	kind queryKind
	text string
	mode int
}

// parseQuery recognises the sequences that a terminal replies to. For features
// that this one lacks the answer is silence, as from most real terminals; they
// are queries all the same, so that an attached terminal doesn't claim them.
func parseQuery(seq []byte) query {
	fixed := func(answer string) query { return query{kind: fixedQuery, text: answer} }
	switch string(seq[1:]) {
	case "[c", "[0c", "Z":
		return fixed("\x1b[?62;22c") // a VT220 with colour
	case "[>c", "[>0c":
		return fixed("\x1b[>1;10;0c")
	case "[>q", "[>0q":
		return fixed("\x1bP>|tend\x1b\\")
	case "[5n":
		return fixed("\x1b[0n")
	case "[6n":
		return query{kind: cursorQuery, text: "\x1b["}
	case "[?6n":
		return query{kind: cursorQuery, text: "\x1b[?"}
	case "[18t":
		return query{kind: sizeQuery}
	case "[14t":
		return fixed("\x1b[4;0;0t") // no size in pixels
	case "[16t":
		return fixed("\x1b[6;0;0t")
	case "[?u", "[?4m", "[=c", "[?996n":
		return fixed("")
	}
	switch {
	case len(seq) < 5:
	case seq[1] == '[' && bytes.HasSuffix(seq, []byte("$p")):
		number, private := strings.CutPrefix(string(seq[2:len(seq)-2]), "?")
		if mode, err := strconv.Atoi(number); err == nil && private {
			return query{kind: modeQuery, mode: mode}
		} else if err == nil {
			return fixed(fmt.Sprintf("\x1b[%d;0$y", mode))
		}
	case seq[1] == ']':
		if answer := colourAnswer(string(seq[2:])); answer != "" {
			return fixed(answer)
		}
	case bytes.HasSuffix(seq, []byte("\x1b\\")) && string(seq[1:4]) == "P$q":
		return fixed("\x1bP0$r\x1b\\")
	case bytes.HasSuffix(seq, []byte("\x1b\\")) && string(seq[1:4]) == "P+q":
		return fixed("")
	}
	return query{}
}

// colourAnswer answers for light text on black, ending as the query did.
func colourAnswer(body string) string {
	which, end, _ := strings.Cut(body, ";?")
	if end != "\a" && end != "\x1b\\" {
		return ""
	}
	var index uint64
	switch number, palette := strings.CutPrefix(which, "4;"); {
	case which == "10" || which == "12":
		index = 15
	case which == "11":
	case palette:
		var err error
		if index, err = strconv.ParseUint(number, 10, 8); err != nil {
			return ""
		}
	default:
		return ""
	}
	r, g, b, _ := ansi.IndexedColor(index).RGBA()
	return fmt.Sprintf("\x1b]%s;rgb:%04x/%04x/%04x%s", which, r, g, b, end)
}

// reply answers a query as of t.pos.
func (t *Terminal) reply(q query) string {
	switch q.kind {
	case cursorQuery:
		at := t.emulate().CursorPosition()
		return fmt.Sprintf("%s%d;%dR", q.text, at.Y+1, at.X+1)
	case sizeQuery:
		return fmt.Sprintf("\x1b[8;%d;%dt", t.size.rows, t.size.cols)
	case modeQuery:
		state := 0 // not recognised
		if t.modes.has(q.mode) {
			state = 1
		} else if modeBit(q.mode) != 0 {
			state = 2
		}
		return fmt.Sprintf("\x1b[?%d;%d$y", q.mode, state)
	}
	return q.text
}

// QueryFilter removes the queries that a Terminal answers from output on its
// way to a person's terminal, whose second answer would reach the program as
// typed text. The zero value is ready for use.
type QueryFilter struct {
	held []byte
}

// Filter returns p without queries. An unfinished escape sequence at its end is
// held back for the next call.
func (f *QueryFilter) Filter(p []byte) []byte {
	if len(f.held) > 0 {
		p = append(f.held, p...)
	}
	whole := complete(p)
	f.held = bytes.Clone(p[whole:])
	out := make([]byte, 0, whole)
	for p = p[:whole]; ; {
		i := bytes.IndexByte(p, esc)
		if i < 0 {
			return append(out, p...)
		}
		n, _ := sequenceLen(p[i:])
		if out = append(out, p[:i]...); parseQuery(p[i:i+n]).kind == noQuery {
			out = append(out, p[i:i+n]...)
		}
		p = p[i+n:]
	}
}

// Flush returns what is held back, for when the output has ended.
func (f *QueryFilter) Flush() []byte {
	held := f.held
	f.held = nil
	return held
}
