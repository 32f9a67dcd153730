package service

import (
	"context"
	"fmt"
	"strings"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/backend"
	"github.com/tend/tend/internal/daemon/output"
	"github.com/tend/tend/internal/daemon/registry"
	"github.com/tend/tend/internal/keeper/proto"
	"github.com/tend/tend/internal/sys/tree"
	"github.com/tend/tend/internal/text/screen"
)

// Input types into a process, and waits for its answer.
func (s *Service) Input(ctx context.Context, caller api.Caller, req api.InputRequest) (api.Result, error) {
	c := s.begin(caller, req.MaxBytes)
	p, err := s.FindLogged(caller, req.Name)
	if err != nil {
		return api.Result{}, err
	}
	if err := c.r.AwaitSpawn(p); err != nil {
		return api.Result{}, err
	}
	typed, err := c.typeInto(p, req)
	if err != nil {
		return api.Result{}, err
	}
	if req.Wait <= 0 {
		// Keystrokes from an attached terminal come this way, and have no use for events.
		return api.Result{Report: api.Report{Process: c.r.Describe(p, caller.Lease)}}, nil
	}
	c.floor = typed
	woke, _, err := c.await(ctx, wait{processes: []*registry.Process{p}, goal: c.answered(typed), limit: req.Wait, prompts: true})
	if err != nil {
		return api.Result{}, err
	}
	c.r.View(func(v *registry.View) {
		if unread := s.Prompts.UnreadInput(v, p); woke == api.WokeTimeout && unread > 0 {
			c.note(p, "it has not read %d bytes of its input", unread)
		}
	})
	if woke == api.WokeInterrupted {
		return c.result(p, woke, showNothing)
	}
	return c.result(p, woke, showUnread)
}

// typeInto sends the input, and returns the cursor after which the answer comes.
func (c *call) typeInto(p *registry.Process, req api.InputRequest) (int64, error) {
	s := c.open(p)
	defer s.Close()
	doing := fmt.Sprintf("cannot type into %q", p.Name)
	switch {
	case req.Text == nil && len(req.Data) == 0 && len(req.Keys) == 0 && !req.EOF:
		return 0, invalid("there is nothing to type; give text, keys or eof")
	case p.Streams == proto.Split:
		return 0, api.Errorf(api.Conflict, "%s: it was run with its input closed; start it again as a background process", doing)
	case p.Streams == proto.Separate:
		return 0, api.Errorf(api.Conflict, "%s: its input carries a protocol; call one of its methods instead", doing)
	case s.State.Ended() && c.caller.Elapsed > 0:
		return s.Log.End, nil // the first try of this call may be what ended it
	case s.State != api.Running && s.State != api.Stopping:
		return 0, api.Errorf(api.Conflict, "%s: it is %s, not running; read its output, or restart it", doing, s.State)
	}
	in, err := encodeInput(s, req)
	if err != nil {
		return 0, err
	}
	// Even an interrupt alone is sent as input, so that the keeper knows a retry of it.
	typed, err := c.r.Keeper.Input(s.Run.ID(), c.caller.Request, in.data, in.eof)
	if err != nil {
		if len(in.data) > 0 || !in.interrupt {
			return 0, backend.Explain(doing, err)
		}
		typed.LogEnd = s.Log.End // its input is closed, but it can still be interrupted
	}
	if in.interrupt && !typed.Duplicate {
		if err := c.r.Keeper.Signal(s.Run.ID(), tree.Int); err != nil {
			return 0, backend.Explain(doing, err)
		}
	}

	c.r.Update(func(tx *registry.Tx) {
		if s.Run.Current(tx.View) && !typed.Duplicate {
			c.svc.Prompts.NoteInput(tx, p, in.data, typed)
		}
	})
	return typed.LogEnd, nil
}

type input struct {
	data           []byte
	eof, interrupt bool
}

// encodeInput returns the bytes that a request stands for. A pipe has no line
// discipline, so its Enter, Ctrl-C and Ctrl-D are done here.
func encodeInput(s *output.Snapshot, req api.InputRequest) (input, error) {
	in := input{data: req.Data, eof: req.EOF}
	keys := req.Keys
	if req.Text != nil {
		text := *req.Text
		if keys == nil && !req.Paste && !strings.HasSuffix(text, "\n") {
			keys = []string{"Enter"}
		}
		if s.Of.Terminal {
			text = strings.NewReplacer("\r\n", "\r", "\n", "\r").Replace(text) // as a keyboard would
		}
		if req.Paste && s.Of.Terminal && s.Terminal().Modes().BracketedPaste {
			text = screen.Bracketed(text)
		}
		in.data = append(in.data, text...)
	}
	appCursor := s.Of.Terminal && len(keys) > 0 && s.Terminal().Modes().AppCursor
	for _, name := range keys {
		key, err := screen.Keys([]string{name}, appCursor)
		if err != nil {
			return in, invalid("%v", err)
		}
		switch {
		case s.Of.Terminal:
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
