package output

import (
	"fmt"
	"sync"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/registry"
	"github.com/tend/tend/internal/sys/logfile"
	"github.com/tend/tend/internal/text/screen"
)

// emulatorIdle is how long an unused emulator keeps its megabytes.
const emulatorIdle = 10 * time.Second

// Terminal plays the part of the terminal for one run.
type Terminal struct {
	*screen.Terminal
	run *registry.Run

	mu       sync.Mutex // orders the answers
	replayTo int64      // output before this may have been answered by an earlier daemon
	idle     *time.Timer
	answered Answered
}

// Answered says when a terminal last answered a query, and where the output ended then.
type Answered struct {
	At  time.Time
	End int64
}

type terminalState struct{ terminal *Terminal }

const terminals registry.RunSlot[terminalState] = "terminal"

// terminalOf returns the terminal of p's current run.
func terminalOf(v *registry.View, p *registry.Process) *Terminal {
	size := p.TerminalSize()
	if p.Run == nil || p.Current.PID == 0 {
		return &Terminal{Terminal: screen.New(reopened(""), 0, size.Cols, size.Rows)}
	}
	state := terminals.Of(v, p)
	if state.terminal == nil {
		state.terminal = &Terminal{Terminal: screen.New(reopened(p.Log), p.Current.LogStart, size.Cols, size.Rows), run: p.Run}
	}
	return state.terminal
}

// attachTerminal answers a run's queries for as long as it lasts.
func attachTerminal(tx *registry.Tx, run *registry.Run) {
	p := run.Process
	if !p.Terminal {
		return
	}
	t := terminalOf(tx.View, p)
	if run.Recovered(tx.View) {
		t.replayTo = End(p.Log)
	}
	tx.Go(func() {
		seen := int64(-1)
		_ = Follow(run.Context(), run.Registry, p, "", func(s *Snapshot) (time.Duration, error) { // it ends with the run
			if s.Log.End > seen {
				seen = s.Log.End
				t.advance(seen)
			}
			return 0, nil
		})
	})
}

// Terminal returns the process's terminal, brought up to date with the snapshot.
func (s *Snapshot) Terminal() *Terminal {
	t := registry.Get(s.r, func(v *registry.View) *Terminal { return terminalOf(v, s.Of) })
	t.advance(s.Log.End)
	return t
}

// FullScreen reports whether a program that draws the whole screen is running.
func (s *Snapshot) FullScreen() bool {
	return s.Of.Terminal && s.State == api.Running && s.Terminal().FullScreen()
}

// Screen returns the terminal's styled contents, masked.
func (s *Snapshot) Screen() api.Screen {
	view := s.Terminal().Rows(s.Log.Secrets.MaskPieces)
	for y, spans := range view.Rows {
		if spans == nil {
			view.Rows[y] = []api.Span{} // not null in JSON
		}
	}
	return api.Screen{Size: api.Size{Cols: view.Cols, Rows: len(view.Rows)}, Rows: view.Rows,
		CursorCol: view.Cursor.X, CursorRow: view.Cursor.Y, CursorHidden: !view.Cursor.Visible}
}

// Answered tells of the last answer to a query. It is zero if there has been none.
func (t *Terminal) Answered() Answered {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.answered
}

// RepaintAt returns the bytes that draw the screen as it is, and the cursor at which it is so.
func (t *Terminal) RepaintAt() ([]byte, int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.Repaint(), t.Offset()
}

// advance takes in the output up to end, and answers its queries. Each answer has
// the query's offset for its id, so the keeper drops one that it has had before.
func (t *Terminal) advance(end int64) {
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
		if t.run.Context().Err() == nil {
			_, _ = t.run.Registry.Keeper.Input(t.run.ID(), fmt.Sprintf("query-%d", answer.Offset), answer.Bytes, false) // it may just have exited
			t.answered = Answered{time.Now(), end}
		}
	}
	if t.idle == nil {
		t.idle = time.AfterFunc(emulatorIdle, t.Sleep)
	}
	t.idle.Reset(emulatorIdle)
}

// reopened is a log that holds no descriptor between reads.
type reopened string

func (path reopened) Read(p []byte, off int64) (int, int64, error) {
	reader := logfile.Open(string(path))
	defer reader.Close()
	return reader.Read(p, off)
}
