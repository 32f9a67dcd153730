package logfile

import (
	"errors"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"syscall"
)

const (
	// headSize is how much of the start of a log outlives the cap.
	headSize = 64 << 10
	// minLimit keeps a tiny cap from making a file of every line.
	minLimit = 4 << 10
	// maxSegments matters only to a disk that keeps filling, since each gap ends a segment.
	maxSegments = 64
	// minExcessSegment is the least size of a segment beyond the cap, so that a tiny cap makes few of them.
	minExcessSegment = 256 << 10
	// tailSize is the most that Loss.Tail holds.
	tailSize = 2 << 10
)

// Loss is the output that the disk has refused since Append.
type Loss struct {
	Bytes int64
	Cause error // the latest refusal
	// Tail is the end of the output, if that was refused. A failing command says most there.
	Tail []byte
}

// Writer appends to a log. Writing never fails: what the disk refuses is
// dropped and counted, and shows as a gap once there is room to record one.
// A Writer is not safe for concurrent use, and a log has one at a time.
type Writer struct {
	path   string
	limit  int64
	layout layout

	file    *os.File // the newest segment; nil if it couldn't be created
	size    int64
	indexed int64 // bytes of the index that describe it

	index     *os.File // opened by the first turn
	indexSize int64
	turn      turn

	timesSize int64
	stamped   int64 // the time of the last stamp

	unread    int64 // see KeepFrom
	overLimit bool  // the last rotation kept more than the cap allows
	resting   bool  // see Rest

	gap  [2]int64 // by stream: dropped, and not yet recorded
	loss Loss
}

// Append opens the log at path for writing at its end, and creates it if need
// be. It keeps the log within limit bytes; 0 means no limit.
func Append(path string, limit int64) (*Writer, error) {
	l, err := readLayout(path)
	if err != nil {
		return nil, err
	}
	w := &Writer{path: path, layout: l, unread: NothingUnread}
	w.SetLimit(limit)
	if err := w.openNewest(); err != nil && !errors.Is(err, syscall.ENOSPC) && !errors.Is(err, syscall.EDQUOT) {
		return nil, err
	}
	if w.End() == 0 {
		return w, nil
	}
	w.resumeTimes()
	var x index
	if err := x.load(path); err != nil {
		w.Close()
		return nil, err
	}
	w.turn, w.indexSize = x.turns[len(x.turns)-1], x.file.read
	w.indexed = int64(len(x.turns)-1-x.at(l.base)) * recordSize
	// A keeper may have died between announcing a gap in the index and in the map.
	w.gap[w.turn.stream] = max(w.turn.offset-w.End(), 0)
	return w, nil
}

func (w *Writer) openNewest() (err error) {
	// Undo a rotation that a keeper's death cut short.
	if halfway := segmentPath(w.path, w.layout.base); exists(halfway) {
		_ = os.Rename(halfway, w.path)
	}
	// Not O_APPEND, which splice refuses.
	w.file, err = openFile(w.path, os.O_WRONLY|os.O_CREATE)
	if errors.Is(err, os.ErrNotExist) && w.makeFolder() {
		w.file, err = openFile(w.path, os.O_WRONLY|os.O_CREATE)
	}
	if err != nil {
		return err
	}
	w.size, err = w.file.Seek(0, io.SeekEnd)
	return err
}

// makeFolder reports whether the log's folder was missing, and has been made again.
// The folder above is left alone: whoever deletes that may not have finished.
func (w *Writer) makeFolder() bool { return os.Mkdir(filepath.Dir(w.path), 0o700) == nil }

