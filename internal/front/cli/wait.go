package cli

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/tend/tend/api"
)

func waitCommand(a *app) *cobra.Command {
	var request api.WaitRequest
	var timeout *api.Duration
	var anyOne, fromNow bool
	cmd := &cobra.Command{
		Use:   "wait [NAME...]",
		Short: "Wait until processes end, are ready, have rebuilt, prompt or print a line",
		Long: `Wait until all the named processes get there, and print how each stands.

A wait for the exit passes on the command's own status; of several, the first
that is not 0. Any other wait exits with 1 if a process ends before it gets
there. One that runs out exits with 124, and leaves the processes alone.

--for settled waits until watchers have finished with your last edit, and prints
that cycle's output. It exits with 0 for pass, 1 for fail and 3 for unknown. It
needs no names, and then covers all the workspace's watchers.`,
		Example: `  tend wait tests
  tend wait web db --for ready --timeout 30s
  tend wait --for settled
  tend wait web --pattern 'compiled in \d+' --new`,
		Args: func(cmd *cobra.Command, args []string) error {
			switch given := cmd.Flags().Changed("pattern"); {
			case len(args) == 0 && request.Until != api.WokeSettled:
				return arguments("NAME...")(cmd, args)
			case given && request.Pattern == "":
				return errors.New("--pattern is empty")
			case fromNow && !given:
				return errors.New("--new needs --pattern")
			}
			return nil
		},
		ValidArgsFunction: a.completeNames,
		RunE: func(cmd *cobra.Command, args []string) error {
			c, names, err := a.targets(cmd.Context(), distinct(args))
			if err != nil {
				return err
			}
			request.Names, request.MinCompleted, request.Wait = names, len(names), api.Forever
			if anyOne {
				request.MinCompleted = 1
			}
			if timeout != nil {
				request.Wait = *timeout
			}
			if fromNow {
				request.Cursor = new(int64(-1))
			}
			if request.Until == "" && request.Pattern == "" {
				request.Until = api.WokeExit
			}
			result, err := c.Wait(cmd.Context(), request)
			if err != nil {
				return err
			}
			if request.Until == api.WokeSettled {
				return reportSettled(a, request, result)
			}
			return a.reportWait(request, result)
		},
	}
	choiceFlag(cmd, &request.Until, "for", "wait for this `STATE`: exit (the default), ready, settled, input or quiet",
		string(api.WokeExit), string(api.WokeReady), string(api.WokeSettled), string(api.WokeInput), string(api.WokeQuiet))
	cmd.Flags().StringVar(&request.Pattern, "pattern", "", "wait for a line of this run's output that matches `RE`")
	cmd.Flags().BoolVar(&fromNow, "new", false, "match --pattern only against what is printed from now on")
	cmd.Flags().BoolVar(&anyOne, "any", false, "return when the first of them gets there")
	cmd.Flags().Var(optional(&timeout, api.ParseDuration), "timeout", "give up after `DURATION` (default: never)")
	a.everywhereFlag(cmd)
	return cmd
}

func (a *app) reportWait(request api.WaitRequest, result api.WaitResult) error {
	place := func(p api.Process) int {
		return slices.IndexFunc(request.Names, func(name string) bool { return name == p.ID || name == p.Name })
	}
	var processes []api.Process
	for _, report := range result.Reports {
		processes = append(processes, report.Process)
	}
	slices.SortStableFunc(processes, func(p, q api.Process) int { return place(p) - place(q) })
	if err := a.printEach(processes); err != nil {
		return err
	}

	switch {
	case result.Woke == api.WokeExit && request.Until == api.WokeExit:
		for _, p := range processes {
			if p.Cause != "" && !a.json {
				a.notef("why %s failed: %s", p.Name, p.Cause)
			}
		}
		for _, p := range processes {
			if p.State.Ended() && statusOf(p) != 0 {
				return exitStatus(statusOf(p))
			}
		}
		return nil
	case result.Woke == request.Until, result.Woke == api.WokePattern:
		return nil
	case result.Woke == api.WokeInterrupted:
		return errors.New("the wait was released by tend interrupt")
	}
	for _, report := range result.Reports {
		printOutput(a.stderr, report.Output)
		a.notes(report.Notes)
	}
	if result.Woke == api.WokeTimeout {
		return timedOutf("the wait ran out after %v", request.Wait)
	}
	first := result.Reports[0].Process
	return fmt.Errorf("%q will not get there: %s", first.Name, stateOf(first).text)
}
