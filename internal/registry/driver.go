package registry

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/digest"
	"github.com/tend/tend/internal/lifecycle"
	"github.com/tend/tend/internal/logfile"
)

// A Driver is what a kind of process adds to the common lifecycle.
type Driver interface {
	// Attach looks after a run, in a goroutine of its own. It is called for each new
	// run, and again after a daemon restart. ctx ends once the run's exit is recorded.
	Attach(ctx context.Context, run *Run)
	// AskToStop asks a run to exit, and need not wait. Its tree is stopped when ctx ends.
	AskToStop(ctx context.Context, run *Run)
}

// SetDriver gives a kind its driver. Call it before [Registry.Recover].
func (r *Registry) SetDriver(kind api.Kind, driver Driver) { r.drivers[kind] = driver }

// SetRestart changes which of a process's exits are followed by a new run.
func (r *Registry) SetRestart(id string, policy api.RestartPolicy) {
	r.lock()
	defer r.unlock()
	if p := r.byID[id]; p != nil {
		p.Policy.Restart = policy
		r.save(p)
	}
}

// ID returns an id that no other run has, and that lasts across daemon restarts.
func (run *Run) ID() string { return run.id }

// Agent returns the [Launch.Agent] of the run's process.
func (run *Run) Agent() string { return run.p.Agent }

// Process returns the run's process as it is now.
func (run *Run) Process() api.Process {
	run.r.lock()
	defer run.r.unlock()
	return run.r.view(run.p, "")
}

// Exit returns how the run's first process ended, or nil if that isn't known.
func (run *Run) Exit() *api.Exit {
	run.r.lock()
	defer run.r.unlock()
	return run.exit
}

// Secrets returns the values that must not reach a model.
func (run *Run) Secrets() *digest.Secrets {
	run.r.lock()
	defer run.r.unlock()
	return run.p.secrets
}

// Send queues one whole message for the run's stdin. It doesn't wait for it to be
// read, and fails with [api.Limit] if too much is unread.
func (run *Run) Send(message []byte) error { return run.input(message, false) }

// CloseStdin ends the run's input, after what is queued.
func (run *Run) CloseStdin() error { return run.input(nil, true) }

func (run *Run) input(data []byte, eof bool) error {
	if _, err := run.r.Keeper.Input(run.id, "", data, eof); err != nil {
		return keeperError(fmt.Sprintf("cannot write to %q", run.p.Name), err)
	}
	return nil
}

// Save stores the driver's own state for this run, and returns once it is committed.
func (run *Run) Save(state any) error {
	text, err := json.Marshal(state)
	if err != nil {
		return err
	}
	run.r.lock()
	defer run.r.unlock()
	if run.p.run == run {
		run.p.Current.Driver = text
		run.r.save(run.p)
	}
	return run.r.commit(nil)
}

// Load decodes what was last saved for this run, and reports whether anything was.
func (run *Run) Load(state any) bool {
	run.r.lock()
	defer run.r.unlock()
	return run.p.run == run && json.Unmarshal(run.p.Current.Driver, state) == nil
}

// SetReady marks the run ready.
func (run *Run) SetReady() {
	r, p := run.r, run.p
	r.lock()
	defer r.unlock()
	if p.run == run && p.Life.Phase == api.Running && !p.Current.Ready {
		p.Current.Ready = true
		r.touch(p)
		r.announce(p, api.EventReady)
	}
}

// SetHealthy records the verdict of a health check. A run that turns unhealthy is
// restarted, if its policy allows.
func (run *Run) SetHealthy(healthy bool) {
	r := run.r
	r.lock()
	defer r.unlock()
	if run.ctx.Err() != nil || run.healthy != nil && *run.healthy == healthy {
		return
	}
	run.healthy = &healthy
	r.changed(run.p)
	if !healthy {
		r.step(run.p, lifecycle.Sickened{Run: run.number})
	}
}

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
