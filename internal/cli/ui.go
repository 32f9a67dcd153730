package cli

import "github.com/spf13/cobra"

func uiCommands(*app) []*cobra.Command { return nil }
