package service

import (
	"cmp"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/cause"
	"github.com/tend/tend/internal/daemon/output"
	"github.com/tend/tend/internal/daemon/registry"
	"github.com/tend/tend/internal/text/digest"
)

// show says which output a report holds.
type show int

const (
	showNothing show = iota
	showUnread
	showThisRun // the unread output of the current run
	showGlimpse // the last few lines, which stay unread
)

// showFor returns usual, unless the wait came to nothing.
func showFor(woke api.Woke, usual show) show {
	switch woke {
	case api.WokeTimeout:
		return showGlimpse
	case api.WokeInterrupted:
		return showNothing
	default:
		return usual
	}
}

// A glimpse is enough to see what a process is stuck on.
const (
	glimpseLines = 10
	glimpseBytes = 1000
)

// result reports on one process, and delivers.
func (c *call) result(p *registry.Process, woke api.Woke, how show) (api.Result, error) {
	report, err := c.report(p, woke, how, c.budget)
	return api.Result{Report: report, Woke: woke, Delivery: c.deliver()}, err
}

func (c *call) report(p *registry.Process, woke api.Woke, how show, budget int) (api.Report, error) {
	if woke != "" && !c.portsFresh {
		c.svc.Ports.Refresh()
		c.portsFresh = true
	}
	if how == showNothing && woke == "" {
		described := registry.Get(c.r, func(v *registry.View) api.Process { return c.describe(v, p) })
		return api.Report{Process: described, Notes: c.notes[p]}, nil
	}
	s := c.open(p)
	defer s.Close()
	var out *api.Output
	var err error
	switch {
	case how == showNothing || p.Log == "":
	case s.Err != nil:
		err = s.Err
	case s.FullScreen():
		out = c.screen(s, budget, how != showGlimpse)
	case how == showGlimpse:
		out, err = glimpse(s, budget)
	default:
		from := s.Unread
		if how == showThisRun || c.caller.Lease == "" {
			from = max(from, s.RunStart, c.floor)
		}
		if from > s.Unread && c.caller.Lease != "" {
			c.note(p, "%d bytes from before this run were not read; cursor %d reads them", from-s.Unread, s.Unread)
		}
		out, err = c.consume(s, from, digest.Options{Budget: budget})
	}
	if how != showNothing && (out == nil || out.Text == "") {
		out = cmp.Or(c.blockerOutput(s, budget), out)
	}
	return c.conclude(s, woke, out), err
}

// consume digests the output from a cursor on, and notes that the lease's place moves past it.
func (c *call) consume(s *output.Snapshot, from int64, options digest.Options) (*api.Output, error) {
	if options.Filter == nil {
		options = cause.Of(c.r, s).Shape(options)
	}
	text, err := s.Log.Summarize(from, options)
	if err != nil {
		return nil, s.Unreadable(err)
	}
	c.consumed(s, from, text.Next, text.Whole)
	return &api.Output{Text: text.Text, Cursor: text.Next}, nil
}

func (c *call) consumed(s *output.Snapshot, from, to int64, whole bool) {
	if to > s.Unread && c.caller.Lease != "" {
		c.shown.Places = append(c.shown.Places, api.Place{Process: s.ID, From: from, To: to, Whole: whole})
	}
}

func glimpse(s *output.Snapshot, budget int) (*api.Output, error) {
	from, err := s.Tail(glimpseLines)
	if err != nil {
		return nil, s.Unreadable(err)
	}
	text, err := s.Log.Summarize(max(from, s.RunStart), digest.Options{Budget: min(budget, glimpseBytes)})
	if err != nil {
		return nil, s.Unreadable(err)
	}
	return &api.Output{Text: text.Text, Cursor: s.Unread}, nil
}

// screen returns a terminal's rendered screen. If consume is set, it stands for all unread output.
func (c *call) screen(s *output.Snapshot, budget int, consume bool) *api.Output {
	text := s.Terminal().Text(s.Log.Secrets.MaskPieces)
	out := &api.Output{Text: digest.Clip(text, budget), Cursor: s.Unread, Screen: true}
	if consume {
		c.consumed(s, s.Unread, s.Log.End, false)
		out.Cursor = s.Log.End
	}
	return out
}

// conclude makes the report of a snapshot, with the advice that it calls for.
func (c *call) conclude(s *output.Snapshot, woke api.Woke, out *api.Output) api.Report {
	c.advise(s, woke)
	c.shown.Ends[s.ID] = s.State.Ended()
	if s.NewPrompt {
		c.r.Update(func(tx *registry.Tx) {
			if c.svc.Leases.IsOpen(tx.View, c.caller.Lease) {
				s.Of.Reader(c.caller.Lease).Prompt = s.Prompt
			}
		})
	}
	return api.Report{Process: s.Process, Output: out, Notes: c.notes[s.Of]}
}
