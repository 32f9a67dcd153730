package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/tend/tend"
	"github.com/tend/tend/api"
)

func restartCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "restart NAME",
		Short: "Stop a process and start it again",
		Long: `Stop a process and start it again with the same command, environment, owner and
lifetime. A declared process gets what its project's files say now, and its
dependencies that are down are started. If it has a readiness, restart waits for
the new run, as start does.`,
		Example: "  tend restart web",
	}
	wait := readyWaitFlag(cmd)
	return a.onProcess(cmd, func(ctx context.Context, c *tend.Client, name string) error {
		result, err := c.Restart(ctx, api.RestartRequest{Name: name, Wait: *wait})
		if err != nil {
			return err
		}
		return a.reportStart(result, *wait)
	})
}
