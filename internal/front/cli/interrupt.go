package cli

import (
	"github.com/spf13/cobra"

	"github.com/tend/tend/api"
)

func interruptCommand(a *app) *cobra.Command {
	var request api.InterruptRequest
	cmd := &cobra.Command{
		Use:   "interrupt [--hold | --clear | --status]",
		Short: "Release the calls that agents are blocked in",
		Long: `Make the workspace's blocked waits return, with nothing consumed, and move its
foreground commands to the background, so that an agent reads your next message.
No process is stopped. An agent host's hook can run this when a message is queued.`,
		Example: `  tend interrupt
  tend interrupt --hold
  tend interrupt --clear`,
		Args:              arguments(),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			for _, action := range []api.InterruptAction{api.InterruptHold, api.InterruptClear, api.InterruptStatus} {
				if chosen, _ := cmd.Flags().GetBool(string(action)); chosen {
					request.Action = action
				}
			}
			c, err := a.client(cmd.Context())
			if err != nil {
				return err
			}
			request.Everywhere = a.everywhere
			result, err := c.Interrupt(cmd.Context(), request)
			switch {
			case err != nil:
				return err
			case a.json:
				return a.printJSON(result)
			}
			return a.printf("%s", describeInterrupt(request.Action, result))
		},
	}
	cmd.Flags().Bool(string(api.InterruptHold), false, "also release every later call, until --clear")
	cmd.Flags().Bool(string(api.InterruptClear), false, "let calls block again")
	cmd.Flags().Bool(string(api.InterruptStatus), false, "only say whether --hold is in force")
	cmd.MarkFlagsMutuallyExclusive(string(api.InterruptHold), string(api.InterruptClear), string(api.InterruptStatus))
	a.everywhereFlag(cmd)
	return a.withInterruptHook(cmd)
}

func describeInterrupt(action api.InterruptAction, result api.InterruptResult) string {
	const held = "No call blocks until tend interrupt --clear."
	released := "Released " + count(result.Released, "call", "calls") + "."
	switch acted := action == api.InterruptNow || action == api.InterruptHold; {
	case acted && result.Held:
		return released + " " + held
	case acted:
		return released
	case result.Held:
		return held
	default:
		return "Calls block as usual."
	}
}
