package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/tend/tend"
	"github.com/tend/tend/api"
)

func resumeCommand(a *app) *cobra.Command {
	request := api.ResumeRequest{Wait: defaultReadyWait}
	cmd := &cobra.Command{
		Use:   "resume",
		Short: "Bring back the servers that a reboot ended",
		Long: `Start again the servers that a reboot or tend daemon stop ended, as they were,
each after what it depends on. A server is a process that a project declares, or
that has a port, a readiness, a health check or a restart policy. A job is never
run again, and neither is what someone stopped.

With resume = true in config.toml, tend does this when it starts.`,
		Example: `  tend resume --dry-run
  tend resume --everywhere`,
		Args:              arguments(),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: a.withClient(func(ctx context.Context, c *tend.Client, _ []string) error {
			request.Everywhere = a.everywhere
			resumed, err := tend.Stack{Client: c}.Resume(ctx, request)
			if err != nil {
				return err
			}
			a.notes(resumed.Notes)
			if len(resumed.Results) == 0 && !a.json {
				return a.printf("Nothing to resume.")
			}
			if !request.DryRun {
				return reportStarts(a, resumed.Results, "tend stop")
			}
			var servers []api.Process
			for _, result := range resumed.Results {
				servers = append(servers, result.Process)
			}
			if a.json {
				return a.printJSON(orEmpty(servers))
			}
			return a.printProcesses(servers)
		}),
	}
	cmd.Flags().BoolVar(&request.DryRun, "dry-run", false, "list what would start, in order")
	cmd.Flags().Var(durationFlag(&request.Wait), "wait", "wait up to `DURATION` for all to be ready; 0 returns at once")
	a.everywhereFlag(cmd)
	return cmd
}
