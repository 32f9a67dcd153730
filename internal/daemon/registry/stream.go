package registry

import (
	"context"

	"github.com/tend/tend/internal/sys/logfile"
	"github.com/tend/tend/internal/text/digest"
)

// Stream reads one of a run's outputs as it grows. It is for one goroutine.
type Stream struct {
	// Start is the offset at which the run's output begins.
	Start int64

	run    *Run
	path   string
	reader *logfile.Reader
	waiter *waiter
	// drained is where the last read found the end, so that the next need not look before it waits.
	drained int64
}

// Stdout opens the run's own stream for its protocol. Close it.
func (run *Run) Stdout() *Stream { return run.stream(run.p.stdoutLog(), run.started.StdoutStart) }

// Stderr opens the run's log. Close it.
func (run *Run) Stderr() *Stream { return run.stream(run.p.log, run.started.LogStart) }

func (run *Run) stream(path string, start int64) *Stream {
	s := &Stream{Start: start, run: run, path: path, reader: logfile.Open(path), waiter: run.r.newWaiter(run.p), drained: -1}
	if path != run.p.log {
		run.r.lock()
		defer run.r.unlock()
		s.waiter.join(&run.p.listening)
	}
	return s
}

// Read fills p from the first retained byte at or after off, and returns that
// byte's offset: at > off means that the bytes between are gone. It blocks until
// there is something to read. Once ctx has ended it returns ctx's error, but only
// after all that the run wrote before its exit.
func (s *Stream) Read(ctx context.Context, p []byte, off int64) (n int, at int64, err error) {
	for {
		ended := ctx.Err()
		if end, exited := s.end(); exited {
			if off >= end {
				<-ctx.Done() // what follows is a later run's
				return 0, off, ctx.Err()
			}
			p = p[:min(int64(len(p)), end-off)]
		}
		if off != s.drained || ended != nil {
			// Looking for the end takes several system calls, so it is not done when the keeper has said where that is.
			part := p
			if known := s.run.p.stdoutEnd.Load() - off; known > 0 && s.path != s.run.p.log {
				part = p[:min(int64(len(p)), known)]
			}
			if n, at, err = s.reader.Read(part, off); n > 0 && n < len(p) {
				s.drained = at + int64(n)
			}
			if n > 0 || at > off || err != nil {
				return n, at, err
			}
		}
		if ended != nil {
			return 0, off, ended
		}
		// A full disk has no room to record a gap, so the keeper tells of it.
		if lostTo := s.run.stdoutLostTo.Load(); lostTo > off && s.path != s.run.p.log && s.End() <= off {
			return 0, lostTo, nil
		}
		s.drained = -1
		s.waiter.watch(s.path, off)
		_ = s.waiter.sleep(ctx, forever) // one more read follows either way
	}
}

func (s *Stream) end() (int64, bool) {
	ended := s.run.ended.Load()
	if ended == nil {
		return 0, false
	}
	if s.path == s.run.p.log {
		return ended.LogEnd, true
	}
	return ended.StdoutEnd, true
}

// End returns the offset after the last byte written so far.
func (s *Stream) End() int64 { return s.reader.End() }

// Close releases the stream.
func (s *Stream) Close() {
	s.waiter.close()
	s.reader.Close()
}

// Log returns what the run has written to the stream so far, to be read as cleaned and masked text.
func (s *Stream) Log() digest.Log {
	end, exited := s.end()
	if !exited {
		end = s.End()
	}
	return digest.Log{Source: s.reader, Secrets: s.run.Secrets(), End: end, Final: exited}
}
