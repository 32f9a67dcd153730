package registry

import (
	"context"
	"slices"
	"time"

	"github.com/tend/tend/api"
)

// A goal says why a process ends a wait, or "" if it doesn't yet. If only time
// can change the answer, recheck says when to ask again.
type goal func(s *sight) (woke api.Woke, recheck time.Duration, err error)

// wait is what a call blocks on.
type wait struct {
	processes []*process
	goal      goal // nil: only their exits
	need      int  // how many must get there; 0 is 1
	limit     api.Duration
	output    bool // new output can change the goal's answer
	prompts   bool // a prompt that the caller hasn't heard of ends the wait
	events    bool // so does news for the caller's lease
	// steadfast makes it deaf to interrupts, which reach it in another way.
	steadfast bool
}

// await blocks until enough processes reach the goal, or waiting has become
// pointless, or it is interrupted or out of time. It returns the processes that ended it.
func (c *call) await(ctx context.Context, w wait) (api.Woke, []*process, error) {
	sleeper := c.newWaiter(w.processes...)
	defer sleeper.close()
	c.lock()
	if l := c.leases[c.caller.Lease]; l != nil && w.events {
		sleeper.join(&l.waiters)
	}
	if !w.steadfast {
		c.interrupts.block(sleeper, c.caller.Workspace)
	}
	c.unlock()

	progress := progress{wait: w, open: slices.Clone(w.processes)}
	for nextLook := time.Now(); ; {
		if w.prompts && !time.Now().Before(nextLook) {
			quiet := c.look(progress.open...)
			// Prompts come soon after output or input, so looks thin out as silence and the wait go on.
			nextLook = time.Now().Add(min(max(quiet/2, time.Since(c.began)/20, promptDelay), slowestLook))
		}
		recheck, err := c.check(&progress, sleeper)
		if woke, by := progress.verdict(); woke != "" || err != nil {
			return woke, by, err
		}
		c.lock()
		news, interrupted := w.events && c.hasNews(w.processes), sleeper.interrupted
		c.unlock()
		left := w.limit.Std() - time.Since(c.began)
		switch {
		case news:
			return api.WokeEvent, nil, nil
		case interrupted && w.limit > 0:
			return api.WokeInterrupted, nil, nil
		case left <= 0:
			return api.WokeTimeout, nil, nil
		}
		if w.prompts {
			recheck = min(recheck, time.Until(nextLook))
		}
		if err := sleeper.sleep(ctx, min(left, recheck)); err != nil {
			return "", nil, err
		}
	}
}

// progress sorts a wait's processes by how they stand.
type progress struct {
	wait
	open      []*process
	reached   []*process
	why       api.Woke   // of the last that reached the goal
	ended     []*process // without reaching it
	prompting []*process
}

// check looks at each open process once, and returns when to look again at the latest.
func (c *call) check(pr *progress, sleeper *waiter) (time.Duration, error) {
	soonest := forever
	var still []*process
	due := pr.open
	if pr.goal == nil {
		// Each exit wakes the wait, and to open every log each time would take quadratic time.
		due = nil
		c.lock()
		for _, p := range pr.open {
			if p.ended() || p.activity.waiting != api.NotWaiting && pr.prompts {
				due = append(due, p)
			} else {
				still = append(still, p)
			}
		}
		c.unlock()
	}
	for _, p := range due {
		s := c.see(p, c.caller.Lease)
		var woke api.Woke
		var recheck time.Duration
		var err error
		if pr.goal != nil {
			woke, recheck, err = pr.goal(s)
		} else if s.State.Ended() {
			woke = api.WokeExit
		}
		s.close()
		switch {
		case err != nil:
			return 0, err
		case woke != "":
			pr.reached, pr.why = append(pr.reached, p), woke
		case s.State.Ended():
			pr.ended = append(pr.ended, p)
		default:
			still = append(still, p)
			if pr.prompts && s.newPrompt {
				pr.prompting = append(pr.prompting, p)
			}
			if pr.output {
				sleeper.watch(p.log, s.log.End)
			}
			if recheck > 0 {
				soonest = min(soonest, recheck)
			}
		}
	}
	pr.open = still
	return soonest, nil
}

