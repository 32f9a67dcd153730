// Package output reads what processes have written: at one moment, as it comes, or as
// a terminal's screen. It also deletes the oldest logs and records past their limits.
package output

import (
	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/registry"
	"github.com/tend/tend/internal/sys/logfile"
	"github.com/tend/tend/internal/text/digest"
	"github.com/tend/tend/internal/text/match"
)

// A Snapshot is a process and its log at one moment, to be read without the mutex.
// The state is taken first, so if it says ended, the log is complete.
type Snapshot struct {
	api.Process
	// Of is the process's record, and Run its current run, if it has one.
	Of  *registry.Process
	Run *registry.Run

	Log    digest.Log
	Reader *logfile.Reader
	// Err is set if the log could not be opened.
	Err error

	// RunStart is where the current run's output begins.
	RunStart int64
	// Unread is where the lease's unread output begins; with no lease, 0.
	Unread int64
	// Prompt is the event of the prompt that it waits at, and NewPrompt says that the lease has yet to hear of it.
	Prompt    int64
	NewPrompt bool
	// Interrupted says that an interrupt moved it to the background.
	Interrupted bool

	r *registry.Registry
}

// Open takes a snapshot of p for a lease. Close it.
func Open(r *registry.Registry, p *registry.Process, lease string) *Snapshot {
	s := &Snapshot{Of: p, r: r}
	r.View(func(v *registry.View) {
		s.Process, s.Run, s.RunStart, s.Interrupted = v.Describe(p, lease), p.Run, p.Current.LogStart, p.Interrupted
		s.Log.Secrets, s.Log.Cols = secretsOf(v, p), p.TerminalSize().Cols
		known := int64(0)
		if reader := p.Readers[lease]; reader != nil {
			s.Unread, known = reader.Cursor, reader.Prompt
		}
		if s.WaitingForInput != api.NotWaiting {
			s.Prompt = p.Current.PromptEvent
			s.NewPrompt = s.Prompt != known
		}
	})

	s.Reader = logfile.Open(p.Log)
	s.Log.Source, s.Log.End = s.Reader, s.Reader.End()
	if s.Log.End == 0 && p.Log != "" {
		// A log that can't be opened, as when descriptors have run out, must not pass for an empty one.
		if _, _, err := s.Reader.Read(make([]byte, 1), 0); err != nil {
			s.Err = s.Unreadable(err)
		}
	}
	s.Log.Final = s.State.Ended() && len(s.Leftovers) == 0
	s.Unread = min(s.Unread, s.Log.End) // the log may have been deleted
	return s
}

// Close releases the log.
func (s *Snapshot) Close() { s.Reader.Close() }

// Unreadable words a failure to read the log.
func (s *Snapshot) Unreadable(err error) error {
	return api.Errorf(api.Failure, "cannot read the log of %q: %v", s.Name, err)
}

// WholeLineFrom moves a cursor that stands inside a line back to its start, so that
// a match split across two reads is found, unless the part before it matched already.
func (s *Snapshot) WholeLineFrom(cursor int64, pattern *match.Pattern) int64 {
	before := s.Log
	before.End, before.Final = cursor, false
	if read, err := before.LastLine(); err == nil && read != "" && !pattern.MatchString(read) {
		if start, err := before.Tail(1); err == nil {
			return start
		}
	}
	return cursor
}

// Tail returns where the last lines begin.
func (s *Snapshot) Tail(lines int) (int64, error) {
	if lines <= 0 {
		return s.Log.End, nil
	}
	return s.Log.Tail(lines)
}

// End returns the offset after the last byte of a log.
func End(path string) int64 {
	reader := logfile.Open(path)
	defer reader.Close()
	return reader.End()
}
