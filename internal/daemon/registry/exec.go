package registry

import (
	"context"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/lifecycle"
	"github.com/tend/tend/internal/keeper"
	"github.com/tend/tend/internal/sys/logfile"
	"github.com/tend/tend/internal/text/digest"
)

// Exec runs a command until it ends or moves to the background.
func (r *Registry) Exec(ctx context.Context, caller api.Caller, req api.ExecRequest) (api.ExecResult, error) {
	c := r.begin(caller, req.MaxBytes)
	spec := api.Spec{Command: req.Command, Cwd: req.Cwd, Env: req.Env, Timeout: max(0, req.Timeout)}
	p, _, err := r.launch(caller, Launch{Kind: api.KindCommand, StartRequest: api.StartRequest{Spec: spec, Origin: req.Origin, Foreground: true}}, keeper.Split)
	if err != nil {
		return api.ExecResult{}, err
	}
	released := func(s *sight) (api.Woke, time.Duration, error) {
		return when(!s.Foreground && !s.State.Ended(), api.WokeInterrupted), 0, nil
	}
	limit := req.Wait
	if 0 < spec.Timeout && spec.Timeout <= limit {
		limit = max(limit, spec.Timeout+api.Duration(r.grace(p)+time.Second)) // the caller wants to see it stopped
	}
	woke, _, err := c.await(ctx, wait{processes: []*process{p}, goal: either(released, exited), limit: limit, steadfast: true})
	if err != nil {
		return api.ExecResult{}, err
	}
	r.lock()
	if p.Foreground {
		p.Foreground = false
		r.touch(p)
	}
	r.unlock()

	s := r.see(p, caller.Lease)
	defer s.close()
	if s.failure != nil {
		return api.ExecResult{}, s.failure
	}
	if s.State.Ended() {
		woke = api.WokeExit
	} else {
		c.note(p, "it is still running, now in the background; %s", c.say("process_wait returns when it ends, and process_kill stops it", "wait for it or stop it by name"))
	}
	res := api.ExecResult{Woke: woke}
	if err := c.digestStreams(s, &res); err != nil {
		return res, unreadable(s, err)
	}
	result := c.finish(c.conclude(s, "", nil), woke)
	res.Process, res.Notes, res.Delivery = result.Process, result.Notes, result.Delivery
	return res, nil
}

// digestStreams fills in stdout and stderr. Each has half the budget, and what the other doesn't need.
func (c *call) digestStreams(s *sight, res *api.ExecResult) error {
	streams := []logfile.Stream{logfile.Stdout, logfile.Stderr}
	texts := []*string{&res.Stdout, &res.Stderr}
	sizes := []int64{s.reader.ToStream(logfile.Stdout, s.log.End), s.reader.ToStream(logfile.Stderr, s.log.End)}
	order := []int{0, 1}
	if sizes[1] < sizes[0] {
		order = []int{1, 0} // the smaller goes first, and leaves the rest
	}
	res.Cursor = s.log.End
	whole, left := true, c.budget
	for turn, i := range order {
		budget := left / (len(order) - turn)
		if sizes[i] == 0 || budget == 0 {
			whole = whole && sizes[i] == 0
			continue
		}
		log := s.log
		log.Source, log.End = s.reader.Only(streams[i]), sizes[i]
		log.Cursor = func(offset int64) int64 { return s.reader.ToWhole(streams[i], offset) }
		text, err := log.Summarize(0, digest.Options{Budget: budget})
		if err != nil {
			return err
		}
		if text.Next < log.End {
			res.Cursor = min(res.Cursor, log.Cursor(text.Next))
		}
		*texts[i], whole, left = text.Text, whole && text.Whole, left-len(text.Text)
	}
	if !whole && s.State.Ended() {
		c.note(s.p, "%s", c.say("process_output reads the gaps, by name and cursor", "its whole log can be read by name"))
	}
	if !s.State.Ended() || len(s.Leftovers) > 0 {
		c.consumed(s, 0, res.Cursor, whole) // nobody reads on in a finished command, so that needs no write
	}
	return nil
}

// Abandon stops the command of an [Registry.Exec] whose caller has cancelled it.
func (r *Registry) Abandon(_ context.Context, c api.Caller, req api.AbandonRequest) (api.Empty, error) {
	r.lock()
	defer r.unlock()
	r.interrupts.abandoned.add(req.Request)
	for _, p := range r.retried(req.Request) {
		if p.Request == req.Request && p.Streams == keeper.Split && p.active() {
			r.requestStop(p, c, lifecycle.StopRequested{Reason: api.ReasonRequested, By: c.Owner})
		}
	}
	return api.Empty{}, nil
}
