package cli

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/tend/tend"
	"github.com/tend/tend/api"
)

// errNotReading says that a process has ended or closed its input.
var errNotReading = errors.New("it takes no more input")

// forwardStdin passes stdin on until it ends, or the process takes no more, which
// in a pipeline is no error either.
func (a *app) forwardStdin(ctx context.Context, c *tend.Client, p api.Process) error {
	buffer := make([]byte, 32<<10)
	for {
		// Nothing tells a running job that it has been brought to the foreground.
		for inBackground(a.stdin) {
			if !pause(ctx, 200*time.Millisecond) {
				return nil
			}
		}
		n, err := io.ReadAtLeast(a.stdin, buffer, 1)
		input := api.InputRequest{Name: p.ID, Data: buffer[:n], EOF: err != nil}
		if err = deliver(ctx, c, p.Kind, input); errors.Is(err, errNotReading) {
			return nil
		}
		if err != nil || input.EOF {
			return err
		}
	}
}

// deliver holds input back while the process has a full queue, or waits for a dependency or a restart.
func deliver(ctx context.Context, c *tend.Client, kind api.Kind, input api.InputRequest) error {
	wasRunning := false
	for delay := time.Millisecond; ; delay = min(2*delay, 250*time.Millisecond) {
		_, err := c.Input(ctx, input)
		switch refusal := api.KindOf(err); {
		case refusal == api.Limit && kind != api.KindTerminal:
			// A terminal's limit may be that on a line, which no wait would lift.
		case refusal == api.Conflict && wasRunning:
			return errNotReading
		case refusal == api.Conflict:
			// Its run may have begun since the refusal, so only a second one counts.
			detail, err := c.Show(ctx, input.Name)
			if err != nil {
				return err
			}
			wasRunning = detail.State != api.Pending && detail.State != api.Backoff && detail.State != api.Watching
		default:
			return err
		}
		if !pause(ctx, delay) {
			return ctx.Err()
		}
	}
}

// pause waits for a time, and reports whether ctx outlasted it.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
