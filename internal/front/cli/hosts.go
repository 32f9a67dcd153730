package cli

import (
	"context"
	"errors"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/front/fleet"
)

const hostTimeoutFlag = "host-timeout"

// hostsOf returns every host that the person has named.
func hostsOf(a *app) []string {
	hosts := slices.DeleteFunc(distinct(a.hosts), func(host string) bool { return host == "" })
	if host := os.Getenv(hostVariable); len(hosts) == 0 && host != "" {
		return []string{host}
	}
	return hosts
}

// checkOneHost refuses several hosts for a verb that works on one.
func checkOneHost(a *app, cmd *cobra.Command) error {
	if len(hostsOf(a)) > 1 && cmd.Flags().Lookup(hostTimeoutFlag) == nil {
		return misusef("%s works on one host; only ps, top, events and stop take several", cmd.CommandPath())
	}
	return nil
}

// A span is one verb at work on several hosts.
type span struct {
	app   *app
	fleet *fleet.Fleet
	// incomplete says that some host has been named as down.
	incomplete bool
}

// acrossHosts gives a verb another body, for when --host is repeated or is a selector.
func acrossHosts(a *app, cmd *cobra.Command, run func(ctx context.Context, s *span, args []string) error) *cobra.Command {
	patience := api.Duration(5 * time.Second)
	cmd.Flags().Var(durationFlag(&patience), hostTimeoutFlag, "of several hosts, give up on one that is a `DURATION` behind the others")
	onOneHost := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if !fleet.Spans(hostsOf(a)) {
			return onOneHost(cmd, args)
		}
		if patience <= 0 {
			return misusef("--%s must be more than 0", hostTimeoutFlag)
		}
		client := localOptions(true)
		client.Workspace = a.workspace
		f, err := fleet.New(hostsOf(a), fleet.Options{Client: client, Patience: patience.Std()})
		if err != nil {
			return err
		}
		defer f.Close()
		// Whatever ends us must end every ssh and kubectl too.
		defer outliveBrokenPipe()()
		ctx, release := untilSignal(cmd.Context())
		s := &span{app: a, fleet: f}
		err = run(ctx, s, args)
		release()
		if exit, ok := errors.AsType[*exitError](context.Cause(ctx)); ok {
			return exit
		}
		if err == nil && s.incomplete {
			return exitStatus(statusFailed)
		}
		return endedByWrite(err)
	}
	return cmd
}

func (s *span) notice(n fleet.Notice) {
	s.incomplete = s.incomplete || n.Kind == fleet.Down
	s.app.notef("%s", n.Text)
}
