package cli

import "github.com/spf13/cobra"

func daemonCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{Use: "daemon", Short: "Look at, restart or stop the daemon"}
	cmd.AddCommand(daemonRunCommand(a))
	return cmd
}
