package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/tend/tend"
	"github.com/tend/tend/api"
)

func attachCommand(a *app) *cobra.Command {
	v := viewer{app: a}
	cmd := &cobra.Command{
		Use:   "attach NAME",
		Short: "Join a process's terminal",
		Long: `Show the screen of a process that was started with a terminal, and type into it.
Ctrl-] detaches, and leaves it running. Any number of people can attach at once,
and an agent loses none of the output. What you type at a password prompt reaches
the program and nothing else.

If the process ends while you are attached, attach exits with its status.`,
		Example: `  tend attach repl
  tend attach deploy --read-only`,
	}
	detach := detachKeyFlag(cmd)
	cmd.Flags().BoolVarP(&v.readOnly, "read-only", "r", false, "only watch: send no keys, and leave its size alone")
	return a.onProcess(cmd, func(ctx context.Context, c *tend.Client, name string) error {
		detail, err := c.Show(ctx, name)
		if err != nil {
			return err
		}
		switch p := detail.Process; {
		case p.Kind != api.KindTerminal:
			return fmt.Errorf("%q has no terminal; use tend logs -f and tend send, or start it with --terminal", p.Name)
		case p.State.Ended():
			return fmt.Errorf("%q has ended: %s; tend logs has its output", p.Name, stateOf(p).text)
		case !a.remote() && slices.ContainsFunc(detail.Tree, func(m api.Member) bool { return m.PID == os.Getpid() }):
			return fmt.Errorf("this is the terminal of %q, and its output would repeat without end; attach from another", p.Name)
		case !isTerminal(a.stdin) || !isTerminal(a.stdout):
			return misusef("attach needs a terminal; in a script, use tend send and tend logs")
		}
		v.client, v.detach = c, *detach
		p, err := v.view(ctx, detail.Process, api.LogsRequest{Name: detail.ID, Follow: true})
		if errors.Is(err, errDetached) {
			a.notef("detached from %q, which goes on", p.Name)
			return nil
		}
		if err != nil {
			return err
		}
		a.notef("%s", describe(p))
		return exitStatus(statusOf(p))
	})
}
