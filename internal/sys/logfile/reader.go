package logfile

import (
	"errors"
	"io"
	"os"
	"sync"
)

// Source is a whole log, or one stream of it in offsets of its own.
type Source interface {
	// End returns the offset after the last byte written so far.
	End() int64
	// Read fills p from the first retained byte at or after off, and returns
	// that byte's offset: at > off means that the bytes between are gone. The n
	// bytes are contiguous, so a read stops short at a gap. n is 0 only at the
	// end, where at > off still tells of a gap.
	Read(p []byte, off int64) (n int, at int64, err error)
}

// Reader reads a log while it is written and rotated. It is safe for
// concurrent use, and holds at most one descriptor.
type Reader struct {
	path string

	mu     sync.Mutex
	layout layout
	newest *os.File // begins at layout.base; nil if there is none
	// reached is the furthest end that has been seen.
	reached int64
	index   index
	times   timeline
	closed  bool
}

// Open returns a reader for the log at path, which need not exist.
func Open(path string) *Reader { return &Reader{path: path} }

// Close releases the reader's descriptor.
func (r *Reader) Close() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.closed = true
	r.dropNewest()
	return nil
}

// End implements Source.
func (r *Reader) End() int64 {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.end()
}

// Read implements Source. A deleted file is a gap, not an error.
func (r *Reader) Read(p []byte, off int64) (n int, at int64, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.read(p, max(off, 0))
}

func (r *Reader) end() int64 {
	_ = r.refresh() // on failure, what was known still stands
	if r.newest != nil {
		if size, err := r.newest.Seek(0, io.SeekEnd); err == nil {
			r.reached = max(r.reached, r.layout.base+size)
			return r.pastEmptied(r.layout.base + size)
		}
	}
	return r.layout.base
}

func (r *Reader) read(p []byte, off int64) (n int, at int64, err error) {
	if len(p) == 0 {
		return 0, off, nil
	}
	for at = off; n < len(p); {
		next := at + int64(n)
		got, from, err := r.readPiece(p[n:], next)
		if n == 0 {
			at = from
		} else if from != next {
			break
		}
		if n += got; got == 0 || err != nil {
			return n, at, err
		}
	}
	return n, at, nil
}

// readPiece reads from the one file that has the first retained byte at or after off.
func (r *Reader) readPiece(p []byte, off int64) (n int, at int64, err error) {
	if r.newest != nil && off >= r.layout.base {
		if n, err := readAt(r.newest, p, off-r.layout.base); n > 0 || err != nil {
			return n, off, err
		}
	}
	if err := r.refresh(); err != nil {
		return 0, off, err
	}
	for _, s := range r.layout.older {
		if at = max(off, s.start); at >= s.end() {
			continue
		}
		file, err := openFile(segmentPath(r.path, s.start), os.O_RDONLY)
		if err == nil {
			n, err = readAt(file, p[:min(int64(len(p)), s.end()-at)], at-s.start)
			_ = file.Close()
		}
		if err = ignoreMissing(err); n > 0 || err != nil {
			return n, at, err
		}
	}
	if at = max(off, r.layout.base); r.newest != nil {
		if n, err = readAt(r.newest, p, at-r.layout.base); n == 0 {
			at = r.pastEmptied(at)
		}
	}
	return n, at, err
}

// pastEmptied moves an offset at which the newest file ends past what [Remove] has taken from it, which so is a gap.
func (r *Reader) pastEmptied(off int64) int64 {
	if off < r.reached && deleted(r.newest) {
		return r.reached
	}
	return off
}

// refresh catches up with rotations. A file that was opened between two
// readings of the map with the same base is the segment that begins there.
func (r *Reader) refresh() error {
	if r.closed {
		return os.ErrClosed
	}
	for {
		if r.newest == nil {
			file, err := openFile(r.path, os.O_RDONLY)
			if errors.Is(err, os.ErrNotExist) {
				// A rotation renames the file before it replaces the map.
				file, err = openFile(segmentPath(r.path, r.layout.base), os.O_RDONLY)
			}
			if ignoreMissing(err) != nil {
				return err
			}
			r.newest = file
		}
		now, err := readLayout(r.path)
		if err != nil {
			r.dropNewest()
			return err
		}
		if now.base <= r.layout.base { // lower only if the map was deleted
			if now.base == r.layout.base {
				r.layout = now // a Shrink may have changed the older segments alone
			}
			return nil
		}
		r.layout = now
		r.dropNewest()
	}
}

func (r *Reader) dropNewest() {
	if r.newest != nil {
		_ = r.newest.Close()
		r.newest = nil
	}
}

func readAt(file *os.File, p []byte, off int64) (int, error) {
	n, err := file.ReadAt(p, off)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return n, err
}
