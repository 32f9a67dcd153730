package digest

import (
	"bytes"
	"encoding/binary"
	"math/bits"

	"github.com/tend/tend/internal/text/rank"
)

// Summarize consumes the output from the cursor to the end, and returns its
// digest. What fits the budget once it is cleaned comes back whole. Otherwise
// the digest keeps the blocks that most likely say what went wrong, and the end,
// and says at each gap what is missing and how to read it.
func (l Log) Summarize(from int64, o Options) (Result, error) {
	from = l.clamp(from)
	c, r, err := l.collect(from, o)
	if err != nil {
		return Result{}, err
	}

	// The marked line may take half of the budget, and more if nothing else needs it.
	last := r.unfinished(max(o.budget()/2, o.budget()-c.size-1))
	room := o.budget()
	if last != "" {
		room -= len(last) + 1
	}
	text, whole := c.digest(room)
	if last != "" && text != "" && text[len(text)-1] != '\n' {
		text += "\n"
	}
	return Result{
		Text:  text + last,
		Next:  r.next,
		Whole: whole && c.lost == 0 && (o.Filter == nil || r.passed == r.next-from),
		Lines: int(c.total.lines),
		Lost:  c.lost,
	}, nil
}

// collect reads the output from the cursor on, and holds what a digest could show of it.
func (l Log) collect(from int64, o Options) (*collector, *reader, error) {
	c := &collector{Options: o, printed: l.printed, from: from, limit: pruneSlack}
	r := newReader(l, from, o, c)
	owed := 0
	err := l.blocks(from, o.query(), func(b block) bool {
		if c.pruned && o.Filter == nil && l.End-b.end() > blockSize {
			owed = skim(r, c, b, owed)
			return true
		}
		return r.read(b)
	})
	r.flush()
	return c, r, err
}

// skim takes in a block from the middle of a long log, where only errors and
// their context can reach the digest; other lines are merely counted. Context
// that runs past the block is owed to the next call, in lines.
func skim(r *reader, c *collector, b block, owed int) int {
	r.lose(b)
	r.flush()
	c.skimming = true
	defer func() { c.skimming = false }()

	done, failures := 0, int64(0)
	// show draws lines after b.data[at], and the context before it.
	show := func(at, lines int) {
		lo := at
		for n := 0; n < contextBefore && lo > done; n++ {
			floor := max(done, at-contextBytes)
			i := bytes.LastIndexByte(b.data[floor:max(lo-1, floor)], '\n')
			if i < 0 && floor > done {
				break
			}
			lo = floor + i + 1
		}
		if lo > done {
			r.flush()
			c.skip(tally{int64(bytes.Count(b.data[done:lo], []byte("\n"))), int64(lo - done), failures})
			done, failures = lo, 0
		}
		hi := at
		for owed = lines; owed > 0 && hi < len(b.data); owed-- {
			if hi = lineEnd(b.data, hi); hi-at > contextBytes {
				owed = 1
			}
		}
		if hi > done {
			r.canvas.write(b.data[done:hi], b.at+int64(done))
			done = hi
		}
	}
	// showException draws the line after the frames that begin at b.data[at].
	showException := func(at int) {
		for at < len(b.data) && b.data[at] == ' ' {
			at = lineEnd(b.data, at)
		}
		show(at, 1+contextAfter)
	}
	if show(0, owed); c.tracing {
		showException(0)
	}
	// A flood of one error is common, and comparing is quicker than searching and judging.
	var refused []byte
	candidatesBut(b.data, rank.Alarms(), rank.NamesCaller, func(lo, hi int) (int, bool) {
		if !sameButDigits(b.data[lo:hi], refused) {
			line := r.cleaner.line(b.data[lo:hi])
			s, _ := rank.Judge(line)
			if s != rank.Ordinary && c.wants(s, line) {
				traceback := rank.OpensTraceback(line)
				if show(lo, 1+contextAfter); traceback {
					showException(lineEnd(b.data, lo))
				}
				return hi, true
			}
			if s != rank.Failure {
				return hi, true
			}
			refused = b.data[lo:hi]
		}
		for n := len(refused); lo+n <= len(b.data) && sameButDigits(b.data[lo:lo+n], refused); lo += n {
			if lo >= done {
				failures++
			}
		}
		return lo, true
	})
	show(len(b.data), owed) // the next block may open with an error
	r.flush()
	r.next = b.end()
	return owed
}

func sameButDigits(a, b []byte) bool {
	if len(a) != len(b) {
		return false
	}
	i := 0
	for ; i+8 <= len(a); i += 8 {
		for differ := binary.LittleEndian.Uint64(a[i:]) ^ binary.LittleEndian.Uint64(b[i:]); differ != 0; {
			j := bits.TrailingZeros64(differ) / 8
			if !isDigit(a[i+j]) || !isDigit(b[i+j]) {
				return false
			}
			differ &^= 0xff << (8 * j)
		}
	}
	for ; i < len(a); i++ {
		if a[i] != b[i] && (!isDigit(a[i]) || !isDigit(b[i])) {
			return false
		}
	}
	return true
}

func isDigit(c byte) bool { return c-'0' < 10 }
