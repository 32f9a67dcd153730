package cli

import (
	"runtime"

	"github.com/spf13/cobra"

	"github.com/tend/tend/internal/version"
)

func versionCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:               "version",
		Short:             "Print this program's version",
		Long:              "Print this program's version. tend daemon status gives that of the running daemon.",
		Example:           "  tend version --json",
		Args:              arguments(),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(*cobra.Command, []string) error {
			platform := runtime.GOOS + "/" + runtime.GOARCH
			if a.json {
				return a.printJSON(map[string]string{"version": version.String(), "go": runtime.Version(), "platform": platform})
			}
			return a.printf("tend %s (%s, %s)", version.String(), runtime.Version(), platform)
		},
	}
}
