package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/tend/tend"
	"github.com/tend/tend/api"
)

func pruneCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "prune",
		Short: "Delete ended processes and their logs",
		Long: `Delete the workspace's ended processes and their logs, ending their leftovers
first. Shared servers that the "spare" setting names, such as tmux, are left alone.`,
		Example:           "  tend prune --everywhere",
		Args:              arguments(),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: a.withClient(func(ctx context.Context, c *tend.Client, _ []string) error {
			pruned, err := c.Prune(ctx, api.PruneRequest{Everywhere: a.everywhere})
			if err != nil {
				return err
			}
			if a.json {
				return a.printJSON(orEmpty(pruned.Processes))
			}
			return a.printf("Pruned %s.", count(len(pruned.Processes), "process", "processes"))
		}),
	}
	a.everywhereFlag(cmd)
	return cmd
}
