package digest

import (
	"bytes"
	"unicode/utf8"

	"github.com/tend/tend/internal/text/match"
)

const esc = 0x1b

// block is a run of whole lines, or one line without its end.
type block struct {
	data    []byte
	at      int64
	lost    int64 // bytes that rotation dropped just before data
	partial bool  // data is the last line, and more of it may come
	pending int   // bytes at the end of a partial line that may start a secret
}

func (b block) end() int64 { return b.at + int64(len(b.data)) }

// settled returns the part of b that later output can't give another meaning:
// it ends in no half of a character, an escape sequence or a secret.
func (b block) settled() []byte {
	if !b.partial {
		return b.data
	}
	return b.data[:boundary(b.data[:len(b.data)-b.pending])]
}

// peeked is settled for a reader who will not come back for the rest. The last few
// bytes stay although they may start a secret: they give nothing away, and without
// them a wait for a prompt could hang.
func (b block) peeked() []byte {
	if b.pending < minFragment {
		b.pending = 0
	}
	return b.settled()
}

// blocks passes the log to fn, from the cursor on, until fn returns false. A
// line longer than blockSize comes in pieces, cut so as to spare a match of
// q. Where blocks end depends on the bytes alone, never on how they were written
// or read. A block in which q can select nothing may come empty, at its end.
func (l Log) blocks(from int64, q Query, fn func(block) bool) error {
	buf := buffers.Get().(*buffer)
	defer buffers.Put(buf)
	for off := from; off < l.End; {
		c, mask, err := l.readUnmasked(buf[:], off, blockSize)
		if err != nil {
			return err
		}
		b := block{data: c.data, at: c.at, lost: c.at - off}
		lines := lineStart(c.data, 0, len(c.data))
		// Masking takes as long as searching, so what nobody will see is spared it.
		if l.Secrets != nil && lines > 0 && !c.last && b.lost == 0 && barren(c.data[:lines], q.words()) {
			if off += int64(lines); !fn(block{at: off}) {
				return nil
			}
			continue
		}
		mask()
		switch {
		case c.live:
			if b.data = c.data[:lines]; (lines > 0 || b.lost > 0) && !fn(b) {
				return nil
			}
			if rest := c.data[lines:]; len(rest) > 0 {
				fn(block{data: rest, at: b.end(), partial: true, pending: min(c.pending, len(rest))})
			}
			return nil
		case c.last:
		case lines > 0:
			b.data = c.data[:lines]
		default:
			b.data = c.data[:pieceEnd(c.data, q.Pattern)]
		}
		if !fn(b) {
			return nil
		}
		off = b.end()
	}
	return nil
}

// barren reports whether no line of data can hold one of words, masked or not.
func barren(data []byte, words *match.Set) bool {
	return words != nil && !words.Uses(maskByte) && candidates(data, words, func(int, int) bool { return false })
}

// pieceEnd picks where to cut a line that fills a whole block.
func pieceEnd(line []byte, keep *match.Pattern) int {
	const reach = 2 * secretMargin
	cut := len(line) - reach
	near := line[cut-reach : cut]
	if i := bytes.LastIndexByte(near, '\r'); i >= 0 {
		return cut - reach + i
	}
	if i := bytes.LastIndexByte(near, ' '); i >= 0 {
		cut -= reach - i - 1
	}
	for lo := cut - reach; keep != nil && lo < cut && keep.Match(line[lo:]); {
		start, end := keep.Find(line[lo:])
		if lo+start < cut && lo+end > cut {
			cut = lo + start
		}
		lo += max(end, 1)
	}
	if n := boundary(line[:cut]); n > 0 {
		return n
	}
	return cut
}

// boundary returns len(b), less any unfinished escape sequence or character at
// its end.
func boundary(b []byte) int {
	for i := 0; ; {
		j := bytes.IndexByte(b[i:], esc)
		if j < 0 {
			break
		}
		n, done := escapeLen(b[i+j:])
		if !done {
			return i + j
		}
		i += j + n
	}
	for i := len(b) - 1; i >= max(len(b)-utf8.UTFMax, 0); i-- {
		if utf8.RuneStart(b[i]) {
			if !utf8.FullRune(b[i:]) {
				return i
			}
			break
		}
	}
	return len(b)
}

// escapeLen measures the escape sequence that b starts with; done is false if b
// ends first. No sequence takes in a newline, so a stray ESC in binary output
// can hide the rest of one line at most.
func escapeLen(b []byte) (n int, done bool) {
	if len(b) < 2 {
		return len(b), false
	}
	n, lastParam := 1, byte('/')
	switch b[1] {
	case ']', 'P', '_', '^', 'X':
		for n = 2; n < len(b); n++ {
			switch {
			case b[n] == '\a':
				return n + 1, true
			case b[n] == '\n':
				return n, true
			case b[n] != esc || n+1 == len(b):
			case b[n+1] == '\\':
				return n + 2, true
			default:
				return n, true
			}
		}
		return n, false
	case '[':
		n, lastParam = 2, '?'
	}
	for n < len(b) && b[n] >= ' ' && b[n] <= lastParam {
		n++
	}
	if n == len(b) {
		return n, false
	}
	if b[n] > lastParam && b[n] <= '~' {
		n++
	}
	return n, true
}

// styleLen returns the length of the run of colour codes that b starts with.
func styleLen(b []byte) (n int) {
	for n+2 < len(b) && b[n] == esc && b[n+1] == '[' {
		i := n + 2
		for i < len(b) && b[i]-'0' <= ';'-'0' {
			i++
		}
		if i == len(b) || b[i] != 'm' {
			break
		}
		n = i + 1
	}
	return n
}

// lineEnd returns the position after the line that holds b[i].
func lineEnd(b []byte, i int) int {
	if n := bytes.IndexByte(b[i:], '\n'); n >= 0 {
		return i + n + 1
	}
	return len(b)
}
