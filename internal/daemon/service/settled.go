package service

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/lease"
	"github.com/tend/tend/internal/daemon/observe/watch"
	"github.com/tend/tend/internal/daemon/registry"
	"github.com/tend/tend/internal/text/digest"
)

// standings holds how each process of a wait stands.
type standings map[*registry.Process]watch.Standing

// waitSettled answers a wait until watchers have finished with the last edit. Unlike other goals
// this one can be lost again, so all of the processes must be there at one moment.
func (c *call) waitSettled(ctx context.Context, req api.WaitRequest) (api.WaitResult, error) {
	res := api.WaitResult{Reports: []api.Report{}}
	processes, err := c.settling(req)
	if err != nil {
		return res, err
	}
	var all standings
	if res.Woke, all, err = c.awaitSettled(ctx, processes, cmp.Or(req.MinCompleted, len(processes)), req.Wait); err != nil {
		return res, err
	}
	if len(req.Names) == 0 {
		if processes = c.svc.Watchers.Among(processes); len(processes) == 0 {
			return res, c.noWatchers()
		}
	}

	// Failures come first, since they are what the caller must read.
	rank := func(p *registry.Process) int {
		return slices.Index([]api.Verdict{api.VerdictFail, api.VerdictUnknown, "", api.VerdictPass}, all[p].Verdict)
	}
	slices.SortStableFunc(processes, func(p, q *registry.Process) int { return rank(p) - rank(q) })
	for _, p := range processes {
		report, err := c.reportCycle(p, all[p], res.Woke, max(1, c.budget/len(processes)))
		if err != nil {
			return res, err
		}
		if all[p].Settled || res.Woke != api.WokeSettled {
			res.Verdict = res.Verdict.And(report.Process.Verdict)
		}
		res.Reports = append(res.Reports, report)
	}
	if res.Woke == api.WokeSettled && !slices.ContainsFunc(res.Reports, func(r api.Report) bool { return !r.Process.State.Ended() }) {
		res.Woke = api.WokeExit
	}
	c.shown.Since = 0
	res.Delivery = c.deliver()
	return res, nil
}

// settling returns the named processes, else the caller's watchers. If it has none,
// it returns all of the caller's, since one may be about to start a watcher.
func (c *call) settling(req api.WaitRequest) (processes []*registry.Process, err error) {
	if req.Pattern != "" {
		return nil, invalid("a wait until settled takes no pattern; leave one of them out")
	}
	c.r.View(func(v *registry.View) { processes, err = c.waitedFor(v, req.Names) })
	if err != nil {
		return nil, err
	}
	processes = lease.Distinct(processes)
	if watchers := c.svc.Watchers.Among(processes); len(req.Names) == 0 && len(watchers) > 0 {
		processes = watchers
	}
	if need := req.MinCompleted; need < 0 || need > len(processes) {
		return nil, invalid("min_completed is %d, but there are %d processes to wait for; lower it", need, len(processes))
	}
	return processes, nil
}

func (c *call) noWatchers() error {
	return api.Errorf(api.NotFound, "nothing of yours is a watcher that tend knows; name one, or start one with %s",
		c.say("watch, or with cycle_start, cycle_pass and cycle_fail", "--watch, or with --cycle-start, --cycle-pass and --cycle-fail"))
}

func (c *call) awaitSettled(ctx context.Context, processes []*registry.Process, need int, limit api.Duration) (api.Woke, standings, error) {
	watchers, sleeper := c.svc.Watchers, c.r.NewWaiter(processes...)
	defer sleeper.Close()
	interrupted, done := c.interruptible(sleeper)
	defer done()
	defer watchers.Awaiting(processes)()

	look := func() (all standings, enough bool, recheck time.Duration) {
		all, recheck = standings{}, registry.Forever
		settled := 0
		for _, p := range processes {
			if all[p] = watchers.Stand(p); all[p].Settled {
				settled++
			} else {
				recheck = min(recheck, cmp.Or(all[p].Recheck, recheck))
			}
		}
		return all, settled >= need, recheck
	}
	for {
		all, enough, recheck := look()
		left := limit.Std() - time.Since(c.began)
		if enough || left <= 0 {
			// The caller's last edit may be so recent that its notice is still on the way.
			watchers.Sync(processes)
			all, enough, recheck = look()
		}
		switch {
		case enough:
			return api.WokeSettled, all, nil
		case interrupted() && limit > 0:
			return api.WokeInterrupted, all, nil
		case left <= 0:
			return api.WokeTimeout, all, nil
		}
		if err := sleeper.Sleep(ctx, min(left, recheck)); err != nil {
			return "", nil, err
		}
	}
}

// reportCycle reports on a process with the output of one cycle, whether or not the caller has read it.
func (c *call) reportCycle(p *registry.Process, standing watch.Standing, woke api.Woke, budget int) (api.Report, error) {
	s := c.open(p)
	defer s.Close()
	if s.Err != nil {
		return api.Report{}, s.Err
	}
	if s.Verdict = cmp.Or(standing.Verdict, api.VerdictUnknown); s.Verdict != api.VerdictFail && !s.State.Ended() {
		s.Cause = "" // it is of an earlier cycle
	}
	for _, note := range standing.Notes {
		c.note(p, "%s", s.Log.Secrets.Mask(note))
	}
	var out *api.Output
	var err error
	switch {
	case p.Log == "":
	case standing.Settled:
		s.Log.End, s.Log.Final = min(s.Log.End, standing.To), s.Log.Final || s.State == api.Watching
		out, err = c.consume(s, standing.From, digest.Options{Budget: budget, Failed: s.Verdict == api.VerdictFail})
	case woke == api.WokeTimeout:
		out, err = glimpse(s, budget)
	}
	return c.conclude(s, api.WokeSettled, out), err
}
