package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"syscall"
	"time"

	"golang.org/x/term"

	"github.com/tend/tend"
	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/text/screen"
)

// maxViewLag bounds how far a viewer falls behind. A slow terminal does not slow the
// program, so without it a flood would scroll on long after the person's Ctrl-C.
const maxViewLag = 1 << 20

var errDetached = errors.New("detached")

// A viewer joins the person's terminal to a process's.
type viewer struct {
	app      *app
	client   *tend.Client
	detach   detachKey
	readOnly bool

	// interrupted is set if tend interrupt ended the view.
	interrupted bool
}

// view returns the process as last seen, once its stream has ended, the person has
// detached ([errDetached]), a signal has come, or the daemon is lost. Each of
// those ways out restores the terminal.
func (v *viewer) view(ctx context.Context, p api.Process, logs api.LogsRequest) (api.Process, error) {
	defer outliveBrokenPipe()()
	ctx, release := untilSignal(ctx)
	defer release()
	ctx, leave := context.WithCancelCause(ctx)
	defer leave(nil)

	in := int(v.app.stdin.Fd())
	cooked, err := term.MakeRaw(in)
	if err != nil {
		return p, fmt.Errorf("cannot take over the terminal: %w", err)
	}
	enableEscapes(v.app.stdout)
	modes := screen.NewUndoer()
	defer func() {
		// Both fail only if the terminal has gone.
		_, _ = io.WriteString(v.app.stdout, modes.Undo())
		_ = term.Restore(in, cooked)
	}()

	go v.readKeys(ctx, p.ID, leave)
	if !v.readOnly {
		// Before the stream, so that the first screen is drawn at our size.
		resize := v.resizer(ctx, p.ID)
		resize()
		go onResize(ctx, resize)
	}

	logs.Format, logs.MaxLag = api.LogTerminal, maxViewLag
	for {
		behind, err := v.draw(ctx, logs, modes, &p)
		if ctx.Err() != nil {
			return p, context.Cause(ctx)
		}
		if !behind {
			return p, err
		}
		// What was skipped may have changed any mode, so begin again from the current screen.
		_, _ = io.WriteString(v.app.stdout, modes.Undo())
		modes, logs.Cursor = screen.NewUndoer(), nil
	}
}

// draw copies the stream to the terminal until it ends or skips, and keeps p current.
func (v *viewer) draw(ctx context.Context, logs api.LogsRequest, modes *screen.Undoer, p *api.Process) (skipped bool, err error) {
	for chunk, err := range v.client.Logs(ctx, logs) {
		if err != nil || chunk.Lost > 0 {
			return err == nil, err
		}
		modes.Observe(chunk.Data)
		if _, err := v.app.stdout.Write(chunk.Data); err != nil {
			return false, endedByWrite(err)
		}
		if chunk.Process != nil {
			*p, v.interrupted = *chunk.Process, chunk.Interrupted
		}
	}
	return false, nil
}

// resizer returns a function that passes our size on, if it has changed.
func (v *viewer) resizer(ctx context.Context, id string) func() {
	var sent api.Size
	return func() {
		// It fails between runs; a screen of the wrong size is no reason to leave.
		if size := sizeOf(v.app.stdout); size != sent && v.client.Resize(ctx, id, size) == nil {
			sent = size
		}
	}
}

// readKeys passes keys on until the detach key. They are sent from a queue, so
// that detaching works while the daemon is out of reach.
func (v *viewer) readKeys(ctx context.Context, id string, leave context.CancelCauseFunc) {
	queue, drained := make(chan []byte, 4096), make(chan struct{})
	go func() {
		defer close(drained)
		for keys := range queue {
			// Over a slow link, what was typed during one round trip goes in the next.
			for len(queue) > 0 && len(keys) < 16<<10 {
				keys = append(keys, <-queue...)
			}
			// A refusal, as of a line that is too long, rings the bell as a terminal does.
			if _, err := v.client.Input(ctx, api.InputRequest{Name: id, Data: keys}); err != nil && ctx.Err() == nil {
				fmt.Fprint(v.app.stdout, "\a")
			}
		}
	}()

	buffer, cause := make([]byte, 4096), errDetached
	for {
		n, err := v.app.stdin.Read(buffer)
		if err != nil {
			cause = endedBy(syscall.SIGHUP)
			break
		}
		keys, detached := v.detach.cut(buffer[:n])
		if len(keys) > 0 && !v.readOnly {
			queue <- append([]byte(nil), keys...)
		}
		if detached {
			break
		}
	}
	close(queue)
	select {
	case <-drained:
	case <-time.After(2 * time.Second):
	}
	leave(cause)
}
