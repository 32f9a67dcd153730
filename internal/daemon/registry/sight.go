package registry

import (
	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/sys/logfile"
	"github.com/tend/tend/internal/text/digest"
	"github.com/tend/tend/internal/text/match"
)

// A sight is a process and its log at one moment, to be read without the mutex.
// The state is taken first, so if it says ended, the log is complete.
type sight struct {
	api.Process
	p      *process
	run    *Run
	log    digest.Log
	reader *logfile.Reader
	// failure is set if the log could not be opened.
	failure error

	runStart    int64
	interrupted bool
	unmet       string // see [keeper.Started]
	// unread is where the lease's unread output begins; with no lease, 0.
	unread int64
	// prompt is the event of the prompt that it waits at; newPrompt, whether the lease has yet to hear of it.
	prompt    int64
	newPrompt bool
}

func (r *Registry) see(p *process, lease string) *sight {
	r.lock()
	s := &sight{Process: r.view(p, lease), p: p, run: p.run, runStart: p.Current.LogStart, interrupted: p.Interrupted}
	s.log.Secrets, s.log.Cols = p.secrets, p.size().Cols
	if p.run != nil {
		s.unmet = p.run.started.Unmet
	}
	known := int64(0)
	if reader := p.Readers[lease]; reader != nil {
		s.unread, known = reader.Cursor, reader.Prompt
	}
	if s.WaitingForInput != api.NotWaiting {
		s.prompt = p.Current.PromptEvent
		s.newPrompt = s.prompt != known
	}
	r.unlock()

	s.reader = logfile.Open(p.log)
	s.log.Source, s.log.End = s.reader, s.reader.End()
	if s.log.End == 0 && p.log != "" {
		// A log that can't be opened, as when descriptors have run out, must not pass for an empty one.
		if _, _, err := s.reader.Read(make([]byte, 1), 0); err != nil {
			s.failure = unreadable(s, err)
		}
	}
	s.log.Final = s.State.Ended() && len(s.Leftovers) == 0
	s.unread = min(s.unread, s.log.End) // the log may have been deleted
	return s
}

func (s *sight) close() { s.reader.Close() }

// wholeLineFrom moves a cursor that stands inside a line back to its start, so that
// a match split across two reads is found, unless the part before it matched already.
func (s *sight) wholeLineFrom(cursor int64, pattern *match.Pattern) int64 {
	before := s.log
	before.End, before.Final = cursor, false
	if read, err := before.LastLine(); err == nil && read != "" && !pattern.MatchString(read) {
		if start, err := before.Tail(1); err == nil {
			return start
		}
	}
	return cursor
}

// tail returns where the last lines begin.
func (s *sight) tail(lines int) (int64, error) {
	if lines <= 0 {
		return s.log.End, nil
	}
	return s.log.Tail(lines)
}

// reopened is a log that holds no descriptor between reads.
type reopened string

func (path reopened) Read(p []byte, off int64) (int, int64, error) {
	reader := logfile.Open(string(path))
	defer reader.Close()
	return reader.Read(p, off)
}

func logEnd(path string) int64 {
	reader := logfile.Open(path)
	defer reader.Close()
	return reader.End()
}
