package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/tend/tend"
	"github.com/tend/tend/api"
)

func downCommand(a *app) *cobra.Command {
	var request api.DownRequest
	cmd := &cobra.Command{
		Use:   "down [NAME...]",
		Short: "Stop a project's processes",
		Long: `Stop the processes that were started from the project's file, by you or by an
agent, each before what it depends on. Other processes are left alone.`,
		Example:           "  tend down",
		Args:              arguments("[NAME...]"),
		ValidArgsFunction: a.completeNames,
		RunE: a.withClient(func(ctx context.Context, c *tend.Client, names []string) error {
			request.Names = names
			result, err := c.Down(ctx, request)
			if err != nil {
				return err
			}
			return a.reportStop(result)
		}),
	}
	projectFileFlag(cmd, &request.File)
	cmd.Flags().BoolVar(&request.Force, "force", false, "send KILL at once")
	return cmd
}
