package registry

import (
	"fmt"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/text/digest"
)

// A call gathers what one result shows its caller, so as to deliver the events
// that the result doesn't make needless, with a receipt for both.
type call struct {
	*Registry
	caller api.Caller
	began  time.Time
	since  int64 // the last event before it began
	budget int
	// floor stands in for the place of a caller with no lease.
	floor int64

	portsFound bool

	places []api.Place
	ends   map[string]bool // the processes whose end it reports
	notes  map[*process][]string
}

func (r *Registry) begin(c api.Caller, maxBytes int) *call {
	r.lock()
	defer r.unlock()
	return &call{Registry: r, caller: c, began: time.Now().Add(-c.Elapsed), since: r.events.last, budget: r.budget(maxBytes), ends: map[string]bool{}}
}

func (c *call) note(p *process, format string, args ...any) {
	if c.notes == nil {
		c.notes = map[*process][]string{}
	}
	c.notes[p] = append(c.notes[p], fmt.Sprintf(format, args...))
}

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
func (c *call) result(p *process, woke api.Woke, how show) (api.Result, error) {
	report, err := c.report(p, woke, how, c.budget)
	return c.finish(report, woke), err
}

func (c *call) finish(report api.Report, woke api.Woke) api.Result {
	c.lock()
	defer c.unlock()
	return api.Result{Report: report, Woke: woke, Delivery: c.deliver()}
}

func (c *call) report(p *process, woke api.Woke, how show, budget int) (api.Report, error) {
	if woke != "" && !c.portsFound {
		c.findPorts()
		c.portsFound = true
	}
	if how == showNothing && woke == "" {
		c.lock()
		defer c.unlock()
		c.reported(p)
		return api.Report{Process: c.view(p, c.caller.Lease), Notes: c.notes[p]}, nil
	}
	s := c.see(p, c.caller.Lease)
	defer s.close()
	var output *api.Output
	var err error
	switch {
	case how == showNothing || p.Kind.IsResource():
	case s.failure != nil:
		err = s.failure
	case c.fullScreen(s):
		output = c.screenOutput(s, budget, how != showGlimpse)
	case how == showGlimpse:
		output, err = c.glimpse(s, budget)
	default:
		from := s.unread
		if how == showThisRun || c.caller.Lease == "" {
			from = max(from, s.runStart, c.floor)
		}
		if from > s.unread && c.caller.Lease != "" {
			c.note(p, "%d bytes from before this run were not read; cursor %d reads them", from-s.unread, s.unread)
		}
		output, _, err = c.consume(s, from, digest.Options{Budget: budget})
	}
	return c.conclude(s, woke, output), err
}

// consume digests the output from a cursor on, and notes that the lease's place moves past it.
func (c *call) consume(s *sight, from int64, options digest.Options) (*api.Output, digest.Result, error) {
	text, err := s.log.Summarize(from, options)
	if err != nil {
		return nil, text, unreadable(s, err)
	}
	c.consumed(s, from, text.Next, text.Whole)
	return &api.Output{Text: text.Text, Cursor: text.Next}, text, nil
}

func (c *call) consumed(s *sight, from, to int64, whole bool) {
	if to > s.unread && c.caller.Lease != "" {
		c.places = append(c.places, api.Place{Process: s.ID, From: from, To: to, Whole: whole})
	}
}

func (c *call) glimpse(s *sight, budget int) (*api.Output, error) {
	from, err := s.tail(glimpseLines)
	if err != nil {
		return nil, unreadable(s, err)
	}
	text, err := s.log.Summarize(max(from, s.runStart), digest.Options{Budget: min(budget, glimpseBytes)})
	if err != nil {
		return nil, unreadable(s, err)
	}
	return &api.Output{Text: text.Text, Cursor: s.unread}, nil
}

func unreadable(s *sight, err error) error {
	return api.Errorf(api.Failure, "cannot read the log of %q: %v", s.Name, err)
}

// conclude makes the report of a sight, with the advice that it calls for.
func (c *call) conclude(s *sight, woke api.Woke, output *api.Output) api.Report {
	c.advise(s, woke)
	c.lock()
	defer c.unlock()
	if s.State.Ended() {
		c.reported(s.p)
	}
	if s.newPrompt && c.leases[c.caller.Lease] != nil {
		s.p.reader(c.caller.Lease).Prompt = s.prompt
	}
	return api.Report{Process: s.Process, Output: output, Notes: c.notes[s.p]}
}

// reported notes that the result shows p as it is now.
func (c *call) reported(p *process) {
	if p.ended() {
		c.ends[p.ID] = true
	}
}
