package service

import (
	"context"
	"slices"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/output"
	"github.com/tend/tend/internal/daemon/registry"
)

// slowestLook is the longest between two looks for a prompt during a wait.
const slowestLook = 250 * time.Millisecond

// A goal says why a process ends a wait, or "" if it doesn't yet. If only time
// can change the answer, recheck says when to ask again.
type goal func(s *output.Snapshot) (woke api.Woke, recheck time.Duration, err error)

// wait is what a call blocks on.
type wait struct {
	processes []*registry.Process
	goal      goal // nil: only their exits
	need      int  // how many must get there; 0 is 1
	limit     api.Duration
	output    bool // new output can change the goal's answer
	prompts   bool // a prompt that the caller hasn't heard of ends the wait
	events    bool // so does news for the caller's lease
	// uninterruptible is for a call that interrupts reach in another way.
	uninterruptible bool
}

// await blocks until enough processes reach the goal, or waiting has become
// pointless, or it is interrupted or out of time. It returns the processes that ended it.
func (c *call) await(ctx context.Context, w wait) (api.Woke, []*registry.Process, error) {
	sleeper := c.r.NewWaiter(w.processes...)
	defer sleeper.Close()
	if w.events {
		c.r.View(func(v *registry.View) { c.svc.Leases.JoinInbox(v, sleeper, c.caller.Lease) })
	}
	interrupted := func() bool { return false }
	if !w.uninterruptible {
		var done func()
		interrupted, done = c.interruptible(sleeper)
		defer done()
	}

	progress := progress{wait: w, open: slices.Clone(w.processes)}
	for nextLook := time.Now(); ; {
		if w.prompts && !time.Now().Before(nextLook) {
			again := c.svc.Prompts.Look(progress.open...)
			nextLook = time.Now().Add(min(max(again, time.Since(c.began)/20), slowestLook)) // looks thin out as the wait goes on
		}
		recheck, err := c.check(&progress)
		if woke, by := progress.verdict(); woke != "" || err != nil {
			return woke, by, err
		}
		left := w.limit.Std() - time.Since(c.began)
		switch {
		case w.events && c.hasNews(w.processes):
			return api.WokeEvent, nil, nil
		case interrupted() && w.limit > 0:
			return api.WokeInterrupted, nil, nil
		case left <= 0:
			return api.WokeTimeout, nil, nil
		}
		if w.prompts {
			recheck = min(recheck, time.Until(nextLook))
		}
		if err := sleeper.Sleep(ctx, min(left, recheck)); err != nil {
			return "", nil, err
		}
	}
}

// progress sorts a wait's processes by how they stand.
type progress struct {
	wait
	open      []*registry.Process
	reached   []*registry.Process
	why       api.Woke            // of the last that reached the goal
	ended     []*registry.Process // without reaching it
	prompting []*registry.Process
}

// check looks at each open process once, and returns when to look again at the latest.
func (c *call) check(pr *progress) (time.Duration, error) {
	soonest := registry.Forever
	var still []*registry.Process
	due, reaches := pr.open, pr.goal
	if reaches == nil {
		// Each exit wakes the wait, and to open every log each time would take quadratic time.
		due, reaches = nil, exited
		c.r.View(func(v *registry.View) {
			for _, p := range pr.open {
				if p.Ended() || pr.prompts && c.svc.Prompts.Waiting(v, p) {
					due = append(due, p)
				} else {
					still = append(still, p)
				}
			}
		})
	}
	for _, p := range due {
		s := c.open(p)
		woke, recheck, err := reaches(s)
		s.Close()
		switch {
		case err != nil:
			return 0, err
		case woke != "":
			pr.reached, pr.why = append(pr.reached, p), woke
		case s.State.Ended():
			pr.ended = append(pr.ended, p)
		default:
			still = append(still, p)
			if pr.prompts && s.NewPrompt {
				pr.prompting = append(pr.prompting, p)
			}
			if pr.output {
				c.r.WatchLog(p.Log, s.Log.End)
			}
			if recheck > 0 {
				soonest = min(soonest, recheck)
			}
		}
	}
	pr.open = still
	return soonest, nil
}

func (pr *progress) verdict() (api.Woke, []*registry.Process) {
	need := max(pr.need, 1)
	switch {
	case len(pr.reached) >= need:
		return pr.why, pr.reached
	case pr.events:
		return "", nil // exits and prompts are news too
	case len(pr.reached)+len(pr.open) < need:
		return api.WokeExit, slices.Concat(pr.ended, pr.reached)
	case len(pr.prompting) > 0:
		return api.WokeInput, slices.Concat(pr.prompting, pr.reached)
	}
	return "", nil
}

// hasNews reports whether the caller has something to be told about the processes.
func (c *call) hasNews(processes []*registry.Process) bool {
	return registry.Get(c.r, func(v *registry.View) bool {
		id := c.caller.Lease
		hasInbox := c.svc.Leases.IsOpen(v, id)
		return slices.ContainsFunc(processes, func(p *registry.Process) bool { return (!hasInbox || !p.Concerns(id)) && p.LastNews > c.shown.Since }) ||
			c.svc.Leases.HasNews(v, id, func(e api.Event) bool { return slices.Contains(processes, v.ByID(e.Process)) })
	})
}
