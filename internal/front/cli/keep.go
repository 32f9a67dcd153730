package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/tend/tend"
)

func keepCommand(a *app) *cobra.Command {
	return a.onProcess(&cobra.Command{
		Use:   "keep NAME",
		Short: "Let a process outlive the agent that started it",
		Long: `What an agent or tend run starts is stopped when that caller has gone. After
keep, it runs until it ends or is stopped.`,
		Example: "  tend keep web",
	}, func(ctx context.Context, c *tend.Client, name string) error {
		p, err := c.Keep(ctx, name)
		if err != nil {
			return err
		}
		return a.printProcess(p)
	})
}
