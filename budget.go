package tend

import (
	"context"

	"github.com/tend/tend/api"
)

// Budget makes the calls about usage, the budget and the queues.
type Budget struct{ Client *Client }

// Status returns the budget, what is taken of it, and who waits for it or in a queue.
func (b Budget) Status(ctx context.Context) (api.Budget, error) {
	return call(ctx, b.Client, api.BudgetStatus, api.Empty{})
}

// History returns the CPU and memory of a process's current or last run over time.
func (b Budget) History(ctx context.Context, name string) (api.History, error) {
	return call(ctx, b.Client, api.UsageHistory, api.Target{Name: name})
}

// MoveToFront makes a waiting job the next to start. An agent's lease is refused.
func (b Budget) MoveToFront(ctx context.Context, name string) (api.Process, error) {
	return call(ctx, b.Client, api.MoveToFront, api.Target{Name: name})
}

// AwaitTurn returns when a command of a host's own shell fits the budget, or its wait runs out.
func (b Budget) AwaitTurn(ctx context.Context, command api.ShellCommand) (api.TurnResult, error) {
	return call(ctx, b.Client, api.AwaitTurn, command)
}

// EndTurn says that the host's tool has returned. A turn also ends without it, when its command is found not to run.
func (b Budget) EndTurn(ctx context.Context, command api.ShellCommand) error {
	_, err := call(ctx, b.Client, api.EndTurn, command)
	return err
}
