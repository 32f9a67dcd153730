package registry

import (
	"bytes"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/keeper"
	"github.com/tend/tend/internal/sys/tree"
	"github.com/tend/tend/internal/text/screen"
)

// Input types into a process, and waits for its answer.
func (r *Registry) Input(ctx context.Context, caller api.Caller, req api.InputRequest) (api.Result, error) {
	c := r.begin(caller, req.MaxBytes)
	p, err := r.findLogged(caller, req.Name)
	if err != nil {
		return api.Result{}, err
	}
	if err := r.awaitSpawn(p); err != nil {
		return api.Result{}, err
	}
	typed, err := c.typeInto(p, req)
	if err != nil {
		return api.Result{}, err
	}
	if req.Wait <= 0 {
		// Keystrokes from an attached terminal come this way, and have no use for events.
		r.lock()
		defer r.unlock()
		return api.Result{Report: api.Report{Process: r.view(p, caller.Lease)}}, nil
	}
	c.floor = typed
	woke, _, err := c.await(ctx, wait{processes: []*process{p}, goal: c.settled(typed), limit: req.Wait, prompts: true})
	if err != nil {
		return api.Result{}, err
	}
	r.lock()
	if woke == api.WokeTimeout && p.activity.unread > 0 {
		c.note(p, "it has not read %d bytes of its input", p.activity.unread)
	}
	r.unlock()
	if woke == api.WokeInterrupted {
		return c.result(p, woke, showNothing)
	}
	return c.result(p, woke, showUnread)
}

// typeInto sends the input, and returns the cursor after which the answer comes.
func (c *call) typeInto(p *process, req api.InputRequest) (int64, error) {
	s := c.see(p, c.caller.Lease)
	defer s.close()
	doing := fmt.Sprintf("cannot type into %q", p.Name)
	switch {
	case req.Text == nil && len(req.Data) == 0 && len(req.Keys) == 0 && !req.EOF:
		return 0, invalid("there is nothing to type; give text, keys or eof")
	case p.Streams == keeper.Split:
		return 0, api.Errorf(api.Conflict, "%s: it was run with its input closed; start it again as a background process", doing)
	case p.Streams == keeper.Separate:
		return 0, api.Errorf(api.Conflict, "%s: its input carries a protocol; call one of its methods instead", doing)
	case s.State.Ended() && c.caller.Elapsed > 0:
		return s.log.End, nil // the first try of this call may be what ended it
	case s.State != api.Running && s.State != api.Stopping:
		return 0, api.Errorf(api.Conflict, "%s: it is %s, not running; read its output, or restart it", doing, s.State)
	}
	in, err := c.encode(s, req)
	if err != nil {
		return 0, err
	}
	// Even an interrupt alone is sent as input, so that the keeper knows a retry of it.
	typed, err := c.Keeper.Input(s.run.id, c.caller.Request, in.data, in.eof)
	if err != nil {
		if len(in.data) > 0 || !in.interrupt {
			return 0, keeperError(doing, err)
		}
		typed.LogEnd = s.log.End // its input is closed, but it can still be interrupted
	}
	if in.interrupt && !typed.Duplicate {
		if err := c.Keeper.Signal(s.run.id, tree.Int); err != nil {
			return 0, keeperError(doing, err)
		}
	}

	c.lock()
	defer c.unlock()
	if p.run == s.run && !typed.Duplicate {
		if typed.Hidden || p.activity.hidden || p.activity.secret != nil {
			p.keepSecret(in.data)
		}
		if p.activity.waiting != api.NotWaiting {
			c.changed(p)
		}
		a := &p.activity
		a.waiting, a.hidden, a.at, a.typedAt = api.NotWaiting, false, time.Now(), typed.LogEnd+1
		if a.escaped = (time.Time{}); p.Terminal && bytes.HasSuffix(in.data, []byte("\x1b")) {
			a.escaped = a.at
		}
		p.Current.PromptEvent = 0
		c.settleSoon(p)
	}
	return typed.LogEnd, nil
}

// keepSecret gathers what is typed at a hidden prompt, and masks each finished line
// from then on, in case the program prints it. It is never stored.
func (p *process) keepSecret(typed []byte) {
	const longest = 4096
	line := append(p.activity.secret, typed...)
	p.activity.secret = line
	if end := bytes.IndexAny(line, "\r\n\x03\x04"); end >= 0 {
		p.secrets, p.activity.secret = p.secrets.With(string(line[:end])), nil
	} else if len(line) > longest {
		p.activity.secret = nil
	}
}

type input struct {
	data           []byte
	eof, interrupt bool
}

// encode returns the bytes that a request stands for. A pipe has no line
// discipline, so its Enter, Ctrl-C and Ctrl-D are done here.
func (c *call) encode(s *sight, req api.InputRequest) (input, error) {
	in := input{data: req.Data, eof: req.EOF}
	keys := req.Keys
	if req.Text != nil {
		text := *req.Text
		if keys == nil && !req.Paste && !strings.HasSuffix(text, "\n") {
			keys = []string{"Enter"}
		}
		if s.p.Terminal {
			text = strings.NewReplacer("\r\n", "\r", "\n", "\r").Replace(text) // as a keyboard would
		}
		if req.Paste && s.p.Terminal && c.terminalAt(s).Modes().BracketedPaste {
			text = screen.Bracketed(text)
		}
		in.data = append(in.data, text...)
	}
	appCursor := s.p.Terminal && len(keys) > 0 && c.terminalAt(s).Modes().AppCursor
	for _, name := range keys {
		key, err := screen.Keys([]string{name}, appCursor)
		if err != nil {
			return in, invalid("%v", err)
		}
		switch {
		case s.p.Terminal:
			in.data = append(in.data, key...)
		case string(key) == "\r":
			in.data = append(in.data, '\n')
		case string(key) == "\x03":
			in.interrupt = true
		case string(key) == "\x04":
			in.eof = true
		default:
			in.data = append(in.data, key...)
		}
	}
	return in, nil
}
