package registry

import (
	"cmp"
	"errors"

	"github.com/tend/tend/internal/digest"
)

// RunIsLive reports whether the run with the given id has yet to exit.
func (r *Registry) RunIsLive(id string) bool {
	r.lock()
	defer r.unlock()
	p := r.processOf(id)
	return p != nil && p.run != nil && p.run.id == id && p.run.ctx.Err() == nil
}

// Log returns what the run has written to the stream so far, to be read as cleaned and masked text.
func (s *Stream) Log() digest.Log {
	end, exited := s.end()
	if !exited {
		end = s.End()
	}
	return digest.Log{Source: s.reader, Secrets: s.run.Secrets(), End: end, Final: exited}
}

// Note adds text of tend's own to the run's log, which only the keeper writes.
func (run *Run) Note(text string) error {
	writer, ok := run.r.Keeper.(interface {
		Note(log string, limit int64, text []byte) error
	})
	if !ok {
		return errors.ErrUnsupported
	}
	return writer.Note(run.p.log, cmp.Or(run.p.LogLimit, int64(run.r.Settings.Limits.Log)), []byte(text))
}
