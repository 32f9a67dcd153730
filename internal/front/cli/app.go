package cli

import (
	"context"
	"errors"
	"net"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/tend/tend"
	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/front/fleet"
	"github.com/tend/tend/internal/front/remote"
	"github.com/tend/tend/internal/version"
)

// hostVariable names the environment variable that stands in for --host.
const hostVariable = "TEND_HOST"

// linkGrace is how long what ends with this command outlasts a dropped link to another machine.
const linkGrace = api.Duration(30 * time.Second)

// app is what every verb shares: the streams, the global flags and the client.
type app struct {
	console
	stdin *os.File

	workspace  string
	hosts      []string
	everywhere bool
	usage      bool

	// A verb may set these before its first call of client.
	owner   string // who the client speaks for
	noStart bool   // start no daemon

	connected *tend.Client
	link      *remote.Link
}

func newApp() *app {
	return &app{stdin: os.Stdin, console: console{stdout: os.Stdout, stderr: os.Stderr, color: wantsColor(os.Stdout)}}
}

// hostName returns the other machine that the verb is to work on, or "".
func (a *app) hostName() string {
	if hosts := hostsOf(a); len(hosts) > 0 && hosts[0] != fleet.Local {
		return hosts[0]
	}
	return ""
}

// remote reports whether the verb works on another machine.
func (a *app) remote() bool { return a.hostName() != "" }

// client returns the one client, of this machine's daemon or that of --host.
func (a *app) client(ctx context.Context) (*tend.Client, error) {
	if a.connected != nil {
		return a.connected, nil
	}
	options := localOptions(!a.noStart)
	options.Owner, options.Workspace = a.owner, a.workspace
	if a.remote() {
		if err := a.openLink(ctx); err != nil {
			return nil, err
		}
		options.Workspace, options.Origin = a.link.Workspace, a.link.Origin
		options.Dial = func(ctx context.Context) (net.Conn, error) {
			return a.link.Dial(ctx, !a.noStart && tend.MayStart(ctx))
		}
	}
	var err error
	if a.connected, err = tend.New(options); err != nil {
		return nil, err
	}
	if a.workspace == "" && !a.everywhere && !a.remote() {
		if _, err := os.Getwd(); err != nil {
			a.notef("this directory has been deleted; the workspace is taken to be %q", a.connected.Workspace())
		}
	}
	return a.connected, nil
}

// foregroundLease opens a lease whose processes end with this command. On another
// machine they have a while longer, so as to outlast a dropped link.
func (a *app) foregroundLease(ctx context.Context, c *tend.Client) (*tend.Lease, error) {
	var request api.LeaseRequest
	if a.remote() {
		request.Grace = linkGrace
	}
	return c.OpenLease(ctx, request)
}

// withClient makes the body of a verb that begins by reaching the daemon.
func (a *app) withClient(run func(ctx context.Context, c *tend.Client, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		c, err := a.client(cmd.Context())
		if err != nil {
			return err
		}
		return run(cmd.Context(), c, args)
	}
}

func localOptions(start bool) tend.Options {
	// Where the system cannot name this program, the client looks on PATH.
	binary, _ := os.Executable()
	return tend.Options{Binary: binary, Version: version.String(), NoStart: !start}
}

func (a *app) openLink(ctx context.Context) error {
	host, err := remote.ParseHost(a.hostName())
	if err != nil {
		return err
	}
	// The link's command ignores Ctrl-C, so it is ours to end a login that is given up.
	ctx, release := untilSignal(ctx)
	a.link, err = remote.Open(ctx, host, remote.Options{
		Workspace: a.workspace,
		Slow:      func(said string) { a.notef("still logging in to %s: %s", host, said) },
	})
	release()
	if exit, ok := errors.AsType[*exitError](context.Cause(ctx)); ok {
		return exit
	}
	return err
}

func (a *app) close() {
	if a.link != nil {
		a.link.Close()
	}
}
