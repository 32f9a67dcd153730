package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/tend/tend"
)

func backgroundCommand(a *app) *cobra.Command {
	return a.onProcess(&cobra.Command{
		Use:   "background NAME",
		Short: "Release the call that is blocked on a command",
		Long: `Make the agent's shell_exec, or the tend run, that is blocked on a command
return now. The command goes on, with the same pid and no time limit.`,
		Example: "  tend background build",
	}, func(ctx context.Context, c *tend.Client, name string) error {
		p, err := c.Background(ctx, name)
		if err != nil {
			return err
		}
		return a.printProcess(p)
	})
}
