package logfile

import (
	"errors"
	"io"
	"os"
	"slices"
)

// Shrink is [Writer.Shrink] for a log that has no writer.
func Shrink(path string, size int64) error {
	if !exists(path) {
		return nil
	}
	w, err := Append(path, 0)
	if err != nil {
		return err
	}
	defer w.Close()
	return w.Shrink(size)
}

// Shrink drops the middle of the log, so that about size bytes are left. The head stays, as
// do at least as much of the newest output and all that KeepFrom keeps. The cap is unchanged.
func (w *Writer) Shrink(size int64) error {
	from := min(w.End()-max(size-headSize, headSize), w.unread)
	if from <= headSize {
		return nil
	}
	var kept, cut []segment
	all := append(slices.Clone(w.layout.older), segment{w.layout.base, w.size, w.indexed})
	for _, s := range all {
		if s.start >= from || s.end() <= headSize {
			kept = append(kept, s)
			continue
		}
		if cut = append(cut, s); s.start == 0 {
			kept = append(kept, segment{size: headSize})
		}
		if s.end() > from {
			if err := w.copyEnd(s, from); err != nil {
				return err
			}
			kept = append(kept, segment{start: from, size: s.end() - from})
		}
	}
	if len(cut) == 0 {
		return nil
	}
	newest := kept[len(kept)-1]
	if err := w.relayOut(layout{newest.start, kept[:len(kept)-1]}); err != nil {
		if !slices.ContainsFunc(all, func(s segment) bool { return s.start == from }) {
			_ = os.Remove(segmentPath(w.path, from)) // the copy, if there is one
		}
		return err
	}
	w.size, w.indexed = newest.size, newest.indexed
	w.discard(cut)
	return nil
}

// copyEnd makes a segment of the part of s from an offset on.
func (w *Writer) copyEnd(s segment, from int64) error {
	path := segmentPath(w.path, s.start)
	if s.start == w.layout.base {
		path = w.path
	}
	source, err := openFile(path, os.O_RDONLY)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := openFile(segmentPath(w.path, from), os.O_WRONLY|os.O_CREATE|os.O_TRUNC)
	if err != nil {
		return err
	}
	_, err = io.CopyN(target, io.NewSectionReader(source, from-s.start, s.end()-from), s.end()-from)
	if err = errors.Join(err, target.Close()); err != nil {
		_ = os.Remove(segmentPath(w.path, from))
	}
	return err
}

// relayOut replaces the map. If the base moves, the segment that begins there becomes the newest. The
// order is that of a rotation, so readers find the newest segment at every step, as does the next keeper.
func (w *Writer) relayOut(next layout) error {
	draft, retired, moves := w.path+draftSuffix, segmentPath(w.path, w.layout.base), next.base != w.layout.base
	err := os.WriteFile(draft, next.encode(), 0o600)
	if err == nil && moves {
		err = os.Rename(w.path, retired)
	}
	if err == nil {
		if err = replace(draft, w.path+mapSuffix); err != nil && moves {
			_ = os.Rename(retired, w.path)
		}
	}
	if err != nil {
		_ = os.Remove(draft)
		return err
	}
	if w.layout = next; moves {
		w.Rest()
		_ = os.Rename(segmentPath(w.path, next.base), w.path) // if it fails, the log counts as deleted
	}
	return nil
}
