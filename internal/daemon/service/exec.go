package service

import (
	"context"
	"fmt"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/cause"
	"github.com/tend/tend/internal/daemon/output"
	"github.com/tend/tend/internal/daemon/registry"
	"github.com/tend/tend/internal/keeper/proto"
	"github.com/tend/tend/internal/sys/logfile"
	"github.com/tend/tend/internal/text/digest"
	"github.com/tend/tend/internal/text/shelltext"
)

// Exec runs a command until it ends or moves to the background.
func (s *Service) Exec(ctx context.Context, caller api.Caller, req api.ExecRequest) (api.ExecResult, error) {
	c := s.begin(caller, req.MaxBytes)
	spec := api.Spec{Name: req.Name, Command: req.Command, Cwd: req.Cwd, Env: req.Env, Timeout: max(0, req.Timeout), Queue: req.Queue, Reserve: req.Reserve}
	p, _, err := c.launch(Launch{Kind: api.KindCommand, StartRequest: api.StartRequest{Spec: spec, Origin: req.Origin, Foreground: true}}, proto.Split)
	if err != nil {
		return api.ExecResult{}, err
	}
	limit := req.Wait
	if 0 < spec.Timeout && spec.Timeout <= limit {
		limit = max(limit, spec.Timeout+api.Duration(c.r.Grace(p)+time.Second)) // the caller wants to see it stopped
	}
	woke, _, err := c.await(ctx, wait{processes: []*registry.Process{p}, goal: either(released, exited), limit: limit, uninterruptible: true})
	if err != nil {
		return api.ExecResult{}, err
	}
	c.r.Update(func(tx *registry.Tx) {
		if p.Foreground {
			p.Foreground = false
			tx.Touch(p)
		}
		if p.Active() {
			giveName(tx, p)
		}
	})
	return c.execResult(p, woke)
}

func released(s *output.Snapshot) (api.Woke, time.Duration, error) {
	return when(!s.Foreground && !s.State.Ended(), api.WokeInterrupted), 0, nil
}

func (c *call) execResult(p *registry.Process, woke api.Woke) (api.ExecResult, error) {
	s := c.open(p)
	defer s.Close()
	if s.Err != nil {
		return api.ExecResult{}, s.Err
	}
	if s.State.Ended() {
		woke = api.WokeExit
	} else {
		stands := "it is still running, now in the background"
		if s.State == api.Pending {
			stands = "it has not started yet, and keeps its place in the background, so don't run it again"
		}
		c.note(p, "%s; %s", stands, c.say("process_wait returns when it ends, and process_kill stops it", "wait for it or stop it by name"))
	}
	res := api.ExecResult{Woke: woke}
	if err := c.digestStreams(s, &res); err != nil {
		return res, s.Unreadable(err)
	}
	report := c.conclude(s, "", nil)
	res.Process, res.Notes, res.Delivery = report.Process, report.Notes, c.deliver()
	return res, nil
}

// digestStreams fills in stdout and stderr. Each has half the budget, and what the other
// doesn't need. Of a failed run, the one that holds the cause has three quarters.
func (c *call) digestStreams(s *output.Snapshot, res *api.ExecResult) error {
	streams := []logfile.Stream{logfile.Stdout, logfile.Stderr}
	texts := []*string{&res.Stdout, &res.Stderr}
	sizes := []int64{s.Reader.ToStream(logfile.Stdout, s.Log.End), s.Reader.ToStream(logfile.Stderr, s.Log.End)}
	finding := cause.Of(c.r, s)
	// The lesser goes first, and leaves the rest.
	stderrFirst, parts := sizes[1] < sizes[0], 2
	if finding.Cause != "" {
		stderrFirst, parts = !finding.OnStderr, 4
	}
	order := []int{0, 1}
	if stderrFirst {
		order = []int{1, 0}
	}
	res.Cursor = s.Log.End
	whole, left := true, c.budget
	for turn, i := range order {
		budget := left
		if turn == 0 {
			budget = max(left/parts, left-int(min(sizes[order[1]], int64(left))))
		}
		if sizes[i] == 0 || budget == 0 {
			whole = whole && sizes[i] == 0
			continue
		}
		log := s.Log
		log.Source, log.End = s.Reader.Only(streams[i]), sizes[i]
		log.Cursor = func(offset int64) int64 { return s.Reader.ToWhole(streams[i], offset) }
		text, err := log.Summarize(0, finding.Shape(digest.Options{Budget: budget}))
		if err != nil {
			return err
		}
		if text.Next < log.End {
			res.Cursor = min(res.Cursor, log.Cursor(text.Next))
		}
		*texts[i], whole, left = text.Text, whole && text.Whole, left-len(text.Text)
	}
	if !whole && s.State.Ended() {
		c.note(s.Of, "%s", c.say("process_output reads the gaps, by name and cursor", "its whole log can be read by name"))
	}
	if !s.State.Ended() || len(s.Leftovers) > 0 {
		c.consumed(s, 0, res.Cursor, whole) // nobody reads on in a finished command, so that needs no write
	}
	return nil
}

// giveName replaces the id as the name of a command that stays in the list.
func giveName(tx *registry.Tx, p *registry.Process) {
	if p.Label() != p.ID {
		return
	}
	base := shelltext.Name(p.Shown)
	name := base
	for n := 2; tx.Named(p.Workspace, name) != nil; n++ {
		name = fmt.Sprint(base, "-", n)
	}
	tx.Rename(p, name)
}
