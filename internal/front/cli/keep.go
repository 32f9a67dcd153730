package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tend/tend"
)

func keepCommand(a *app) *cobra.Command {
	return a.onProcess(&cobra.Command{
		Use:   "keep NAME",
		Short: "Let a process outlive the agent that started it",
		Long: `What an agent or tend run starts is stopped when that caller has gone. After
keep, it runs until it ends or is stopped by name, and so does all that it
depends on.`,
		Example: "  tend keep web",
	}, func(ctx context.Context, c *tend.Client, name string) error {
		p, err := c.Keep(ctx, name)
		if err != nil {
			return err
		}
		if len(p.KeptWith) > 0 {
			a.notef("also kept, since it depends on them: %s", strings.Join(p.KeptWith, ", "))
		}
		return a.printProcess(p)
	})
}