func (pr *progress) verdict() (api.Woke, []*process) {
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
func (c *call) hasNews(processes []*process) bool {
	l := c.leases[c.caller.Lease]
	for _, p := range processes {
		if (l == nil || !p.concerns(l.ID)) && p.lastEvent > c.since {
			return true
		}
	}
	return l != nil && slices.ContainsFunc(l.inbox, func(event api.Event) bool {
		_, news := c.news(l, event, nil)
		return news && slices.Contains(processes, c.byID[event.Process])
	})
}

// Wait blocks until something happens to some processes, and reports on them all.
func (r *Registry) Wait(ctx context.Context, caller api.Caller, req api.WaitRequest) (api.WaitResult, error) {
	c := r.begin(caller, req.MaxBytes)
	w, err := c.plan(req)
	if err != nil {
		return api.WaitResult{}, err
	}
	res := api.WaitResult{Reports: []api.Report{}}
	var by []*process
	if res.Woke, by, err = c.await(ctx, w); err != nil {
		return res, err
	}

	// Output goes to those that ended the wait; if none did, each gets a glimpse.
	how, showing := showFor(res.Woke, showUnread), by
	if res.Woke == api.WokeTimeout {
		showing = w.processes
	}
	for i, p := range distinct(slices.Concat(showing, w.processes)) {
		if i >= len(showing) {
			how = showNothing
		}
		report, err := c.report(p, res.Woke, how, max(1, c.budget/max(1, len(showing))))
		if err != nil {
			return res, err
		}
		res.Reports = append(res.Reports, report)
	}
	r.lock()
	defer r.unlock()
	if res.Woke == api.WokeEvent {
		clear(c.ends) // the event is what was asked for
	} else {
		c.since = 0 // to tell of an end is this result's whole point, whenever it came
	}
	res.Delivery = c.deliver()
	return res, nil
}

// plan turns a request into a wait.
func (c *call) plan(req api.WaitRequest) (wait, error) {
	w := wait{need: req.MinCompleted, limit: req.Wait, prompts: c.caller.Lease != ""}
	pattern, err := c.compile("the pattern", req.Pattern)
	if err != nil {
		return w, err
	}
	if w.processes, err = c.waitedFor(req.Names); err != nil {
		return w, err
	}
	if w.need < 0 || w.need > len(w.processes) {
		return w, invalid("min_completed is %d, but there are %d processes to wait for; lower it", w.need, len(w.processes))
	}
	switch req.Until {
	case "", api.WokePattern:
		if req.Until != "" && pattern == nil {
			return w, invalid("there is no pattern to wait for; give one")
		}
	case api.WokeExit:
		if pattern != nil {
			w.goal = exited
		}
	case api.WokeReady:
		w.goal = c.ready
	case api.WokeInput:
		w.goal, w.prompts = prompting, true
	case api.WokeQuiet:
		w.goal = c.quiet
	case api.WokeEvent:
		w.goal, w.events = never, true
	default:
		return w, invalid("until is %.40q; use exit, ready, input, quiet or event", req.Until)
	}
	if pattern != nil {
		w.goal, w.output = either(c.matches(w.processes, pattern, req.Cursor), w.goal), true
	}
	return w, nil
}

// waitedFor returns the named processes. With no names it returns the caller's live
// ones, and those whose end it has yet to hear of.
func (c *call) waitedFor(names []string) ([]*process, error) {
	c.lock()
	defer c.unlock()
	if len(names) > 0 {
		return c.findAll(c.caller, names)
	}
	l := c.leases[c.caller.Lease]
	found := c.where(func(p *process) bool {
		if l == nil {
			return p.Workspace == c.caller.Workspace && !p.ended()
		}
		unheard := func(e api.Event) bool { return e.Process == p.ID && isEnd(e.Type) }
		return p.concerns(l.ID) && !p.Foreground && (!p.ended() || slices.ContainsFunc(l.inbox, unheard))
	})
	if len(found) == 0 {
		return nil, api.Errorf(api.NotFound, "nothing of yours is running, so there is nothing to wait for; give names (%s)", c.liveNames(c.caller))
	}
	return found, nil
}
