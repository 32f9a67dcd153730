package cli

import "github.com/spf13/cobra"

func projectCommands(*app) []*cobra.Command { return nil }
