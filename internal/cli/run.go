package cli

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/tend/tend"
	"github.com/tend/tend/api"
)

// remoteGrace lets a run on another machine outlast a dropped link.
const remoteGrace = api.Duration(30 * time.Second)

func runCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run [flags] [NAME] [-- COMMAND]",
		Short: "Run a command in the foreground",
		Long: `Run a command as start does, but stay with it: show its output, pass on stdin,
and exit with its status (128+n for a signal, 124 for --timeout). Its whole tree
ends with tend run, however that ends.

Ctrl-C is passed on, and a second one stops the tree. With --terminal on a
terminal, run behaves as attach, and detaching leaves the command running, as
tend background does. With --json the output goes to stderr, and the ended
process to stdout.`,
		Example: `  tend run --timeout 10m --memory-limit 2G -- make test
  tend run --name shell --terminal -- bash`,
	}
	spec := a.specFlags(cmd)
	detach := detachKeyFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		request, err := spec.build()
		if err != nil {
			return err
		}
		return a.run(cmd.Context(), request, *detach)
	}
	return cmd
}

func (a *app) run(ctx context.Context, request api.StartRequest, detach detachKey) error {
	c, err := a.client(ctx)
	if err != nil {
		return err
	}
	var hold api.LeaseRequest
	if a.remote() {
		hold.Grace = remoteGrace
	}
	lease, err := c.OpenLease(ctx, hold)
	if err != nil {
		return err
	}
	defer lease.Close()

	interactive := !a.json && isTerminal(a.stdin) && isTerminal(a.stdout) && !inBackground(a.stdin)
	if request.Foreground = true; request.Terminal && interactive {
		request.Size = sizeOf(a.stdout)
	}
	result, err := lease.Start(ctx, request)
	if err != nil {
		return err
	}
	a.notes(result.Notes)
	f := foreground{app: a, client: c, process: result.Process, reused: result.Reused}
	logs := api.LogsRequest{Name: f.process.ID, Follow: true, Foreground: !f.reused, Cursor: new(int64(0))}
	if f.reused {
		a.notef("%q was already running; Ctrl-C leaves it so", f.process.Name)
		logs.Cursor, logs.Tail = nil, new(0)
	}
	if f.process.Kind == api.KindTerminal && interactive {
		err = f.join(ctx, logs, detach)
	} else {
		err = f.follow(ctx, logs)
	}
	if err != nil {
		return err
	}
	return f.finish(ctx)
}

// foreground is a process that tend run stays with.
type foreground struct {
	app     *app
	client  *tend.Client
	process api.Process
	// reused says that it is someone else's: it gets neither our stdin nor our signals.
	reused bool
}

// join stays with the process as tend attach does.
func (f *foreground) join(ctx context.Context, logs api.LogsRequest, detach detachKey) (err error) {
	v := viewer{app: f.app, client: f.client, detach: detach}
	f.process, err = v.view(ctx, f.process, logs)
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
func (f *foreground) follow(ctx context.Context, logs api.LogsRequest) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	ending := make(chan os.Signal, 1)
	if !f.reused {
		caught := catchEndings()
		defer signal.Stop(caught)
		go f.forwardSignals(ctx, logs.Name, caught, ending)
		go f.forwardStdin(ctx, logs.Name)
	}
	out := f.app.stdout
	if f.app.json {
		out = f.app.stderr
	}
	logs.Format = api.LogRaw
	for chunk, err := range f.client.Logs(ctx, logs) {
		if err != nil {
			return err
		}
		f.app.noteLost(chunk)
		if _, err := out.Write(chunk.Data); err != nil {
			return err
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
	for interrupted := false; ; interrupted = true {
		select {
		case <-ctx.Done():
			return
		case s := <-caught:
			if s == syscall.SIGINT && !interrupted {
				go func() {
					_, _ = f.client.Input(ctx, api.InputRequest{Name: id, Keys: []string{"C-c"}}) // the next one stops it anyway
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
}

func (f *foreground) stop(ctx context.Context, id string) {
	if _, err := f.client.Stop(ctx, api.StopRequest{Names: []string{id}}); err != nil && ctx.Err() == nil {
		f.app.notef("%v", err)
	}
}

// forwardStdin ends when the process takes no more, which is no error for a pipe either.
func (f *foreground) forwardStdin(ctx context.Context, id string) {
	buffer := make([]byte, 32<<10)
	for {
		// Nothing tells a running job that it has been brought to the foreground.
		for inBackground(f.app.stdin) {
			if !pause(ctx, 200*time.Millisecond) {
				return
			}
		}
		n, err := f.app.stdin.Read(buffer)
		input := api.InputRequest{Name: id, Data: buffer[:n], EOF: err != nil}
		if typeInto(ctx, f.client, input) != nil || input.EOF {
			return
		}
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
	if !p.State.Ended() {
		f.app.notef("%q goes on in the background; see tend logs -f", p.Name)
		return nil
	}
	// Like a shell, say nothing of an exit code or of the Ctrl-C that was just typed.
	if p.State != api.Exited || p.Exit.Code == nil && p.Exit.Signal != "SIGINT" {
		f.app.notef("%s", describe(p))
	}
	return exitStatus(statusOf(p))
}
