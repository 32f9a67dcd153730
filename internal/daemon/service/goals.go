package service

import (
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/output"
	"github.com/tend/tend/internal/daemon/registry"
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

func never(*output.Snapshot) (api.Woke, time.Duration, error) { return "", 0, nil }

func exited(s *output.Snapshot) (api.Woke, time.Duration, error) {
	return when(s.State.Ended(), api.WokeExit), 0, nil
}

func prompting(s *output.Snapshot) (api.Woke, time.Duration, error) {
	return when(s.WaitingForInput != api.NotWaiting, api.WokeInput), 0, nil
}

// either is reached by the first of two goals that is; the second may be nil.
func either(a, b goal) goal {
	return func(s *output.Snapshot) (api.Woke, time.Duration, error) {
		woke, recheck, err := a(s)
		if woke != "" || err != nil || b == nil {
			return woke, recheck, err
		}
		return b(s)
	}
}

// ready is reached when the run is ready, unless it is unhealthy. One that was given no way to tell is ready once it listens.
func (c *call) ready(s *output.Snapshot) (api.Woke, time.Duration, error) {
	p := s.Of
	if s.State == api.Watching {
		return api.WokeExit, 0, nil // it won't be until a file changes
	}
	if s.Ready || !p.Ready.IsZero() || p.Health != nil || c.r.KindOf(p).SetsReady || s.State != api.Running {
		return when(isServing(s.Process), api.WokeReady), 0, nil
	}
	if !c.svc.Readiness.ReadyIfListening(s.Run) {
		return "", max(portRecheck, time.Since(c.began)/20), nil
	}
	return api.WokeReady, 0, nil
}

func isServing(p api.Process) bool { return p.Ready && (p.Healthy == nil || *p.Healthy) }

// quiet counts from the call: a rebuild that an edit has just set off may have yet to print.
func (c *call) quiet(s *output.Snapshot) (api.Woke, time.Duration, error) {
	if s.State != api.Running {
		return "", 0, nil
	}
	_, quiet := c.svc.Prompts.Silence(s.Of)
	quiet = min(quiet, time.Since(c.began))
	return when(quiet >= quietTime, api.WokeQuiet), quietTime - quiet, nil
}

// answered is reached when a program has had its say: it prompts, or it has printed
// something after the cursor typed and gone idle. With typed -1 nothing was typed,
// and a program that says nothing is not waited for long.
func (c *call) answered(typed int64) goal {
	return either(prompting, func(s *output.Snapshot) (api.Woke, time.Duration, error) {
		if s.State != api.Running {
			return "", 0, nil
		}
		replied := s.Log.End > max(typed, s.RunStart)
		if replied && typed >= 0 && s.Of.Terminal && !s.FullScreen() {
			replied = !onlyEcho(s, typed)
		}
		_, quiet := c.svc.Prompts.Silence(s.Of)
		busy := registry.Get(c.r, func(v *registry.View) bool { return c.svc.Prompts.Busy(v, s.Of) })
		idle := !busy && (replied && quiet >= answerPause || typed < 0 && quiet >= greetingPause)
		return when(idle, api.WokeQuiet), 0, nil // the looks for a prompt pace this too
	})
}

// onlyEcho reports whether all that a terminal has shown since the cursor is one finished line.
func onlyEcho(s *output.Snapshot, typed int64) bool {
	next, _, err := s.Log.Scan(typed, digest.Query{}, func(digest.Line) bool { return false })
	if err != nil || next == typed {
		return false
	}
	more := false
	_, _, _ = s.Log.Scan(next, digest.Query{Partial: true}, func(line digest.Line) bool {
		more = line.Text != ""
		return !more
	})
	return !more
}

// matches is reached by a line of the current run's unread output, or from the
// cursor if there is one. A line with no ending yet counts, since a prompt has none.
func (c *call) matches(processes []*registry.Process, pattern *match.Pattern, cursor *int64) goal {
	next := map[*registry.Process]int64{}
	for _, p := range processes {
		s := c.open(p)
		switch {
		case cursor == nil:
			next[p] = max(s.WholeLineFrom(s.Unread, pattern), s.RunStart)
		case *cursor < 0:
			next[p] = s.WholeLineFrom(c.now(p, s.Log.End), pattern)
		default:
			next[p] = *cursor
		}
		s.Close()
	}
	return func(s *output.Snapshot) (api.Woke, time.Duration, error) {
		found := false
		var err error
		next[s.Of], _, err = s.Log.Scan(next[s.Of], digest.Query{Pattern: pattern, Partial: true}, func(line digest.Line) bool {
			found = true
			// The digest may leave the line out, or the lease may have read it before.
			if line.Start < s.Unread || s.Log.End-s.Unread > int64(c.budget/len(processes)) {
				c.note(s.Of, "matched at cursor %d (program output): %q", line.Start, digest.Clip(line.Text, 300))
			}
			return false
		})
		if err != nil {
			return "", 0, s.Unreadable(err)
		}
		return when(found, api.WokePattern), 0, nil
	}
}
