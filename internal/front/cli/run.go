package cli

import (
	"context"
	"os/signal"

	"github.com/spf13/cobra"

	"github.com/tend/tend/api"
)

func runCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run [flags] [NAME] [-- COMMAND]",
		Short: "Run a command in the foreground",
		Long: `Run a command as start does, but stay with it: show its output, pass on stdin,
and exit with its status (128+n for a signal, 124 for --timeout). Its whole tree
ends with tend run, however that ends. The command's stdout and stderr both come
on stdout, from its log, and a slow reader holds the command back as a pipe does.
The status is 1 if a pipe or file missed some output all the same, as on a full
disk, or if tend interrupt moved the command to the background.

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
	lease, err := a.foregroundLease(ctx, c)
	if err != nil {
		return err
	}
	defer lease.Close()

	interactive := !a.json && isTerminal(a.stdin) && isTerminal(a.stdout) && !inBackground(a.stdin)
	if request.Foreground = true; request.Terminal && interactive {
		request.Size = sizeOf(a.stdout)
	}
	// From before the start, so that the command never runs without being given its Ctrl-C.
	caught := catchEndings()
	defer signal.Stop(caught)
	result, err := lease.Start(ctx, request)
	if err != nil {
		return err
	}
	a.notes(result.Notes)
	if why := result.Process.WaitingFor; why != "" {
		a.notef("waiting: %s", why)
	}
	f := foreground{app: a, client: c, process: result.Process, reused: result.Reused}
	logs := api.LogsRequest{Name: f.process.ID, Follow: true, Foreground: !f.reused, Cursor: new(int64(0))}
	if f.reused {
		a.notef("%q was already running; Ctrl-C leaves it so", f.process.Name)
		logs.Cursor, logs.Tail = nil, new(0)
		signal.Stop(caught)
	}
	switch {
	case f.process.Kind != api.KindTerminal || !interactive:
		err = f.follow(ctx, logs, caught)
	case len(caught) > 0:
		err = endedBy(<-caught)
	default:
		signal.Stop(caught)
		err = f.join(ctx, logs, detach)
	}
	if err != nil {
		return err
	}
	return f.finish(ctx)
}
