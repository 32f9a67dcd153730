package cli

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"

	"github.com/spf13/cobra"

	"github.com/tend/tend"
	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/front/remote"
)

// bridgeCommand is the far side of --host.
func bridgeCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:    remote.Verb,
		Short:  "Serve another machine's --host on stdio",
		Hidden: true,
		Args:   arguments(),
		RunE: func(*cobra.Command, []string) error {
			if isTerminal(a.stdin) || isTerminal(a.stdout) {
				return errors.New("a terminal would garble the link; leave -t out of the host's command")
			}
			// "exec:sudo -E -u app" passes it on, and a command that ran tend would then follow it.
			if err := os.Unsetenv(hostVariable); err != nil {
				return err
			}
			return remote.Serve(a.stdin, a.stdout, thisMachine{})
		},
	}
}

// thisMachine gives a link what a client here would have.
type thisMachine struct{}

func (thisMachine) Describe(dir, workspace string) (remote.Machine, error) {
	if dir != "" {
		if err := errors.Join(os.Chdir(dir), os.Unsetenv("PWD")); err != nil {
			return remote.Machine{}, fmt.Errorf("cannot use the host's directory: %w", err)
		}
	}
	origin, err := tend.LocalOrigin()
	if err != nil {
		return remote.Machine{}, err
	}
	c, err := tend.New(tend.Options{Workspace: workspace})
	if err != nil {
		return remote.Machine{}, err
	}
	return remote.Machine{Origin: origin, Workspace: c.Workspace()}, nil
}

func (thisMachine) Dial(ctx context.Context, start bool) (net.Conn, error) {
	c, err := tend.New(localOptions(start))
	if err != nil {
		return nil, err
	}
	return c.Dial(ctx)
}

func (thisMachine) Shutdown(ctx context.Context, request api.ShutdownRequest) error {
	c, err := tend.New(localOptions(false))
	if err != nil {
		return err
	}
	return c.Shutdown(ctx, request)
}
