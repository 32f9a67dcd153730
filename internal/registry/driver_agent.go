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

// Unobserved returns the newest event's Seq if the observers may not have seen it yet, else 0.
func (r *Registry) Unobserved() int64 {
	r.lock()
	defer r.unlock()
	if !r.events.dispatching {
		return 0
	}
	return r.events.last
}

// Log returns what the run has written to the stream so far, to be read as cleaned and masked text.
func (s *Stream) Log() digest.Log {
	end, exited := s.end()
	if !exited {
		end = s.End()
	}
	return digest.Log{Source: s.reader, Secrets: s.run.Secrets(), End: end, Final: exited}
}

// agentKeeper is the part of [keeper.Client] that only agents use.
type agentKeeper interface {
	Note(log string, limit int64, text []byte) error
}

// Note adds text of tend's own to the run's log, which only the keeper writes.
func (run *Run) Note(text string) error {
	k, ok := run.r.Keeper.(agentKeeper)
	if !ok {
		return errors.ErrUnsupported
	}
	return k.Note(run.p.log, cmp.Or(run.p.LogLimit, int64(run.r.Settings.Limits.Log)), []byte(text))
}

// Post is [Run.Send] without the wait for the keeper's answer. What Send would refuse may be dropped.
func (run *Run) Post(message []byte) error {
	if k, ok := run.r.Keeper.(interface{ Post(string, []byte) error }); ok && k.Post(run.id, message) == nil {
		return nil
	}
	return run.Send(message)
}
