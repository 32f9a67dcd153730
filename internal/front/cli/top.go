package cli

import (
	"cmp"
	"context"
	"errors"
	"os/exec"

	"github.com/spf13/cobra"

	"github.com/tend/tend"
	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/front/fleet"
	"github.com/tend/tend/internal/front/top"
)

func topCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "top",
		Short: "Watch all workspaces live, against the budget",
		Long: `Show the processes of all workspaces with their CPU, memory and verdicts, the
budget and the queues, and the log of the selected process.

The arrow keys select. s stops, r restarts, k keeps, a attaches, and f moves a
waiting job to the front. o changes the order, l hides the log, and q quits.

Without a terminal, or with --json, top prints the same once.`,
		Example: `  tend top
  tend top --host ssh://ada@box --host local`,
		Args:              arguments(),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: a.withClient(func(ctx context.Context, c *tend.Client, _ []string) error {
			if !isLive(a) {
				return printTop(ctx, a, c)
			}
			return runTop(ctx, a, func(ctx context.Context, view *top.View) error {
				return cmp.Or(view.Feed(ctx, "", c), errors.New("the daemon has stopped"))
			})
		}),
	}
	return acrossHosts(a, cmd, func(ctx context.Context, s *span, _ []string) error {
		if !isLive(a) {
			a.everywhere, a.usage = true, true
			return s.ps(ctx, api.ListRequest{Everywhere: true, Measure: true})
		}
		return runTop(ctx, a, func(ctx context.Context, view *top.View) error {
			s.fleet.Follow(ctx, func(ctx context.Context, m *fleet.Member) error { return view.Feed(ctx, m.Name, m.Client) }, func(n fleet.Notice) {
				if n.Kind == fleet.Joined || n.Kind == fleet.Left {
					n.Text = ""
				}
				view.Note(n.Host, n.Text)
			})
			return nil
		})
	})
}

func isLive(a *app) bool { return !a.json && isTerminal(a.stdin) && isTerminal(a.stdout) }

// runTop shows the view until the person quits, or feed returns.
func runTop(ctx context.Context, a *app, feed func(context.Context, *top.View) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	view := top.New(ctx, top.Options{
		In: a.stdin, Out: a.stdout, Color: a.color, Age: runTime,
		State: func(p api.Process) (string, string) {
			state := stateOf(p)
			return state.text, string(state.style)
		},
		Attach: func(host, id string) *exec.Cmd {
			return exec.Command(cmp.Or(localOptions(false).Binary, "tend"), "--host", cmp.Or(host, a.hostName(), "local"), "attach", id)
		},
	})
	fed := make(chan error, 1)
	go func() {
		defer cancel()
		if err := feed(ctx, view); ctx.Err() == nil {
			fed <- err
		}
		close(fed)
	}()
	err := view.Run()
	cancel()
	return cmp.Or(<-fed, err)
}

func printTop(ctx context.Context, a *app, c *tend.Client) error {
	list, err := c.List(ctx, api.ListRequest{Everywhere: true, Measure: true})
	if err != nil {
		return err
	}
	budget, err := tend.Budget{Client: c}.Status(ctx)
	if err != nil {
		return err
	}
	if a.json {
		return a.printJSON(struct {
			Budget    api.Budget    `json:"budget"`
			Processes []api.Process `json:"processes"`
		}{budget, orEmpty(list.Processes)})
	}
	a.everywhere, a.usage = true, true
	return cmp.Or(printBudget(&a.console, budget), a.printf(""), a.printList(list))
}