// Relink lets go of files that have been moved away, so that output goes on at the log's path.
func (w *Writer) Relink() {
	if !exists(w.path) {
		closeFile(&w.file)
		closeFile(&w.index)
	}
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// SetLimit changes the cap, from the next write on.
func (w *Writer) SetLimit(limit int64) {
	if w.limit = max(limit, minLimit); limit <= 0 {
		w.limit = math.MaxInt64 / 2
	}
}

// End returns the offset after the last byte that readers can know of.
func (w *Writer) End() int64 { return w.layout.base + w.size }

// Reach returns what End will be once there is room to record what has been dropped.
func (w *Writer) Reach() int64 { return w.End() + w.gap[Stdout] + w.gap[Stderr] }

// PastLimit reports whether more has been written than the log can keep.
func (w *Writer) PastLimit() bool { return w.End() > w.limit }

// Limit returns the cap.
func (w *Writer) Limit() int64 { return w.limit }

// Loss returns what the disk has refused.
func (w *Writer) Loss() Loss { return w.loss }

// NothingUnread is the offset for KeepFrom that lets the cap rule alone.
const NothingUnread = math.MaxInt64

// KeepFrom keeps the output from offset on, even beyond the cap. The caller must bound how much that is.
func (w *Writer) KeepFrom(offset int64) { w.unread = offset }

// Rest closes the writer's files until they are next needed. While a file is open, deleting it frees no room.
func (w *Writer) Rest() {
	w.resting = w.resting || w.file != nil
	closeFile(&w.file)
	closeFile(&w.index)
}

// wake undoes Rest. It leaves the file closed if that has been deleted meanwhile.
func (w *Writer) wake() {
	if !w.resting {
		return
	}
	file, err := openFile(w.path, os.O_WRONLY)
	if err == nil {
		_, _ = file.Seek(w.size, io.SeekStart)
	}
	// After any other failure, such as a lack of descriptors, the file is still the newest segment.
	w.file, w.resting = file, !w.succeeded(ignoreMissing(err))
}

// succeeded reports whether err is nil, and otherwise keeps it as the cause of a loss.
func (w *Writer) succeeded(err error) bool {
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		w.loss.Cause = errno
	} else if err != nil {
		w.loss.Cause = err
	}
	return err == nil
}

// Write appends p, which came from stream s.
func (w *Writer) Write(s Stream, p []byte) {
	for len(p) > 0 {
		if w.room() <= 0 && !w.rotate() {
			break
		}
		room := w.room()
		if s != w.turn.stream && !w.addTurn(turn{w.End(), w.turn.positionAt(Stderr, w.End()), s}) {
			break
		}
		w.stamp()
		n, err := w.file.Write(p[:min(int64(len(p)), max(room, 1))])
		w.grew(n)
		if p = p[n:]; !w.succeeded(err) {
			break
		}
	}
	if len(p) > 0 {
		w.gap[s] += int64(len(p))
		w.loss.Bytes += int64(len(p))
		tail := slices.Concat(w.loss.Tail, p[max(0, len(p)-tailSize):])
		w.loss.Tail = tail[max(0, len(tail)-tailSize):]
	}
}

func (w *Writer) grew(n int) {
	if w.size += int64(n); n > 0 {
		w.loss.Tail = nil
	}
}

// Flush tries to record a gap at the end of the log, which would otherwise wait for more output.
func (w *Writer) Flush() {
	// A log that was deleted while it rested must not come back for the sake of its gap.
	if w.gap != [2]int64{} && (!w.resting || exists(w.path)) {
		w.rotate()
	}
}

// Close flushes and releases the writer's descriptors.
func (w *Writer) Close() {
	w.Flush()
	closeFile(&w.file)
	closeFile(&w.index)
}

func closeFile(file **os.File) {
	if *file != nil {
		_ = (*file).Close()
		*file = nil
	}
}

func (w *Writer) segmentSize() int64 { return w.limit / 4 }

// room returns how much may go into the newest segment before a rotation.
func (w *Writer) room() int64 {
	if w.wake(); w.file == nil || w.gap != [2]int64{} || deleted(w.file) {
		return 0
	}
	if w.overLimit {
		return max(w.segmentSize(), minExcessSegment) - w.size - w.indexed
	}
	return min(w.segmentSize(), w.limit-w.layout.weight()) - w.size - w.indexed
}

func (w *Writer) addTurn(t turn) bool {
	if w.index == nil {
		file, err := openFile(w.path+indexSuffix, os.O_WRONLY|os.O_CREATE)
		if !w.succeeded(err) {
			return false
		}
		w.index = file
		_ = file.Truncate(w.indexSize) // what lies beyond is a deleted log's
	}
	if _, err := w.index.WriteAt(t.append(nil), w.indexSize); !w.succeeded(err) {
		return false
	}
	w.turn = t
	w.indexSize += recordSize
	w.indexed += recordSize
	return true
}

