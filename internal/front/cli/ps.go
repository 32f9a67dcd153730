package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/tend/tend"
	"github.com/tend/tend/api"
)

func psCommand(a *app) *cobra.Command {
	var all bool
	cmd := &cobra.Command{
		Use:     "ps",
		Aliases: []string{"ls", "list"},
		Short:   "List processes",
		Long: `List the workspace's processes, oldest first, whoever started them. One that
ended by itself stays listed until it is stopped or pruned.`,
		Example: `  tend ps
  tend ps --all --everywhere --json`,
		Args:              arguments(),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: a.withClient(func(ctx context.Context, c *tend.Client, _ []string) error {
			list, err := c.List(ctx, api.ListRequest{All: all, Everywhere: a.everywhere, Measure: a.usage || a.json})
			if err != nil {
				return err
			}
			defer a.noteStrays(list.Strays)
			if a.json {
				return a.printJSON(orEmpty(list.Processes))
			}
			defer noteDeclared(ctx, a, c, list.Processes)
			return a.printList(list)
		}),
	}
	cmd.Flags().BoolVarP(&all, "all", "a", false, "add the ended processes that have left the list")
	cmd.Flags().BoolVarP(&a.usage, "usage", "u", false, "add the CPU and memory of each tree: now, and in total or at the peak")
	a.everywhereFlag(cmd)
	return acrossHosts(a, cmd, func(ctx context.Context, s *span, _ []string) error {
		return s.ps(ctx, api.ListRequest{All: all, Everywhere: a.everywhere, Measure: a.usage || a.json})
	})
}

func (a *app) printList(list api.ListResult) (err error) {
	if len(list.Processes) == 0 {
		err = a.printf("No processes.")
	} else {
		err = a.printProcesses(list.Processes)
	}
	if err != nil || list.Elsewhere == 0 || a.everywhere {
		return err
	}
	return a.printf("%d running in other workspaces; see tend ps --everywhere.", list.Elsewhere)
}

func (c *console) noteStrays(strays []api.Member) {
	for _, stray := range strays {
		c.notef("pid %d (%s) is an orphan that fits no process; tend daemon stop ends it", stray.PID, stray.Command)
	}
}
