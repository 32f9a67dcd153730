package cli

import "github.com/spf13/cobra"

func serveCommand(*app) *cobra.Command {
	return &cobra.Command{Use: "serve", Short: "Run the keeper and daemon in the foreground"}
}

func daemonRunCommand(*app) *cobra.Command { return &cobra.Command{Use: "run", Hidden: true} }
