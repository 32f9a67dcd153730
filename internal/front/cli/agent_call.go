package cli

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"runtime"
	"time"

	"github.com/spf13/cobra"

	"github.com/tend/tend"
	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/agent/relay"
	"github.com/tend/tend/internal/sys/quickio"
)

func agentCallCommand(a *app) *cobra.Command {
	var request api.AgentCallRequest
	cmd := &cobra.Command{
		Use:   "call ID METHOD [PARAMS]",
		Short: "Make one JSON-RPC call, and print its result",
		Long: `Make one JSON-RPC call, and print its result as JSON. PARAMS is a JSON object or
array, or - to read one from stdin. The agent is started if need be, unless a
person or the crash limit stopped it.`,
		Example: `  tend agent call memory tools/list
  tend agent call memory tools/call '{"name": "read_graph", "arguments": {}}'`,
	}
	cmd.Flags().Var(durationFlag(&request.Timeout), "timeout", "give up after `DURATION` (default: the call_timeout setting, 30s)")
	return a.onAgent(cmd, func(ctx context.Context, c *tend.Client, args []string) (err error) {
		request.ID, request.Method = args[0], args[1]
		if len(args) > 2 {
			if request.Params, err = a.readParams(args[2]); err != nil {
				return err
			}
		}
		reply, err := c.CallAgent(ctx, request)
		switch {
		case api.KindOf(err) == api.Timeout:
			return timedOutf("%w", err)
		case err != nil:
			return err
		case reply.Error != nil && reply.Error.Data != nil:
			return fmt.Errorf("%s answered error %d: %s: %s", request.ID, reply.Error.Code, reply.Error.Message, reply.Error.Data)
		case reply.Error != nil:
			return fmt.Errorf("%s answered error %d: %s", request.ID, reply.Error.Code, reply.Error.Message)
		}
		return a.printJSON(reply.Result)
	})
}

func (a *app) readParams(arg string) (params json.RawMessage, err error) {
	text := []byte(arg)
	if arg == "-" {
		if text, err = io.ReadAll(a.stdin); err != nil {
			return nil, err
		}
	}
	if err := json.Unmarshal(text, &params); err != nil {
		return nil, misusef(`PARAMS is not JSON: %v; write it like '{"key": "value"}'`, err)
	}
	return params, nil
}

func agentConnectCommand(a *app) *cobra.Command {
	return a.onAgent(&cobra.Command{
		Use:   "connect ID",
		Short: "Be that agent on stdin and stdout, for a host's config",
		Long: `Put this in a host's MCP config in place of the server's own command. The server
then comes back after a crash, without the host having to reconnect. If it is
"shared", all hosts use one instance, which starts at first use and stops when
idle. Otherwise each has its own, which ends with it.`,
		Example: `  {"mcpServers": {"memory": {"command": "tend", "args": ["agent", "connect", "memory"]}}}`,
	}, func(ctx context.Context, c *tend.Client, args []string) error {
		// Every message passes through here, and a second thread would only be woken to find nothing to do.
		runtime.GOMAXPROCS(1)
		in, restoreIn := quickio.Stdio(a.stdin)
		defer restoreIn()
		out, restoreOut := quickio.Stdio(a.stdout)
		defer restoreOut()

		request := api.AgentConnectRequest{ID: args[0], Connection: rand.Text()}
		if a.remote() {
			// The far side can't tell a dropped link from our end, so it waits for us unless we say that we are leaving.
			request.Grace = linkGrace
			defer leaveAgent(ctx, tend.AgentConnection{Client: c, Request: request})
			var release func()
			ctx, release = untilSignal(ctx)
			defer release()
		}
		return relay.Bridge(ctx, in, out, func(ctx context.Context, session *api.MCPSession, start bool) (io.ReadWriteCloser, error) {
			connect := c.ConnectAgent
			if request.Session, a.noStart = session, !start; !start {
				connect = c.ReconnectAgent
			}
			return connect(ctx, request)
		})
	})
}

func leaveAgent(ctx context.Context, connection tend.AgentConnection) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	_ = connection.Leave(ctx) // failing that, the copy ends with its grace time
}
