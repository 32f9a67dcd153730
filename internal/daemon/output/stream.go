package output

import (
	"context"

	"github.com/tend/tend/internal/daemon/registry"
	"github.com/tend/tend/internal/sys/logfile"
	"github.com/tend/tend/internal/text/digest"
)

// Stream reads the bytes of one of a run's outputs as it grows. It is for one goroutine.
type Stream struct {
	// Start is the offset at which the run's output begins.
	Start int64

	run    *registry.Run
	stdout bool
	path   string
	reader *logfile.Reader
	waiter *registry.Waiter
	// drained is where the last read found the end, so that the next need not look before it waits.
	drained int64
}

// Stdout opens the separate stdout on which a run speaks its protocol. Close it.
func Stdout(run *registry.Run) *Stream {
	s := newStream(run, run.Process.StdoutLog())
	run.Registry.View(func(v *registry.View) {
		s.stdout, s.Start = true, run.Started(v).StdoutStart
		s.waiter.JoinStdout(v, run.Process)
	})
	return s
}

// Stderr opens a run's log. Close it.
func Stderr(run *registry.Run) *Stream {
	s := newStream(run, run.Process.Log)
	s.Start = registry.Get(run.Registry, run.Started).LogStart
	return s
}

func newStream(run *registry.Run, path string) *Stream {
	return &Stream{run: run, path: path, reader: logfile.Open(path), waiter: run.Registry.NewWaiter(run.Process), drained: -1}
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
		var toldEnd, lostTo int64
		if s.stdout {
			toldEnd, lostTo = s.run.StdoutProgress()
		}
		if off != s.drained || ended != nil {
			// Looking for the end takes several system calls, so it is not done when the keeper has said where that is.
			part := p
			if toldEnd > off {
				part = p[:min(int64(len(p)), toldEnd-off)]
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
		if lostTo > off && s.End() <= off {
			return 0, lostTo, nil
		}
		s.drained = -1
		s.run.Registry.WatchLog(s.path, off)
		_ = s.waiter.Sleep(ctx, registry.Forever) // one more read follows either way
	}
}

func (s *Stream) end() (int64, bool) {
	switch ended := s.run.Ended(); {
	case ended == nil:
		return 0, false
	case s.stdout:
		return ended.StdoutEnd, true
	default:
		return ended.LogEnd, true
	}
}

// End returns the offset after the last byte written so far.
func (s *Stream) End() int64 { return s.reader.End() }

// Close releases the stream.
func (s *Stream) Close() {
	s.waiter.Close()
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
