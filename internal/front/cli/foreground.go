package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/tend/tend"
	"github.com/tend/tend/api"
)

// foreground is a process that tend run stays with.
type foreground struct {
	app     *app
	client  *tend.Client
	process api.Process
	// reused says that it is someone else's: it gets neither our stdin nor our signals.
	reused bool
	// interrupted says that tend interrupt released us, and lost how much output we fell too far behind for.
	interrupted bool
	lost        int64
}

// join stays with the process as tend attach does.
func (f *foreground) join(ctx context.Context, logs api.LogsRequest, detach detachKey) (err error) {
	v := viewer{app: f.app, client: f.client, detach: detach}
	f.process, err = v.view(ctx, f.process, logs)
	f.interrupted = v.interrupted
	switch {
	case f.reused:
	case errors.Is(err, errDetached):
		// It fails if the process has just ended, which finish then reports.
		if _, err := f.client.Background(ctx, f.process.ID); api.KindOf(err) == api.Unavailable {
			return err
		}
	case err != nil && api.KindOf(err) != api.Unavailable:
		f.stop(ctx, f.process.ID)
	}
	if errors.Is(err, errDetached) {
		return nil
	}
	return err
}

// follow copies output and input until the process ends or moves to the background.
func (f *foreground) follow(ctx context.Context, logs api.LogsRequest, caught chan os.Signal) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	ending := make(chan os.Signal, 1)
	if !f.reused {
		go f.forwardSignals(ctx, logs.Name, caught, ending)
		go func(p api.Process) {
			// Without the rest of its input it would wait for ever, or do half its work.
			if err := f.app.forwardStdin(ctx, f.client, p); err != nil && ctx.Err() == nil {
				f.app.notef("%v", err)
				f.stop(ctx, p.ID)
			}
		}(f.process)
	}
	out := f.app.stdout
	if f.app.json {
		out = f.app.stderr
	}
	// Were we to die of a closed pipe, another machine would take that for a dropped link, and wait.
	defer outliveBrokenPipe()()
	logs.Format = api.LogRaw
	for chunk, err := range f.client.Logs(ctx, logs) {
		if err != nil {
			return err
		}
		f.app.noteLost(chunk)
		f.app.notes(chunk.Notes)
		f.interrupted, f.lost = chunk.Interrupted, f.lost+chunk.Lost
		if _, err := out.Write(chunk.Data); err != nil {
			if !f.reused {
				f.stop(ctx, logs.Name)
			}
			return endedByWrite(err)
		}
		if chunk.Process != nil {
			f.process = *chunk.Process
		}
	}
	select {
	case s := <-ending:
		return endedBy(s)
	default:
		return nil
	}
}

// forwardSignals passes the first Ctrl-C on. Any other signal goes to ending and stops the tree.
func (f *foreground) forwardSignals(ctx context.Context, id string, caught chan os.Signal, ending chan<- os.Signal) {
	refused := make(chan os.Signal, 1)
	for interrupted := false; ; interrupted = true {
		var s os.Signal
		select {
		case <-ctx.Done():
			return
		case s = <-caught:
		case s = <-refused:
		}
		if s == syscall.SIGINT && !interrupted {
			go func() {
				// Between two runs there is nobody to pass it to.
				if _, err := f.client.Input(ctx, api.InputRequest{Name: id, Keys: []string{"C-c"}}); err != nil {
					refused <- s
				}
			}()
			continue
		}
		// Yet another ends us at once, and the lease's end finishes the stop.
		signal.Stop(caught)
		ending <- s
		f.stop(ctx, id)
		return
	}
}

func (f *foreground) stop(ctx context.Context, id string) {
	if _, err := f.client.Stop(ctx, api.StopRequest{Names: []string{id}}); err != nil && ctx.Err() == nil {
		f.app.notef("%v", err)
	}
}

// finish reports how the process stands now that we leave it.
func (f *foreground) finish(ctx context.Context) (err error) {
	if !f.process.State.Ended() && !f.reused {
		// Our lease is about to end, and would take the process with it.
		if f.process, err = f.client.Keep(ctx, f.process.ID); err != nil {
			return err
		}
	}
	p := f.process
	if f.app.json {
		if err := f.app.printJSON(p); err != nil {
			return err
		}
	}
	switch {
	case p.State.Ended():
	case f.interrupted: // "tend run -- make test && deploy" must not go on
		return fmt.Errorf("released by tend interrupt; %q goes on in the background, and tend wait gives its status", p.Name)
	default:
		f.app.notef("%q goes on in the background; see tend logs -f", p.Name)
		return nil
	}
	// Like a shell, say nothing of an exit code or of the Ctrl-C that was just typed.
	if p.State != api.Exited || p.Exit.Code == nil && p.Exit.Signal != "SIGINT" {
		f.app.notef("%s", describe(p))
	}
	if p.DroppedOutput != nil {
		f.app.notef("%s", p.DroppedOutput)
	}
	if (f.lost > 0 || p.DroppedOutput != nil) && statusOf(p) == 0 && !isTerminal(f.app.stdout) {
		return errors.New("the command succeeded, but its output is incomplete")
	}
	return exitStatus(statusOf(p))
}
