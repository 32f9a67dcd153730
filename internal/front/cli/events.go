package cli

import (
	"context"
	"math"

	"github.com/spf13/cobra"

	"github.com/tend/tend"
	"github.com/tend/tend/api"
)

func eventsCommand(a *app) *cobra.Command {
	var request api.EventsRequest
	var once bool
	cmd := &cobra.Command{
		Use:   "events",
		Short: "Print exits, crashes, prompts and monitors' matches",
		Long: `Print the workspace's stored events, one a line, or with -f those that happen
from now on. Reading them takes none away from an agent.`,
		Example: `  tend events
  tend events -f --json
  tend events -f --undelivered --once
  tend events -f --host 'k8s://agents?selector=app=agent'`,
		Args:              arguments(),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: a.withClient(func(ctx context.Context, c *tend.Client, _ []string) error {
			request.Everywhere = a.everywhere
			for event, err := range c.Events(ctx, request) {
				if err == nil {
					err = a.printEvent(event)
				}
				if err != nil || once {
					return err
				}
			}
			return nil
		}),
	}
	flags := cmd.Flags()
	flags.BoolVarP(&request.Follow, "follow", "f", false, "print events as they happen")
	flags.Var(optional(&request.After, func(text string) (int64, error) {
		n, err := wholeNumber(math.MaxInt)(text)
		return int64(n), err
	}), "after", "begin after the event whose seq is `N`; 0 is the oldest")
	flags.BoolVar(&request.Undelivered, "undelivered", false, "print only those that an agent has yet to be told of")
	flags.BoolVar(&once, "once", false, "exit after the first")
	a.everywhereFlag(cmd)
	return a.withWakeHook(acrossHosts(a, cmd, func(ctx context.Context, s *span, _ []string) error {
		request.Everywhere = a.everywhere
		return s.events(ctx, request, once)
	}))
}

func (a *app) printEvent(event api.Event) error {
	at := localTime(event.Time)
	switch {
	case a.json:
		return a.printJSONLine(event)
	case a.everywhere && event.Workspace != "":
		return a.printf("%s  %s  %s", at, event.Workspace, event)
	default:
		return a.printf("%s  %s", at, event)
	}
}