// rotate begins a new segment, after the gap if there is one, and reports whether it could.
func (w *Writer) rotate() bool {
	if w.wake(); w.resting {
		return false
	}
	next := layout{base: w.Reach(), older: slices.Clone(w.layout.older)}
	keep := w.size > 0 && w.file != nil && !deleted(w.file)
	if keep {
		next.older = append(next.older, segment{w.layout.base, w.size, w.indexed})
	} else {
		w.makeFolder()
	}
	unwanted, overLimit := w.prune(&next)

	// All that needs space comes first, so that a full disk changes nothing.
	draft := w.path + draftSuffix
	if !w.succeeded(os.WriteFile(draft, next.encode(), 0o600)) || !w.indexGap(next.base) {
		_ = os.Remove(draft)
		return false
	}
	retired := segmentPath(w.path, w.layout.base)
	if !keep {
		_ = os.Remove(w.path)
	} else if !w.succeeded(os.Rename(w.path, retired)) {
		return false
	}
	if !w.succeeded(replace(draft, w.path+mapSuffix)) {
		_ = os.Rename(retired, w.path)
		return false
	}
	closeFile(&w.file)
	w.layout, w.size, w.indexed, w.gap, w.overLimit = next, 0, 0, [2]int64{}, overLimit
	var err error
	w.file, err = openFile(w.path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC)
	w.discard(unwanted)
	return w.succeeded(err)
}

// discard deletes segments that the layout no longer has, and cuts the very first down to the head.
func (w *Writer) discard(unwanted []segment) {
	for _, s := range unwanted {
		if s.start == 0 {
			_ = os.Truncate(segmentPath(w.path, 0), w.layout.older[0].size)
		} else {
			_ = os.Remove(segmentPath(w.path, s.start))
		}
	}
	if len(unwanted) > 0 && w.indexSize > 0 {
		w.compactIndex()
	}
}

// indexGap tells the index how a gap that ends at base divides between the streams.
func (w *Writer) indexGap(base int64) bool {
	other := 1 - w.turn.stream
	if w.gap[other] == 0 {
		return true
	}
	before := w.turn.positionAt(Stderr, base-w.gap[other])
	if other == Stderr {
		before += w.gap[other]
	}
	if !w.addTurn(turn{base, before, w.turn.stream}) {
		return false
	}
	// Should the rotation fail after all, the next must not count these again.
	w.gap[w.turn.stream], w.gap[other] = w.gap[Stdout]+w.gap[Stderr], 0
	return true
}

// prune makes room in l for a new segment. It returns the segments to delete,
// among them the very first if that must be cut down to the head.
// It stops short, with the log over its limit, at output that KeepFrom keeps.
func (w *Writer) prune(l *layout) (unwanted []segment, overLimit bool) {
	head := min(headSize, w.segmentSize()/2)
	for len(l.older) > maxSegments || l.weight()+w.segmentSize() > w.limit+head {
		i := 0
		if first := l.older[0]; first.start == 0 && first.size+first.indexed <= head {
			i = 1
		}
		oldest := l.older[i]
		if oldest.end() > w.unread {
			return unwanted, true
		}
		if unwanted = append(unwanted, oldest); oldest.start > 0 {
			l.older = slices.Delete(l.older, i, i+1)
			continue
		}
		// The head's share of the index is a guess, which only the cap depends on.
		kept := min(oldest.size, max(1, int64(float64(head)*float64(oldest.size)/float64(oldest.size+oldest.indexed))))
		l.older[0] = segment{0, kept, head - kept}
	}
	return unwanted, false
}

// compactIndex drops the turns that describe no retained byte.
func (w *Writer) compactIndex() {
	var x index
	if x.load(w.path) != nil {
		return
	}
	var data []byte
	for i, t := range x.turns {
		if i > 0 && w.layout.retains(t.offset, x.limit(i)) {
			data = t.append(data)
		}
	}
	closeFile(&w.index)
	if w.rewrite(indexSuffix, data) {
		w.indexSize = int64(len(data))
	}
}

// rewrite replaces one of the log's files in one step, and reports whether it could.
func (w *Writer) rewrite(suffix string, data []byte) bool {
	draft := w.path + draftSuffix
	if os.WriteFile(draft, data, 0o600) != nil || replace(draft, w.path+suffix) != nil {
		_ = os.Remove(draft)
		return false
	}
	return true
}
