package cli

import "github.com/spf13/cobra"

func projectCommands(a *app) []*cobra.Command {
	return []*cobra.Command{upCommand(a), downCommand(a), setupCommand(a), doctorCommand(a)}
}

func projectFileFlag(cmd *cobra.Command, file *string) {
	cmd.Flags().StringVarP(file, "file", "f", "", "use the project `FILE` (default: the nearest tend.toml, Procfile or Procfile.dev)")
}
