package service

import (
	"context"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/output"
	"github.com/tend/tend/internal/daemon/registry"
	"github.com/tend/tend/internal/text/digest"
)

// pollingReads is how many empty reads in a row earn a pointer to waiting.
const pollingReads = 3

// Read returns a digest of what the caller hasn't seen, or a page from a cursor, or the last lines.
func (s *Service) Read(ctx context.Context, caller api.Caller, req api.ReadRequest) (api.Result, error) {
	c := s.begin(caller, req.MaxBytes)
	options := digest.Options{Budget: c.budget, Exclude: req.Exclude}
	var err error
	if options.Filter, err = s.Compile("the filter", req.Filter); err != nil {
		return api.Result{}, err
	}
	p, err := s.FindLogged(caller, req.Name)
	if err != nil {
		return api.Result{}, err
	}
	switch {
	case req.Exclude && options.Filter == nil:
		return api.Result{}, invalid("filter_exclude needs a filter; give the pattern of the lines to leave out")
	case req.Tail < 0 || req.Cursor != nil && req.Tail > 0:
		return api.Result{}, invalid("give either a cursor, or a tail of 1 or more lines")
	case req.Screen != nil && *req.Screen && !p.Terminal:
		return api.Result{}, invalid("%q has no screen, since it was not started on a terminal; read its output instead", p.Name)
	}

	from, err := c.readFrom(p, req, options)
	if err != nil {
		return api.Result{}, err
	}
	var woke api.Woke
	if req.Wait > 0 {
		w := wait{processes: []*registry.Process{p}, goal: speaks(from, options), limit: req.Wait, output: true, prompts: true}
		if woke, _, err = c.await(ctx, w); err != nil {
			return api.Result{}, err
		}
		if woke == api.WokeInterrupted {
			return c.result(p, woke, showNothing)
		}
	} else {
		s.Prompts.Look(p)
	}
	s.Ports.Refresh()

	now := c.open(p)
	defer now.Close()
	// The rest of the line may never come: say what there is of it.
	options.MarkPartial = options.Filter != nil && (woke == api.WokeTimeout || now.WaitingForInput != api.NotWaiting || now.State.Ended())
	out, err := c.read(now, from, req, options)
	if err != nil {
		return api.Result{}, err
	}
	return api.Result{Report: c.conclude(now, woke, out), Woke: woke, Delivery: c.deliver()}, nil
}

func (c *call) readFrom(p *registry.Process, req api.ReadRequest, options digest.Options) (int64, error) {
	s := c.open(p)
	defer s.Close()
	switch {
	case s.Err != nil:
		return 0, s.Err
	case req.Cursor != nil && *req.Cursor < 0:
		return c.now(p, s.Log.End), nil
	case req.Cursor != nil && *req.Cursor > s.Log.End:
		return 0, invalid("the cursor %d is past the end of the output, which is at %d; use a cursor from an earlier result", *req.Cursor, s.Log.End)
	case req.Cursor != nil:
		return *req.Cursor, nil
	case req.Tail > 0:
		return s.TailOf(digest.Query{Pattern: options.Filter, Exclude: options.Exclude}, req.Tail)
	case options.Filter != nil:
		return s.WholeLineFrom(s.Unread, options.Filter), nil
	default:
		return s.Unread, nil
	}
}

// speaks is reached when a read from the cursor would have something to show.
func speaks(from int64, options digest.Options) goal {
	query := digest.Query{Pattern: options.Filter, Exclude: options.Exclude, Partial: options.Filter == nil}
	return func(s *output.Snapshot) (api.Woke, time.Duration, error) {
		found := false
		var err error
		if from, _, err = s.Log.Scan(from, query, func(line digest.Line) bool {
			found = line.Text != "" || !line.Partial
			return !found
		}); err != nil {
			return "", 0, s.Unreadable(err)
		}
		return when(found, api.WokeOutput), 0, nil
	}
}

func (c *call) read(s *output.Snapshot, from int64, req api.ReadRequest, options digest.Options) (*api.Output, error) {
	if s.Err != nil {
		return nil, s.Err
	}
	placed := req.Cursor != nil || req.Tail > 0
	if req.Screen != nil && *req.Screen || req.Screen == nil && !placed && options.Filter == nil && s.FullScreen() {
		return c.screen(s, options.Budget, !placed), nil
	}
	if !placed {
		out, err := c.consume(s, from, options)
		c.countRead(s, err == nil && out.Text == "")
		return out, err
	}
	digested := s.Log.Page
	if req.Cursor == nil {
		digested = s.Log.Summarize
	}
	text, err := digested(from, options)
	if err != nil {
		return nil, s.Unreadable(err)
	}
	return &api.Output{Text: text.Text, Cursor: text.Next, More: text.More}, nil
}

// countRead notices a lease that is polling.
func (c *call) countRead(s *output.Snapshot, empty bool) {
	c.r.View(func(v *registry.View) {
		if !c.svc.Leases.IsOpen(v, c.caller.Lease) {
			return
		}
		reader := s.Of.Reader(c.caller.Lease)
		if reader.EmptyReads++; !empty || s.State.Ended() {
			reader.EmptyReads = 0
		}
		if reader.EmptyReads >= pollingReads {
			c.note(s.Of, "%d empty reads in a row; instead of polling, call process_wait, which returns when something happens", reader.EmptyReads)
		}
	})
}
