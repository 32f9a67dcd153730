// Package tend is the Go client of tend, the process supervisor for AI agents.
//
// A [Client] starts the daemon when it is first needed, and rides out its
// crashes and upgrades: calls are retried under the same request id, and streams
// resume where they were cut. Requests and results are the types of package
// [github.com/tend/tend/api], and failures are *api.Error.
//
// What a Client starts runs until it is stopped. What a [Lease] starts also ends
// when the program does, however it ends.
package tend

import (
	"context"
	"net"
	"net/http"
	"os"
	"os/user"

	"github.com/tend/tend/api"
)

// Options configures a [Client]. The zero value suits most programs.
type Options struct {
	// Home is the state folder. The default is TEND_HOME, else ~/.local/state/tend.
	Home string
	// Binary is the tend to start a daemon from. The default is the one on PATH.
	Binary string
	// Version is Binary's version. If it is given, an older daemon is replaced by Binary.
	Version string
	// NoStart makes calls fail as [api.Unavailable] when no daemon is running.
	NoStart bool

	// Workspace scopes names and lists. The default is [WorkspaceOf] the working directory.
	Workspace string
	// Owner says who starts and stops things. The default is the user's name.
	Owner string

	// Dial reaches a daemon elsewhere; Workspace is then used as it is. Its errors
	// are retried for a while, except for an *api.Error.
	Dial func(context.Context) (net.Conn, error)
	// Origin is what commands inherit. The default is [LocalOrigin] at the time of each start.
	Origin *api.Origin
}

// Client talks to one daemon about one workspace. It is safe for concurrent use.
type Client struct {
	options Options
	local   localDaemon // unless Options.Dial is set
	http    *http.Transport
	lease   *Lease
	// firstDir is the working directory when the client was made.
	firstDir string
}

// New returns a client. It connects on first use.
func New(options Options) (*Client, error) {
	c := &Client{options: options}
	if options.Dial == nil {
		var err error
		if c.local, err = newLocalDaemon(options); err != nil {
			return nil, err
		}
		if c.firstDir, err = os.Getwd(); err != nil {
			c.firstDir = deletedDir()
		}
		if options.Workspace != "" {
			c.options.Workspace = ResolveWorkspace(options.Workspace)
		} else {
			c.options.Workspace = WorkspaceOf(c.firstDir)
		}
	}
	if c.options.Owner == "" {
		c.options.Owner = userName()
	}
	c.http = &http.Transport{
		DialContext:         func(ctx context.Context, _, _ string) (net.Conn, error) { return c.Dial(ctx) },
		DisableCompression:  true,
		MaxIdleConnsPerHost: 8,
		WriteBufferSize:     16 << 10, // a start, with its environment, goes in one write
	}
	return c, nil
}

func userName() string {
	if name := os.Getenv("USER"); name != "" {
		return name
	}
	if u, err := user.Current(); err == nil {
		return u.Username
	}
	return "user"
}

// Workspace returns the client's workspace.
func (c *Client) Workspace() string { return c.options.Workspace }

// As returns a client that shares c's connections and acts as another owner.
func (c *Client) As(owner string) *Client {
	other := *c
	other.options.Owner = owner
	return &other
}

// Close closes idle connections. It stops no process.
func (c *Client) Close() error {
	c.http.CloseIdleConnections()
	return nil
}
