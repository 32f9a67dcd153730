package registry

import (
	"slices"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/text/digest"
	"github.com/tend/tend/internal/text/match"
)

const (
	// quietTime is the silence that "until: quiet" waits for.
	quietTime = 2 * time.Second
	// answerPause is the silence that ends a program's answer to input.
	answerPause = 400 * time.Millisecond
	// greetingPause is how long a new terminal may stay blank before its start returns.
	greetingPause = time.Second
	// portRecheck paces a wait for a process with no readiness to open any port.
	portRecheck = 50 * time.Millisecond
)

func when(holds bool, woke api.Woke) api.Woke {
	if holds {
		return woke
	}
	return ""
}

func never(*sight) (api.Woke, time.Duration, error) { return "", 0, nil }

func exited(s *sight) (api.Woke, time.Duration, error) {
	return when(s.State.Ended(), api.WokeExit), 0, nil
}

func prompting(s *sight) (api.Woke, time.Duration, error) {
	return when(s.WaitingForInput != api.NotWaiting, api.WokeInput), 0, nil
}

// either is reached by the first of two goals that is; the second may be nil.
func either(a, b goal) goal {
	return func(s *sight) (api.Woke, time.Duration, error) {
		woke, recheck, err := a(s)
		if woke != "" || err != nil || b == nil {
			return woke, recheck, err
		}
		return b(s)
	}
}

// ready is reached when the run is ready. One that was given no way to tell is ready once it listens.
func (c *call) ready(s *sight) (api.Woke, time.Duration, error) {
	p := s.p
	if s.Ready || !p.Ready.IsZero() || c.drivers[p.Kind] != nil || s.State != api.Running {
		return when(s.Ready, api.WokeReady), 0, nil
	}
	if len(c.listening(s.run)) == 0 {
		return "", max(portRecheck, time.Since(c.began)/20), nil
	}
	s.run.SetReady()
	return api.WokeReady, 0, nil
}

func (c *call) quiet(s *sight) (api.Woke, time.Duration, error) {
	if s.State != api.Running {
		return "", 0, nil
	}
	_, quiet := c.silence(s.p)
	return when(quiet >= quietTime, api.WokeQuiet), quietTime - quiet, nil
}

// settled is reached when a program has had its say: it prompts, or it has printed
// something after the cursor typed and gone idle. With typed -1 nothing was typed,
// and a program that says nothing is not waited for long.
func (c *call) settled(typed int64) goal {
	return either(prompting, func(s *sight) (api.Woke, time.Duration, error) {
		if s.State != api.Running {
			return "", 0, nil
		}
		answered := s.log.End > max(typed, s.runStart)
		if answered && typed >= 0 && s.p.Terminal && !c.fullScreen(s) {
			answered = !onlyEcho(s, typed)
		}
		_, quiet := c.silence(s.p)
		c.lock()
		busy := s.p.activity.busy
		c.unlock()
		idle := !busy && (answered && quiet >= answerPause || typed < 0 && quiet >= greetingPause)
		return when(idle, api.WokeQuiet), 0, nil // the looks for a prompt pace this too
	})
}

// onlyEcho reports whether all that a terminal has shown since the cursor is one finished line.
func onlyEcho(s *sight, typed int64) bool {
	next, _, err := s.log.Scan(typed, digest.Query{}, func(digest.Line) bool { return false })
	if err != nil || next == typed {
		return false
	}
	more := false
	_, _, _ = s.log.Scan(next, digest.Query{Partial: true}, func(line digest.Line) bool {
		more = line.Text != ""
		return !more
	})
	return !more
}

// matches is reached by a line of the current run's unread output, or from the
// cursor if there is one. A line with no ending yet counts, since a prompt has none.
func (c *call) matches(processes []*process, pattern *match.Pattern, cursor *int64) goal {
	next := map[*process]int64{}
	for _, p := range processes {
		s := c.see(p, c.caller.Lease)
		switch {
		case cursor == nil:
			next[p] = max(s.wholeLineFrom(s.unread, pattern), s.runStart)
		case *cursor < 0:
			next[p] = s.wholeLineFrom(c.now(p, s.log.End), pattern)
		default:
			next[p] = *cursor
		}
		s.close()
	}
	return func(s *sight) (api.Woke, time.Duration, error) {
		found := false
		var err error
		next[s.p], _, err = s.log.Scan(next[s.p], digest.Query{Pattern: pattern, Partial: true}, func(line digest.Line) bool {
			found = true
			// The digest may leave the line out, or the lease may have read it before.
			if line.Start < s.unread || s.log.End-s.unread > int64(c.budget/len(processes)) {
				c.note(s.p, "matched at cursor %d (program output): %q", line.Start, digest.Clip(line.Text, 300))
			}
			return false
		})
		if err != nil {
			return "", 0, unreadable(s, err)
		}
		return when(found, api.WokePattern), 0, nil
	}
}

// now returns what "from now" means to this request: the same on every try of it.
func (c *call) now(p *process, end int64) int64 {
	c.lock()
	defer c.unlock()
	if i := slices.IndexFunc(p.Requests, func(req request) bool { return req.ID == c.caller.Request }); i >= 0 {
		return p.Requests[i].Cursor
	}
	c.remember(p, request{ID: c.caller.Request, Cursor: end})
	return end
}
