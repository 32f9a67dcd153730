package tend

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"iter"
	"net"
	"net/http"

	"github.com/tend/tend/api"
)

// Agents lists the agents of the manifest, and those that run but have left it.
func (c *Client) Agents(ctx context.Context) (api.AgentListResult, error) {
	return call(ctx, c, api.AgentList, api.Empty{})
}

// ReloadAgents reads the manifest and settings again, and fails if any part of them is wrong.
func (c *Client) ReloadAgents(ctx context.Context) (api.AgentListResult, error) {
	return call(ctx, c, api.AgentReload, api.Empty{})
}

// Agent describes one agent.
func (c *Client) Agent(ctx context.Context, id string) (api.Agent, error) {
	return call(ctx, c, api.AgentShow, api.AgentTarget{ID: id})
}

// StartAgent starts an agent in this client's environment, or returns it if it is running.
func (c *Client) StartAgent(ctx context.Context, id string) (api.Agent, error) {
	return call(ctx, c, api.AgentStart, api.AgentStartRequest{ID: id, Origin: c.origin(nil)})
}

// RestartAgent stops an agent, and starts it as the manifest now describes it.
func (c *Client) RestartAgent(ctx context.Context, id string) (api.Agent, error) {
	return call(ctx, c, api.AgentRestart, api.AgentStartRequest{ID: id, Origin: c.origin(nil)})
}

// StopAgents stops agents in parallel. No call starts them again until someone asks for a start.
func (c *Client) StopAgents(ctx context.Context, req api.AgentStopRequest) (api.AgentListResult, error) {
	return call(ctx, c, api.AgentStop, req)
}

// ConfigureAgent changes an agent's settings.
func (c *Client) ConfigureAgent(ctx context.Context, req api.AgentConfigureRequest) (agent api.Agent, err error) {
	req.Origin = c.origin(req.Origin)
	return call(ctx, c, api.AgentConfigure, req)
}

// CallAgent makes one JSON-RPC call. The agent's own error is part of the result.
// If the daemon goes away meanwhile the call fails, since it may already have run.
func (c *Client) CallAgent(ctx context.Context, req api.AgentCallRequest) (res api.AgentCallResult, err error) {
	req.Origin = c.origin(req.Origin)
	// This rides out a daemon that has gone, or is on its way out, before anything is at stake.
	if _, err := c.Status(ctx); err != nil {
		return res, err
	}
	err = c.callOnce(ctx, api.Caller{}, string(api.AgentCall), req, &res)
	return res, interrupted(ctx, err, "this call, which may or may not have run")
}

// interrupted explains the cut of a request that is not repeated.
func interrupted(ctx context.Context, err error, during string) error {
	switch {
	case !transient(err):
		return err
	case ctx.Err() != nil:
		return ctx.Err()
	}
	return api.Errorf(api.Unavailable, "the daemon restarted during %s; try again", during)
}

// AgentCrashes returns the crash log: one agent's entries, or with no id, all.
func (c *Client) AgentCrashes(ctx context.Context, id string) (api.AgentCrashesResult, error) {
	return call(ctx, c, api.AgentCrashes, api.AgentTarget{ID: id})
}

// ImportAgents adds the servers of a host's MCP config to the manifest.
func (c *Client) ImportAgents(ctx context.Context, req api.AgentImportRequest) (res api.AgentImportResult, err error) {
	req.Origin = c.origin(req.Origin)
	return call(ctx, c, api.AgentImport, req)
}

// InstallAgent installs or updates an agent, and streams the progress. If it
// fails or is abandoned, the version that was there goes on working.
func (c *Client) InstallAgent(ctx context.Context, req api.AgentInstallRequest) iter.Seq2[api.InstallProgress, error] {
	return stream(ctx, c, api.AgentInstall, req, nil)
}

// UninstallAgent stops an agent, and removes the files that were installed for it.
func (c *Client) UninstallAgent(ctx context.Context, id string) (api.Agent, error) {
	return call(ctx, c, api.AgentUninstall, api.AgentTarget{ID: id})
}

// ConnectAgent returns a connection that carries an agent's JSON-RPC, one message
// a line. It outlives the agent's crashes, but not the daemon's; ctx bounds only the set-up.
func (c *Client) ConnectAgent(ctx context.Context, req api.AgentConnectRequest) (conn net.Conn, err error) {
	req.Origin = c.origin(req.Origin)
	for retry := newRetry(); ; {
		if conn, err = c.upgrade(ctx, api.AgentConnect, req); !transient(err) {
			return conn, err
		}
		if !retry.pause(ctx) {
			return nil, gaveUp(ctx, err)
		}
	}
}

// ReconnectAgent is [Client.ConnectAgent], but leaves a tend that has been stopped as it is.
func (c *Client) ReconnectAgent(ctx context.Context, req api.AgentConnectRequest) (net.Conn, error) {
	return c.ConnectAgent(withoutStarting(ctx), req)
}

func (c *Client) upgrade(ctx context.Context, path string, req any) (_ net.Conn, err error) {
	body, err := json.Marshal(req)
	if err != nil {
		return nil, api.Errorf(api.Invalid, "cannot encode the request: %v", err)
	}
	request, err := http.NewRequest(http.MethodPost, "http://tend"+path+"?"+c.identify(api.Caller{}).Query(), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header = http.Header{"Content-Type": {"application/json"}, "Connection": {"Upgrade"}, "Upgrade": {"jsonrpc"}}
	conn, err := c.Dial(ctx)
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	defer func() {
		if err != nil {
			_ = conn.Close()
		}
	}()
	if err := request.Write(conn); err != nil {
		return nil, err
	}
	reader := bufio.NewReader(conn)
	response, err := http.ReadResponse(reader, request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusSwitchingProtocols {
		if reader.Buffered() == 0 {
			return conn, nil
		}
		return upgraded{conn, reader}, nil
	}
	var failure api.Error
	if json.NewDecoder(response.Body).Decode(&failure) != nil || failure.Kind == "" {
		return nil, errors.New("the daemon answered " + response.Status)
	}
	return nil, &failure
}

// upgraded reads through the buffer that took the answer's header, and may hold more.
type upgraded struct {
	net.Conn
	reader io.Reader
}

func (u upgraded) Read(p []byte) (int, error) { return u.reader.Read(p) }
