package registry

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/keeper"
	"github.com/tend/tend/internal/text/digest"
	"github.com/tend/tend/internal/text/screen"
)

const (
	// emulatorIdle is how long an unused emulator keeps its megabytes.
	emulatorIdle = 10 * time.Second
	// frameTime paces the screens that are sent to a viewer.
	frameTime = 30 * time.Millisecond
)

// terminal plays the part of the terminal for one run.
type terminal struct {
	*screen.Terminal
	run *Run

	mu       sync.Mutex // orders the answers
	replayTo int64      // output before this may have been answered by an earlier daemon
	idle     *time.Timer
}

func (p *process) size() api.Size {
	if !p.Terminal {
		return api.Size{}
	}
	return cmp.Or(p.Current.Size, p.Size, api.Size{Cols: 120, Rows: 40})
}

// terminalOf returns the terminal of p's current run. The caller holds the mutex.
func (r *Registry) terminalOf(p *process) *terminal {
	size := p.size()
	if p.run == nil || p.Current.PID == 0 {
		return &terminal{Terminal: screen.New(reopened(""), 0, size.Cols, size.Rows)}
	}
	if p.run.terminal == nil {
		p.run.terminal = &terminal{Terminal: screen.New(reopened(p.log), p.Current.LogStart, size.Cols, size.Rows), run: p.run}
	}
	return p.run.terminal
}

// terminalAt returns the terminal, brought up to date with a sight.
func (r *Registry) terminalAt(s *sight) *terminal {
	r.lock()
	t := r.terminalOf(s.p)
	r.unlock()
	t.advance(s.log.End)
	return t
}

// advance takes in the output up to end, and answers its queries. Each answer has
// the query's offset for its id, so the keeper drops one that it has had before.
func (t *terminal) advance(end int64) {
	if t.run == nil {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	var answers []screen.Answer
	if t.replayTo > 0 {
		answers, t.replayTo = t.CatchUp(t.replayTo), 0
	}
	for _, answer := range append(answers, t.Advance(end)...) {
		if t.run.ctx.Err() == nil {
			_, _ = t.run.r.Keeper.Input(t.run.id, fmt.Sprintf("query-%d", answer.Offset), answer.Bytes, false) // it may just have exited
		}
	}
	if t.idle == nil {
		t.idle = time.AfterFunc(emulatorIdle, t.Sleep)
	}
	t.idle.Reset(emulatorIdle)
}

// follow answers queries for as long as the run lasts.
func (t *terminal) follow() {
	p := t.run.p
	w := t.run.r.newWaiter(p)
	defer w.close()
	for seen := int64(-1); ; {
		if end := logEnd(p.log); end > seen {
			t.advance(end)
			seen = end
		}
		w.watch(p.log, seen)
		if w.sleep(t.run.ctx, forever) != nil {
			return
		}
	}
}

func (r *Registry) fullScreen(s *sight) bool {
	return s.p.Terminal && s.State == api.Running && r.terminalAt(s).FullScreen()
}

// screenOutput returns the rendered screen. If consume is set, it stands for all unread output.
func (c *call) screenOutput(s *sight, budget int, consume bool) *api.Output {
	text := c.terminalAt(s).Text(s.log.Secrets.MaskPieces)
	output := &api.Output{Text: digest.Clip(text, budget), Cursor: s.unread, Screen: true}
	if consume {
		c.consumed(s, s.unread, s.log.End, false)
		output.Cursor = s.log.End
	}
	return output
}

func (r *Registry) findTerminal(c api.Caller, name string) (*process, error) {
	p, err := r.findLogged(c, name)
	if err == nil && !p.Terminal {
		return nil, api.Errorf(api.Conflict, "%q has no terminal; follow its log and send it lines, or start it again on a terminal", p.Name)
	}
	return p, err
}

// Resize changes the size of a process's terminal, for later runs too.
func (r *Registry) Resize(_ context.Context, c api.Caller, req api.ResizeRequest) (api.Empty, error) {
	p, err := r.findTerminal(c, req.Name)
	if err = cmp.Or(err, validateSize(req.Size)); err != nil {
		return api.Empty{}, err
	}
	if err := r.awaitSpawn(p); err != nil {
		return api.Empty{}, err
	}
	s := r.see(p, "")
	defer s.close()
	// The emulator goes first, since the program redraws as soon as the keeper is told.
	r.terminalAt(s).Resize(req.Size.Cols, req.Size.Rows)
	r.lock()
	p.Current.Size = req.Size
	r.touch(p)
	r.unlock()
	if s.State == api.Running {
		if err := r.Keeper.Resize(s.run.id, keeper.Size(req.Size)); err != nil {
			return api.Empty{}, keeperError(fmt.Sprintf("cannot resize %q", p.Name), err)
		}
	}
	return api.Empty{}, nil
}

// Screens streams a terminal's screen whenever it changes, until the process ends.
func (r *Registry) Screens(ctx context.Context, c api.Caller, req api.Target, send func(api.Screen) error) error {
	p, err := r.findTerminal(c, req.Name)
	if err != nil {
		return err
	}
	w := r.newWaiter(p)
	defer w.close()
	type drawn struct {
		end  int64
		size api.Size
	}
	for last := (drawn{end: -1}); ; {
		s := r.see(p, "")
		t := r.terminalAt(s)
		s.close()
		r.lock()
		now := drawn{s.log.End, p.size()}
		r.unlock()
		if now != last {
			last = now
			if err := send(picture(t.Rows(s.log.Secrets.MaskPieces))); err != nil {
				return err
			}
		}
		if s.State.Ended() {
			return nil
		}
		w.watch(p.log, s.log.End)
		if err := cmp.Or(pause(ctx, frameTime), w.sleep(ctx, forever)); err != nil {
			return err
		}
	}
}

func picture(view screen.View) api.Screen {
	rows := make([][]api.Span, len(view.Rows))
	for y, runs := range view.Rows {
		rows[y] = make([]api.Span, len(runs))
		for x, run := range runs {
			rows[y][x] = api.Span(run)
		}
	}
	return api.Screen{Size: api.Size{Cols: view.Cols, Rows: len(rows)}, Rows: rows,
		CursorCol: view.Cursor.X, CursorRow: view.Cursor.Y, CursorHidden: !view.Cursor.Visible}
}
