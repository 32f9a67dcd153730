// Package digest turns a process's raw output into text for a model or a
// person: cleaned, masked, filtered and held to a budget.
//
// Every position is a cursor: an offset into the raw bytes of the whole output.
// Nothing here keeps state between calls, and memory never grows with the log.
package digest

import (
	"bytes"
	"sync"
)

// Source is a log from which rotation may have dropped ranges.
type Source interface {
	// Read fills p from the first retained byte at or after off, and returns
	// that byte's offset. It may return less than len(p); n is 0 at the end.
	Read(p []byte, off int64) (n int, at int64, err error)
}

// Log is a view of a Source up to End.
type Log struct {
	Source  Source
	Secrets *Secrets // values to mask; may be nil
	End     int64    // nothing at or past this offset is read
	Final   bool     // no more output will come, so nothing is held back
	Cols    int      // the width of the terminal that the output was written to; 0 for a pipe

	// Cursor, unless nil, translates an offset in Source into the cursor that a
	// reply prints, for a Source that is one stream of a larger log.
	Cursor func(offset int64) int64
	// IsStderr, unless nil, tells which stream the byte at an offset was written to.
	IsStderr func(offset int64) bool
}

func (l Log) printed(offset int64) int64 {
	if l.Cursor == nil {
		return offset
	}
	return l.Cursor(offset)
}

// blockSize is how much is read at once, and so the longest line that is seen
// whole. It is small enough to stay in the processor's cache between passes.
const blockSize = 128 << 10

type buffer [blockSize + 2*secretMargin]byte

var buffers = sync.Pool{New: func() any { return new(buffer) }}

// chunk is a run of masked bytes with no gap in it.
type chunk struct {
	data    []byte
	at      int64
	last    bool // a gap or the log's end follows
	live    bool // the end follows, and more output may come
	pending int  // bytes at the live end that may be the start of a secret
}

// read returns up to size retained bytes from off on, in buf. It reads a margin
// on both sides, since a cursor may point into the middle of a secret.
func (l Log) read(buf []byte, off int64, size int) (chunk, error) {
	c, mask, err := l.readUnmasked(buf, off, size)
	if err == nil {
		mask()
	}
	return c, err
}

// readUnmasked is read for a caller that calls mask before any byte leaves it.
func (l Log) readUnmasked(buf []byte, off int64, size int) (c chunk, mask func(), err error) {
	margin := 0
	if l.Secrets != nil {
		margin = secretMargin
	}
	base := max(off-int64(margin), 0) // the offset of buf[0]
	n, cutBefore, cutAfter := 0, false, false
	for {
		pos := base + int64(n)
		want := min(off+int64(size+margin), l.End) - pos
		if want <= 0 {
			break
		}
		got, at, err := l.Source.Read(buf[n:n+int(want)], pos)
		if err != nil {
			return chunk{}, nil, err
		}
		if got == 0 || at >= l.End {
			at, got = l.End, 0
		}
		got = int(min(int64(got), l.End-at))
		if at > pos {
			if cutAfter = pos > off; cutAfter {
				break
			}
			copy(buf, buf[n:n+got])
			base, off, n, cutBefore = at, max(off, at), 0, true
		}
		n += got
	}
	lo := min(int(off-base), n)
	hi := min(lo+size, n)
	c = chunk{data: buf[lo:hi], at: off}
	atEnd := base+int64(n) >= l.End
	c.last = hi == n && (cutAfter || atEnd)
	c.live = c.last && atEnd && !l.Final
	if atEnd && !l.Final {
		c.pending = min(max(l.Secrets.begun(buf[:n])-(n-hi), 0), hi-lo)
	}
	return c, func() { l.Secrets.maskRange(buf[:n], cutBefore, cutAfter) }, nil
}

// Bytes returns up to limit undigested bytes, starting at the first retained
// one at or after from, and that byte's offset. Secrets are masked at equal
// length; what may be the start of one is held back unless the log is final.
func (l Log) Bytes(from int64, limit int) (data []byte, at int64, err error) {
	buf := buffers.Get().(*buffer)
	defer buffers.Put(buf)
	at = l.clamp(from)
	for len(data) < limit {
		off := at + int64(len(data))
		c, err := l.read(buf[:], off, min(limit-len(data), blockSize))
		if err != nil {
			return nil, from, err
		}
		if len(data) == 0 {
			at = c.at
		} else if c.at > off {
			break
		}
		data = append(data, c.data[:len(c.data)-c.pending]...)
		if c.last || c.pending > 0 {
			break
		}
	}
	return data, at, nil
}

func (l Log) clamp(off int64) int64 { return max(min(off, l.End), 0) }

// Tail returns the cursor at which the last lines lines start; an unterminated
// last line counts as one. It goes no further back than a gap in the log.
func (l Log) Tail(lines int) (int64, error) { return l.lineStart(lines, 0) }

// lineStart is Tail, looking no further back than floor.
func (l Log) lineStart(lines int, floor int64) (int64, error) {
	if lines <= 0 {
		return l.End, nil
	}
	buf := buffers.Get().(*buffer)
	defer buffers.Put(buf)
	// The last byte is left out: a newline there starts no line.
	hi := l.End - 1
	for step := int64(4 << 10); hi > floor; step = min(2*step, blockSize) {
		lo := max(hi-step, floor)
		raw := Log{Source: l.Source, End: hi, Final: true}
		c, err := raw.read(buf[:], lo, int(hi-lo))
		for err == nil && c.at+int64(len(c.data)) < hi {
			c, err = raw.read(buf[:], c.at+int64(len(c.data)), int(hi-lo))
		}
		if err != nil {
			return 0, err
		}
		for i := len(c.data); ; {
			if i = bytes.LastIndexByte(c.data[:i], '\n'); i < 0 {
				break
			}
			if lines--; lines == 0 {
				return c.at + int64(i) + 1, nil
			}
		}
		if c.at > lo {
			return c.at, nil
		}
		hi = lo
	}
	return floor, nil
}

// LastLine returns the cleaned, unterminated last line, which is where a prompt
// stands. It is empty if the log ends in a newline.
func (l Log) LastLine() (string, error) {
	from, err := l.lineStart(1, max(l.End-8<<10, 0))
	if err != nil {
		return "", err
	}
	var text string
	l.Final = false
	_, _, err = l.Scan(from, Query{Partial: true}, func(line Line) bool {
		if line.Partial {
			text = line.Text
		}
		return true
	})
	return text, err
}

// LastWords returns the last line from the cursor on, cleaned and cut to limit bytes.
// It is empty if there is none, or the log can't be read.
func (l Log) LastWords(from int64, limit int) (text string) {
	if start, err := l.Tail(1); err == nil {
		_, _, _ = l.Scan(max(start, from), Query{}, func(line Line) bool {
			text = Clip(line.Text, limit)
			return false
		})
	}
	return text
}
