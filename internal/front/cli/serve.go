package cli

import (
	"github.com/spf13/cobra"

	"github.com/tend/tend/internal/daemon"
	"github.com/tend/tend/internal/front/dashboard"
	"github.com/tend/tend/internal/keeper"
	"github.com/tend/tend/internal/sys/home"
	"github.com/tend/tend/internal/version"
)

func serveCommand(*app) *cobra.Command {
	var detached bool
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the keeper and daemon in the foreground",
		Long: `Run the keeper and its daemon in the foreground, as systemd or a container wants.
TERM or INT stops every process and then exits. It works as PID 1.

Nothing else needs this: the first command starts both in the background.`,
		Args: arguments(),
		RunE: func(*cobra.Command, []string) error {
			dir, err := home.Find()
			if err != nil {
				return err
			}
			return keeper.Main(keeper.Options{Home: dir, Version: version.String(), Detached: detached})
		},
	}
	cmd.Flags().BoolVar(&detached, "detached", false, "leave the caller's session and tree")
	cmd.Flags().Lookup("detached").Hidden = true
	return cmd
}

// daemonRunCommand is what the keeper starts.
func daemonRunCommand(*app) *cobra.Command {
	return &cobra.Command{
		Use:    "run",
		Hidden: true,
		RunE: func(*cobra.Command, []string) error {
			dir, err := home.Find()
			if err != nil {
				return err
			}
			return daemon.Main(dir, Extensions()...)
		},
	}
}

// Extensions returns what the fronts add to the daemon.
func Extensions() []daemon.Extension { return []daemon.Extension{dashboard.Mount} }
