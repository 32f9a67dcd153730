package cli

import "github.com/spf13/cobra"

// completionCommand stands in for cobra's own, which succeeds for an unknown
// shell, and is added too late to be in the reference.
func completionCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "completion SHELL",
		Short: "Print a completion script for bash, zsh, fish or powershell",
		Long:  "Print a script that completes tend's commands and flags, and the names of processes.",
		Example: `  source <(tend completion bash)
  tend completion zsh >"${fpath[1]}/_tend"
  tend completion fish >~/.config/fish/completions/tend.fish`,
		Args:      arguments("SHELL"),
		ValidArgs: []cobra.Completion{"bash", "zsh", "fish", "powershell"},
		RunE: func(cmd *cobra.Command, args []string) error {
			switch root := cmd.Root(); args[0] {
			case "bash":
				return root.GenBashCompletionV2(a.stdout, true)
			case "zsh":
				return root.GenZshCompletion(a.stdout)
			case "fish":
				return root.GenFishCompletion(a.stdout, true)
			case "powershell":
				return root.GenPowerShellCompletionWithDesc(a.stdout)
			default:
				return misusef("unknown shell %q; choose bash, zsh, fish or powershell", args[0])
			}
		},
	}
}
