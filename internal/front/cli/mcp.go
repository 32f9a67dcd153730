package cli

import (
	"context"
	"net"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tend/tend"
	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/front/mcpserver"
	"github.com/tend/tend/internal/sys/home"
	"github.com/tend/tend/internal/sys/tree"
	"github.com/tend/tend/internal/wire/httpguard"
)

const mcpTokenVariable = "TEND_MCP_TOKEN"

type mcpOptions struct {
	owner  string
	grace  api.Duration
	listen string
	hosts  []string

	adopt, inheritEnv bool
}

func mcpCommand(a *app) *cobra.Command {
	options := mcpOptions{grace: api.Duration(2 * time.Minute)}
	cmd := &cobra.Command{
		Use:   "mcp",
		Short: "Serve tend's tools to an AI agent",
		Long: `Serve tend's tools over MCP, on stdin and stdout. An agent's host runs this
command; "tend setup" adds it to one. What the agent starts is stopped when the
grace time has passed since this command ended, unless the agent said keep.

With --adopt, what the host's own shell leaves running is listed too, and is
stopped when the grace time has passed since the host ended. That holds for
Claude Code, Codex, Gemini CLI and opencode in a terminal, and never for an editor.

With --listen it serves streamable HTTP, and prints its URL. Every request needs
a bearer token: $TEND_MCP_TOKEN, else the one in mcp.token in the state folder.`,
		Example: `  claude mcp add tend -- tend mcp
  tend mcp --listen 7391`,
		Args: arguments(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx, stop := untilSignal(cmd.Context())
			defer stop()
			context.AfterFunc(ctx, stop) // a second signal is not held up by the clean-up
			listening := cmd.Flags().Changed("listen")
			if len(options.hosts) > 0 && !listening {
				return misusef("--allow-host needs --listen")
			}
			if listening && (options.adopt || options.inheritEnv) {
				return misusef("--adopt and --inherit-env are for a host that starts this command itself; leave out --listen")
			}
			parent := mcpParent(options)
			open, err := a.mcpOpener(ctx, options)
			switch {
			case err != nil:
				return err
			case listening:
				return a.serveMCPOverHTTP(ctx, open, options)
			default:
				return mcpserver.ServeStdio(ctx, open, parent, a.stdin, a.stdout)
			}
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&options.owner, "owner", "", "record the agent's processes under this `OWNER` (default: the client's name)")
	flags.Var(durationFlag(&options.grace), "grace", "keep the agent's processes for this `DURATION` after it has gone")
	flags.BoolVar(&options.adopt, "adopt", false, "also list and stop what the host's own shell leaves running")
	flags.BoolVar(&options.inheritEnv, "inherit-env", false, "give commands the host's variables, also those that it keeps from MCP servers")
	flags.StringVar(&options.listen, "listen", "", "serve HTTP on this `ADDRESS`: PORT on loopback, or HOST:PORT")
	flags.StringArrayVar(&options.hosts, "allow-host", nil, "also answer requests for this host `NAME`, as through a proxy")
	return cmd
}

// mcpParent describes the host that started us, and takes over its variables if that is asked for.
func mcpParent(options mcpOptions) api.AttachRequest {
	parent := api.AttachRequest{Speaker: api.Speaker{Host: tree.HostOf(os.Getpid()), Boot: tree.BootID()}}
	if options.adopt {
		parent.Adopt, parent.Grace = os.Getpid(), options.grace
	}
	if options.inheritEnv && parent.Host != 0 {
		for _, variable := range tree.DetailsOf(parent.Host).Env {
			// The entry alone says which tend to use.
			name, value, _ := strings.Cut(variable, "=")
			if _, set := os.LookupEnv(name); !set && !strings.HasPrefix(name, "TEND_") {
				_ = os.Setenv(name, value) // it fails only for a name that no program could read
			}
		}
	}
	return parent
}

func (a *app) mcpOpener(ctx context.Context, options mcpOptions) (mcpserver.Opener, error) {
	client, err := a.client(ctx)
	if err != nil {
		return nil, err
	}
	return func(ctx context.Context, owner string) (*tend.Lease, error) {
		if options.owner != "" {
			owner = options.owner
		}
		return client.As(owner).OpenLease(ctx, api.LeaseRequest{Grace: options.grace, Agent: true})
	}, nil
}

func (a *app) serveMCPOverHTTP(ctx context.Context, open mcpserver.Opener, options mcpOptions) error {
	listener, err := httpguard.Listen(options.listen)
	if err != nil {
		return err
	}
	defer listener.Close()
	token, given, err := mcpToken()
	if err != nil {
		return err
	}
	guard := httpguard.Guard{Token: token, Hosts: options.hosts}
	if name, _, _ := net.SplitHostPort(options.listen); name != "" {
		guard.Hosts = append(guard.Hosts, name)
	}
	if !listener.Addr().(*net.TCPAddr).IP.IsLoopback() {
		a.notef("other machines can reach this address, and the token crosses the network in the clear; put TLS or an SSH tunnel in front")
	}

	endpoint := struct {
		URL   string `json:"url"`
		Token string `json:"token,omitempty"`
	}{URL: "http://" + listener.Addr().String() + "/mcp"}
	if !given {
		endpoint.Token = token
	}
	if a.json {
		if err := a.printJSONLine(endpoint); err != nil {
			return err
		}
	} else {
		a.printf("%s", endpoint.URL)
		if !given {
			a.printf("Authorization: Bearer %s", token)
		}
	}
	return mcpserver.ServeHTTP(ctx, open, listener, guard)
}

// mcpToken returns the bearer token, and whether it is the person's own, which is not printed back.
func mcpToken() (token string, given bool, err error) {
	if token = strings.TrimSpace(os.Getenv(mcpTokenVariable)); token != "" {
		// Commands inherit our environment, and have no use for the token.
		return token, true, os.Unsetenv(mcpTokenVariable)
	}
	dir, err := home.Find()
	if err != nil {
		return "", false, err
	}
	if err := dir.Prepare(); err != nil {
		return "", false, err
	}
	token, err = httpguard.LoadToken(dir.Path("mcp.token"))
	return token, false, err
}
