package registry

import (
	"context"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/text/digest"
)

// pollingReads is how many empty reads in a row earn a pointer to waiting.
const pollingReads = 3

// Read returns a digest of what the caller hasn't seen, or a page from a cursor, or the last lines.
func (r *Registry) Read(ctx context.Context, caller api.Caller, req api.ReadRequest) (api.Result, error) {
	c := r.begin(caller, req.MaxBytes)
	options := digest.Options{Budget: c.budget, Exclude: req.Exclude}
	var err error
	if options.Filter, err = r.compile("the filter", req.Filter); err != nil {
		return api.Result{}, err
	}
	p, err := r.findLogged(caller, req.Name)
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
		w := wait{processes: []*process{p}, goal: speaks(from, options), limit: req.Wait, output: true, prompts: true}
		if woke, _, err = c.await(ctx, w); err != nil {
			return api.Result{}, err
		}
		if woke == api.WokeInterrupted {
			return c.result(p, woke, showNothing)
		}
	} else {
		r.look(p)
	}
	r.findPorts()

	s := r.see(p, caller.Lease)
	defer s.close()
	// The rest of the line may never come: say what there is of it.
	options.MarkPartial = options.Filter != nil && (woke == api.WokeTimeout || s.WaitingForInput != api.NotWaiting || s.State.Ended())
	output, err := c.read(s, from, req, options)
	if err != nil {
		return api.Result{}, err
	}
	return c.finish(c.conclude(s, woke, output), woke), nil
}

func (c *call) readFrom(p *process, req api.ReadRequest, options digest.Options) (int64, error) {
	s := c.see(p, c.caller.Lease)
	defer s.close()
	switch {
	case s.failure != nil:
		return 0, s.failure
	case req.Cursor != nil && *req.Cursor < 0:
		return c.now(p, s.log.End), nil
	case req.Cursor != nil && *req.Cursor > s.log.End:
		return 0, invalid("the cursor %d is past the end of the output, which is at %d; use a cursor from an earlier result", *req.Cursor, s.log.End)
	case req.Cursor != nil:
		return *req.Cursor, nil
	case req.Tail > 0:
		return s.tail(req.Tail)
	case options.Filter != nil:
		return s.wholeLineFrom(s.unread, options.Filter), nil
	default:
		return s.unread, nil
	}
}

// speaks is reached when a read from the cursor would have something to show.
func speaks(from int64, options digest.Options) goal {
	query := digest.Query{Pattern: options.Filter, Exclude: options.Exclude, Partial: options.Filter == nil}
	return func(s *sight) (api.Woke, time.Duration, error) {
		found := false
		var err error
		if from, _, err = s.log.Scan(from, query, func(line digest.Line) bool {
			found = line.Text != "" || !line.Partial
			return !found
		}); err != nil {
			return "", 0, unreadable(s, err)
		}
		return when(found, api.WokeOutput), 0, nil
	}
}

func (c *call) read(s *sight, from int64, req api.ReadRequest, options digest.Options) (*api.Output, error) {
	if s.failure != nil {
		return nil, s.failure
	}
	placed := req.Cursor != nil || req.Tail > 0
	if req.Screen != nil && *req.Screen || req.Screen == nil && !placed && options.Filter == nil && c.fullScreen(s) {
		return c.screenOutput(s, options.Budget, !placed), nil
	}
	if !placed {
		output, text, err := c.consume(s, from, options)
		c.countRead(s, text.Text == "")
		return output, err
	}
	digested := s.log.Page
	if req.Cursor == nil {
		digested = s.log.Summarize
	}
	text, err := digested(from, options)
	if err != nil {
		return nil, unreadable(s, err)
	}
	if req.Tail > 0 && options.Filter != nil && text.Lines == 0 && from > 0 {
		c.note(s.p, "none of the last %d lines passes the filter; cursor 0 in place of tail searches the whole log", req.Tail)
	}
	return &api.Output{Text: text.Text, Cursor: text.Next, More: text.More}, nil
}

// countRead notices a lease that is polling.
func (c *call) countRead(s *sight, empty bool) {
	c.lock()
	defer c.unlock()
	if c.leases[c.caller.Lease] == nil {
		return
	}
	reader := s.p.reader(c.caller.Lease)
	if reader.emptyReads++; !empty || s.State.Ended() {
		reader.emptyReads = 0
	}
	if reader.emptyReads >= pollingReads {
		c.note(s.p, "%d empty reads in a row; instead of polling, call process_wait, which returns when something happens", reader.emptyReads)
	}
}
