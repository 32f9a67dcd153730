package logfile

import (
	"math"
	"sort"
)

// Stream is one of a process's two outputs.
type Stream int

// The streams. All of a log that isn't split counts as Stdout.
const (
	Stdout Stream = iota
	Stderr
)

// turn is a record of the stderr index: from here on, one stream speaks. It is
// written before the bytes that it describes. Since it carries its own count,
// the turns within a gap can be dropped.
type turn struct {
	offset int64
	stderr int64 // how many of the bytes before offset came from stderr
	stream Stream
}

// position returns the turn's offset within one stream.
func (t turn) position(s Stream) int64 {
	if s == Stderr {
		return t.stderr
	}
	return t.offset - t.stderr
}

// positionAt is position for a log offset within the turn.
func (t turn) positionAt(s Stream, offset int64) int64 {
	if t.stream != s {
		return t.position(s)
	}
	return t.position(s) + offset - t.offset
}

func (t turn) append(data []byte) []byte {
	return appendRecord(data, uint64(t.offset), uint64(t.stderr)<<1|uint64(t.stream))
}

// index holds the turns in order, after the implied first one: stdout, from 0.
type index struct {
	turns []turn
	file  records
}

// load adds the turns written since the last call. It skips those that are out of order, which only damage can cause.
func (x *index) load(path string) error {
	data, afresh, err := x.file.next(path + indexSuffix)
	if afresh {
		x.turns = []turn{{}}
	}
	for offset, second := range eachRecord(data) {
		t := turn{int64(offset), int64(second >> 1), Stream(second & 1)}
		last := x.turns[len(x.turns)-1]
		if t.offset >= last.offset && t.stderr >= last.stderr && t.position(Stdout) >= last.position(Stdout) {
			x.turns = append(x.turns, t)
		}
	}
	return err
}

// at returns the number of the turn that holds a log offset.
func (x *index) at(offset int64) int {
	return sort.Search(len(x.turns), func(i int) bool { return x.turns[i].offset > offset }) - 1
}

// limit returns the log offset at which turn i ends.
func (x *index) limit(i int) int64 {
	if i+1 < len(x.turns) {
		return x.turns[i+1].offset
	}
	return math.MaxInt64
}

// position returns how many bytes of s lie before a log offset.
func (x *index) position(s Stream, offset int64) int64 {
	i := x.at(offset)
	position := x.turns[i].positionAt(s, offset)
	if i+1 < len(x.turns) { // a turn that runs into a gap stands for both streams
		position = min(position, x.turns[i+1].position(s))
	}
	return position
}

// find returns the log offset of the first byte of s at or after a position in s.
func (x *index) find(s Stream, position int64) int64 {
	i := sort.Search(len(x.turns), func(i int) bool { return x.turns[i].position(s) > position }) - 1
	if t := x.turns[i]; t.stream == s {
		return min(t.offset+position-t.position(s), x.limit(i))
	}
	return x.limit(i)
}

// Only returns one stream of a split log. It is valid until the reader is closed.
func (r *Reader) Only(s Stream) Source { return view{r, s} }

// ToWhole returns the offset in the whole log of a stream's byte at off, or
// the log's end if the stream has no such byte yet.
func (r *Reader) ToWhole(s Stream, off int64) int64 {
	r.mu.Lock()
	defer r.mu.Unlock()
	end, _ := r.sync()
	return min(r.index.find(s, max(off, 0)), end)
}

// ToStream returns how many of a stream's bytes lie before an offset in the
// whole log. Within a gap, where the order is gone too, it is an estimate.
func (r *Reader) ToStream(s Stream, whole int64) int64 {
	r.mu.Lock()
	defer r.mu.Unlock()
	end, _ := r.sync()
	return r.index.position(s, min(max(whole, 0), end))
}

type view struct {
	*Reader
	stream Stream
}

// sync returns the log's end, with an index that covers all before it.
func (r *Reader) sync() (int64, error) {
	end := r.end()
	return end, r.index.load(r.path)
}

func (v view) End() int64 { return v.ToStream(v.stream, math.MaxInt64) }

func (v view) Read(p []byte, off int64) (n int, at int64, err error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	end, err := v.sync()
	at = max(off, 0)
	if err != nil || len(p) == 0 {
		return 0, at, err
	}
	x := &v.index
	for next := x.find(v.stream, at); n < len(p) && next < end; {
		// Both streams land in p, and the other one is then squeezed out.
		chunk := p[n:min(int64(len(p)), int64(n)+end-next)]
		got, from, err := v.read(chunk, next)
		if err != nil {
			return n, at, err
		}
		if got == 0 || from >= end {
			break
		}
		stop := min(from+int64(got), end)
		for i := x.at(from); i < len(x.turns) && x.turns[i].offset < stop; i++ {
			t := x.turns[i]
			if t.stream != v.stream {
				continue
			}
			first, last := max(t.offset, from), min(x.limit(i), stop)
			if position := t.positionAt(v.stream, first); n == 0 {
				at = max(at, position)
			} else if position != at+int64(n) {
				return n, at, nil
			}
			n += copy(p[n:], chunk[first-from:last-from])
		}
		if next = stop; x.turns[x.at(next)].stream != v.stream {
			next = x.limit(x.at(next))
		}
	}
	if n == 0 {
		at = max(at, x.position(v.stream, end))
	}
	return n, at, nil
}
