package logfile

import (
	"math"
	"os"
	"slices"
	"sort"
	"time"
)

const (
	// resolution is how long output may follow a stamp without one of its own, in microseconds.
	resolution = 1000
	// The times take a thirty-second of a log's cap, within these sizes. Beyond that, the older ones are thinned out.
	minTimesSize = 16 * recordSize
	maxTimesSize = 1 << 20
)

// stamp is a record of the times: the bytes from offset on were written at time, in
// microseconds since 1970. It is written before those bytes. Times follow the
// system's clock, and so can go back.
type stamp struct{ offset, time int64 }

// timeline holds a log's stamps, by rising offset.
type timeline struct {
	stamps  []stamp
	file    records
	covered int64 // no byte before this offset gets another stamp
}

// load adds the stamps written since the last call, and skips the damaged ones.
func (l *timeline) load(path string) {
	data, afresh, _ := l.file.next(path + timesSuffix) // times that can't be read are unknown
	if afresh {
		l.stamps = nil
	}
	for first, second := range eachRecord(data) {
		s := stamp{int64(first), int64(second)}
		if s.offset < 0 || s.time <= 0 {
			continue
		}
		// A stamp overrules those whose bytes never came: the disk refused them, or the log began again.
		for len(l.stamps) > 0 && l.stamps[len(l.stamps)-1].offset >= s.offset {
			l.stamps = l.stamps[:len(l.stamps)-1]
		}
		l.stamps = append(l.stamps, s)
	}
}

// TimeAt returns when the byte at off was written. It returns the zero time for a
// byte that isn't written yet, or that a keeper wrote which kept no times.
// It makes no system call for an offset below the end that an earlier call saw.
func (r *Reader) TimeAt(off int64) time.Time {
	r.mu.Lock()
	defer r.mu.Unlock()
	if off >= r.times.covered {
		r.syncTimes()
	}
	stamps := r.times.stamps
	i := sort.Search(len(stamps), func(i int) bool { return stamps[i].offset > off })
	if i == 0 || off >= r.times.covered {
		return time.Time{}
	}
	return time.UnixMicro(stamps[i-1].time)
}

// OffsetSince returns the offset of the first byte written at or after t, or the log's
// end. If output without times may be that new, it returns 0 and false.
func (r *Reader) OffsetSince(t time.Time) (off int64, known bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.syncTimes()
	off = r.times.covered
	for _, s := range slices.Backward(r.times.stamps) {
		if s.time+resolution <= t.UnixMicro() {
			return off, true
		}
		off = min(off, s.offset)
	}
	return 0, off == 0
}

func (r *Reader) syncTimes() {
	r.times.covered = r.end() // first, so that the stamps are at least as new
	r.times.load(r.path)
}

// resumeTimes has the writer go on after the stamps of an earlier one.
func (w *Writer) resumeTimes() {
	if info, err := os.Lstat(w.path + timesSuffix); err == nil {
		w.timesSize = info.Size() - info.Size()%recordSize
	}
}

func (w *Writer) stampDue() bool {
	passed := time.Now().UnixMicro() - w.stamped
	return passed >= resolution || passed < 0
}

// stamp gives the next byte its time, if the last stamp won't do. It opens the file each
// time, a thousand times a second at most, so that a silent run costs no descriptor.
func (w *Writer) stamp() {
	if !w.stampDue() {
		return
	}
	if most := min(max(w.limit/32, minTimesSize), maxTimesSize); w.timesSize >= most && !w.thinTimes(int(most/recordSize)/2) {
		return
	}
	flags := os.O_WRONLY | os.O_CREATE
	if w.timesSize == 0 {
		flags |= os.O_TRUNC // what is there is a deleted log's
	}
	file, err := openFile(w.path+timesSuffix, flags)
	if err != nil {
		return
	}
	defer file.Close()
	now := time.Now().UnixMicro()
	if _, err := file.WriteAt(appendRecord(nil, uint64(w.End()), uint64(now)), w.timesSize); err == nil {
		w.timesSize, w.stamped = w.timesSize+recordSize, now
	}
}

// thinTimes cuts the stamps down to count, and reports whether it could.
func (w *Writer) thinTimes(count int) bool {
	var l timeline
	l.load(w.path)
	var retained []stamp
	for i, s := range l.stamps {
		end := int64(math.MaxInt64)
		if i+1 < len(l.stamps) {
			end = l.stamps[i+1].offset
		}
		if w.layout.retains(s.offset, end) {
			retained = append(retained, s)
		}
	}
	var data []byte
	for _, s := range thin(retained, count) {
		data = appendRecord(data, uint64(s.offset), uint64(s.time))
	}
	if !w.rewrite(timesSuffix, data) {
		return false
	}
	w.timesSize = int64(len(data))
	return true
}

// thin returns count of the stamps at most. The newest half of them are as they were. Of the
// others it drops those that follow another most closely, which makes the least difference.
func thin(stamps []stamp, count int) []stamp {
	if len(stamps) <= count {
		return stamps
	}
	older, newest := stamps[:len(stamps)-count/2], stamps[len(stamps)-count/2:]
	for apart := 2.0 * resolution; ; apart *= 2 {
		kept := []stamp{older[0]}
		for _, s := range older[1:] {
			if math.Abs(float64(s.time-kept[len(kept)-1].time)) >= apart {
				kept = append(kept, s)
			}
		}
		if len(kept)+len(newest) <= count {
			return append(kept, newest...)
		}
	}
}
