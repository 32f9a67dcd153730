package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tend/tend"
	"github.com/tend/tend/api"
)

func daemonCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "daemon",
		Short: "Look at, restart or stop the daemon",
		Long: `The daemon decides what happens to processes. The keeper is its parent and
theirs, and holds their output, so the daemon can be replaced while they run.`,
	}
	cmd.AddCommand(daemonStatusCommand(a), daemonRestartCommand(a), daemonStopCommand(a), daemonRunCommand(a))
	return cmd
}

func daemonStatusCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:               "status",
		Short:             "Show the daemon's and keeper's pids and versions",
		Long:              "Show the daemon's and keeper's pids and versions. If none is running, this starts none, and exits with 1.",
		Example:           "  tend daemon status --json",
		Args:              arguments(),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			a.noStart = true
			c, err := a.client(cmd.Context())
			if err != nil {
				return err
			}
			status, err := c.Status(cmd.Context())
			if err != nil {
				return err
			}
			return a.printStatus(status)
		},
	}
}

func daemonRestartCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:               "restart",
		Short:             "Replace the daemon, leaving commands running",
		Long:              "Replace the daemon with a new one, which rereads config.toml. Commands go on running, and no output is lost.",
		Example:           "  tend daemon restart",
		Args:              arguments(),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: a.withClient(func(ctx context.Context, c *tend.Client, _ []string) error {
			status, err := c.RestartDaemon(ctx)
			if err != nil {
				return err
			}
			return a.printStatus(status)
		}),
	}
}

func (a *app) printStatus(status api.Status) error {
	if a.json {
		return a.printJSON(status)
	}
	t := a.table()
	t.row(cell{faint, "daemon:"}, fmt.Sprintf("pid %d, version %s, up %s", status.DaemonPID, status.Version, shortDuration(time.Since(status.StartedAt))))
	t.row(cell{faint, "keeper:"}, fmt.Sprintf("pid %d, version %s", status.KeeperPID, status.KeeperVersion))
	t.row(cell{faint, "home:"}, status.Home)
	t.row(cell{faint, "live:"}, count(status.Live, "process", "processes")+", "+count(status.Leases, "lease", "leases"))
	return t.print()
}

func daemonStopCommand(a *app) *cobra.Command {
	var yes bool
	cmd := &cobra.Command{
		Use:   "stop",
		Short: "Stop every process, the daemon and the keeper",
		Long: `Stop the processes of every workspace, then the daemon and keeper, and return
once all are gone. If anything is live, this asks first, or needs --yes. It
succeeds if no daemon is running.`,
		Example:           "  tend daemon stop --yes",
		Args:              arguments(),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := a.shutDown(cmd.Context(), yes); err != nil || !a.json {
				return err
			}
			return a.printJSON(map[string]bool{"running": false})
		},
	}
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask, even if processes are live")
	return cmd
}

func (a *app) shutDown(ctx context.Context, confirmed bool) error {
	a.noStart = true
	c, err := a.client(ctx)
	if err != nil {
		return err
	}
	shutdown := c.Shutdown
	if a.link != nil {
		shutdown = a.link.Shutdown
	}
	err = shutdown(ctx, api.ShutdownRequest{Confirmed: confirmed})
	if api.KindOf(err) != api.Conflict || confirmed {
		return err
	}
	status, err := c.Status(ctx)
	if err != nil {
		return err
	}
	live := count(status.Live, "live process", "live processes")
	if !isTerminal(a.stdin) || !isTerminal(a.stderr) {
		return fmt.Errorf("that would stop %s; see tend ps --everywhere, then pass --yes", live)
	}
	fmt.Fprintf(a.stderr, "Stop %s, in every workspace? [y/N] ", live)
	answer, _ := bufio.NewReader(a.stdin).ReadString('\n') // the end of input is a no
	if answer = strings.ToLower(strings.TrimSpace(answer)); answer != "y" && answer != "yes" {
		return errors.New("nothing was stopped")
	}
	return shutdown(ctx, api.ShutdownRequest{Confirmed: true})
}
