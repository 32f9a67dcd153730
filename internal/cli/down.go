package cli

import (
	"github.com/spf13/cobra"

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
		RunE: func(cmd *cobra.Command, names []string) error {
			c, err := a.client(cmd.Context())
			if err != nil {
				return err
			}
			request.Names = names
			result, err := c.Down(cmd.Context(), request)
			if err != nil {
				return err
			}
			return a.reportStop(result)
		},
	}
	projectFileFlag(cmd, &request.File)
	cmd.Flags().BoolVar(&request.Force, "force", false, "send KILL at once")
	return cmd
}
