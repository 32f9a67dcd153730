// Package logfile keeps a process's output in capped files, addressed by
// offsets that stay valid across rotation and restarts.
//
// A log is named by the path of its newest segment, which for most logs holds
// all of the output. The other files appear when they are needed:
//
//	PATH.N      an older segment, which begins at offset N
//	PATH.map    where the newest segment begins, and the older ones
//	PATH.err    which ranges came from stderr
//	PATH.times  when each range was written
//
// A file never changes its place in the output, so readers need no lock.
package logfile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"
)

const (
	mapSuffix   = ".map"
	indexSuffix = ".err"
	timesSuffix = ".times"
	draftSuffix = ".new"
)

// segment is an older part of a log.
type segment struct {
	start, size int64
	indexed     int64 // bytes of the stderr index that describe it
}

func (s segment) end() int64 { return s.start + s.size }

// layout is the content of PATH.map. A log with none has the zero layout.
type layout struct {
	base  int64 // where the newest segment begins
	older []segment
}

func segmentPath(path string, start int64) string {
	return path + "." + strconv.FormatInt(start, 10)
}

func readLayout(path string) (layout, error) {
	file, err := openReplaceable(path + mapSuffix)
	if err != nil {
		return layout{}, ignoreMissing(err)
	}
	defer file.Close()
	text, err := io.ReadAll(file)
	return parseLayout(string(text)), err
}

// parseLayout keeps what is in order of a map that a power cut has damaged.
func parseLayout(text string) layout {
	const maxOffset = 1 << 60
	var l layout
	first, rest, _ := strings.Cut(text, "\n")
	if base, err := strconv.ParseInt(first, 10, 64); err == nil && base > 0 && base < maxOffset {
		l.base = base
	}
	var end int64
	for line := range strings.Lines(rest) {
		var s segment
		_, err := fmt.Sscan(line, &s.start, &s.size, &s.indexed)
		if err != nil || s.start < end || s.size <= 0 || s.size > l.base-s.start || s.indexed < 0 || s.indexed > maxOffset {
			break
		}
		l.older, end = append(l.older, s), s.end()
	}
	return l
}

func (l layout) encode() []byte {
	text := fmt.Appendf(nil, "%d\n", l.base)
	for _, s := range l.older {
		text = fmt.Appendf(text, "%d %d %d\n", s.start, s.size, s.indexed)
	}
	return text
}

// weight is the disk space that the older segments take.
func (l layout) weight() int64 {
	var total int64
	for _, s := range l.older {
		total += s.size + s.indexed
	}
	return total
}

// retains reports whether any byte from start up to end is in a segment.
func (l layout) retains(start, end int64) bool {
	return end > l.base || slices.ContainsFunc(l.older, func(s segment) bool { return start < s.end() && end > s.start })
}

// Size returns the disk space that a log takes, in bytes. A missing log takes none.
func Size(path string) int64 {
	l, _ := readLayout(path)
	var total int64
	for _, s := range l.older {
		total += s.size
	}
	for _, name := range []string{path, path + indexSuffix, path + timesSuffix} {
		if info, err := os.Stat(name); err == nil {
			total += info.Size()
		}
	}
	return total
}

// Dropped returns how many bytes of a log's output are gone, to its cap or to a full
// disk. What a disk refused counts from the moment that there was room to record it.
func Dropped(path string) int64 {
	l, _ := readLayout(path)
	dropped := l.base
	for _, s := range l.older {
		dropped -= s.size
	}
	return dropped
}

// Remove deletes every file of a log. A missing log is no error.
// A reader that has it open may finish, unless the disk needs the room.
func Remove(path string) error {
	l, err := readLayout(path)
	names := []string{path, segmentPath(path, l.base), path + indexSuffix, path + timesSuffix, path + draftSuffix}
	for _, s := range l.older {
		names = append(names, segmentPath(path, s.start))
	}
	// The map goes last, since only it can name the segments for another try.
	for _, name := range append(names, path+mapSuffix) {
		if err == nil {
			emptyIfDiskIsFull(name)
			err = ignoreMissing(os.Remove(name))
		}
	}
	return err
}

func ignoreMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
