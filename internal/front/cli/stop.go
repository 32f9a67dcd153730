package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tend/tend/api"
)

func stopCommand(a *app) *cobra.Command {
	var request api.StopRequest
	cmd := &cobra.Command{
		Use:     "stop NAME... | --owner OWNER [--capability CAPABILITY] | --all",
		Aliases: []string{"kill"},
		Short:   "Stop processes, with every descendant",
		Long: `Send TERM to each process's whole tree, and KILL to what is left after the grace
time. stop returns when all of it is gone; it names whatever it could not end,
and then exits with 1. Stopping a process that has ended takes it off the list.`,
		Example: `  tend stop web db
  tend stop --owner codex
  tend stop --all --everywhere --force`,
		Args: cobra.MatchAll(arguments("[NAME...]"), func(cmd *cobra.Command, names []string) error {
			bulk := request.Owner != "" || request.Capability != ""
			switch {
			// An unset shell variable must not widen the selection.
			case cmd.Flags().Changed("owner") && request.Owner == "", cmd.Flags().Changed("capability") && request.Capability == "":
				return errors.New("--owner and --capability cannot be empty")
			case len(names) == 0 && !bulk && !request.All:
				return errors.New("say what to stop: names, --owner, --capability or --all")
			case len(names) > 0 && (bulk || request.All), bulk && request.All:
				return errors.New("give only one of: names, --owner with or without --capability, --all")
			}
			return nil
		}),
		ValidArgsFunction: a.completeNames,
		RunE: func(cmd *cobra.Command, args []string) error {
			c, names, err := a.targets(cmd.Context(), distinct(args))
			if err != nil {
				return err
			}
			request.Names, request.Everywhere = names, a.everywhere
			result, err := c.Stop(cmd.Context(), request)
			if err != nil {
				return err
			}
			return a.reportStop(result)
		},
	}
	cmd.Flags().StringVar(&request.Owner, "owner", "", "stop what `OWNER` started")
	cmd.Flags().StringVar(&request.Capability, "capability", "", "stop what was started for `CAPABILITY`")
	cmd.Flags().BoolVarP(&request.All, "all", "a", false, "stop everything in the workspace")
	cmd.Flags().BoolVarP(&request.Force, "force", "f", false, "send KILL at once")
	a.everywhereFlag(cmd)
	return acrossHosts(a, cmd, func(ctx context.Context, s *span, names []string) error {
		return s.stop(ctx, request, distinct(names))
	})
}

// reportStop prints what a stop did, and fails if anything outlived it.
func (a *app) reportStop(result api.StopResult) (err error) {
	var processes []api.Process
	for _, outcome := range result.Stopped {
		processes = append(processes, outcome.Process)
	}
	switch {
	case a.json:
		err = a.printJSON(orEmpty(result.Stopped))
	case len(processes) == 0:
		a.notef("nothing to stop")
	default:
		err = a.printEach(processes)
	}
	a.notes(result.Notes)
	return cmp.Or(stopFailure(result), err)
}

// stopFailure names whatever outlived a stop, or is nil.
func stopFailure(result api.StopResult) error {
	var failures []string
	for _, outcome := range result.Stopped {
		if len(outcome.Survivors) > 0 {
			failures = append(failures, fmt.Sprintf("%q (still alive: pid %s)", outcome.Name, joinNumbers(outcome.Survivors, ", ")))
		} else if !outcome.Gone {
			failures = append(failures, fmt.Sprintf("%q", outcome.Name))
		}
	}
	if len(failures) > 0 {
		return fmt.Errorf("could not end %s", strings.Join(failures, ", "))
	}
	return nil
}
