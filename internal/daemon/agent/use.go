package agent

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"strings"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/agent/catalog"
	"github.com/tend/tend/internal/daemon/agent/relay"
	"github.com/tend/tend/internal/text/digest"
	"github.com/tend/tend/internal/wire/jsonrpc"
)

// reconnectTime is the least that hosts are given to come back to a new daemon.
const reconnectTime = 10 * time.Second

// Call makes one JSON-RPC call.
func (m *Manager) Call(ctx context.Context, c api.Caller, req api.AgentCallRequest) (res api.AgentCallResult, err error) {
	params, _ := jsonrpc.Compact(req.Params)
	if len(params) == 0 || string(params) == "null" {
		params = json.RawMessage("{}")
	}
	switch {
	case req.Method == "":
		return res, api.Errorf(api.Invalid, "there is no method; name one, such as tools/list for an MCP server")
	case req.Method == relay.MethodPermission:
		return res, relay.ErrPersonOnly
	case params[0] != '{' && params[0] != '[':
		return res, api.Errorf(api.Invalid, `params must be an object or an array, such as {"key": "value"}`)
	case req.Timeout < 0:
		return res, api.Errorf(api.Invalid, "the timeout can't be negative; leave it out for the default")
	}
	a, err := m.known(req.ID)
	if err != nil {
		return res, err
	}
	in, leave := m.enter(a, a.id, demand{c.Owner, req.Origin}, 0)
	defer leave()
	reply, err := in.hub.Call(ctx, req.Method, params, cmp.Or(req.Timeout.Std(), m.Settings.CallTimeout.Std()))
	if err != nil {
		return res, err
	}

	if c.Lease != "" {
		m.mu.Lock()
		secrets := in.secrets
		m.mu.Unlock()
		reply.Result, reply.Error = maskJSON(secrets, reply.Result), maskJSON(secrets, reply.Error)
	}
	if res.Result = reply.Result; reply.Error != nil {
		if res.Error = new(api.RPCError); json.Unmarshal(reply.Error, res.Error) != nil {
			res.Error = &api.RPCError{Code: jsonrpc.CodeInternal, Message: string(reply.Error)}
		}
	}
	res.Delivery = m.Service.Deliver(c)
	return res, nil
}

// maskJSON masks secrets in the strings of a valid JSON value, however they are escaped.
func maskJSON(secrets *digest.Secrets, value json.RawMessage) (masked json.RawMessage) {
	if secrets == nil {
		return value
	}
	for {
		start := bytes.IndexByte(value, '"')
		if start < 0 {
			return append(masked, value...)
		}
		end := start + 1
		for ; value[end] != '"'; end++ {
			if value[end] == '\\' {
				end++
			}
		}
		literal := value[start : end+1]
		if text := jsonrpc.Text(literal); secrets.Mask(text) != text {
			literal = jsonrpc.Encode(secrets.Mask(text))
		}
		masked, value = append(append(masked, value[:start]...), literal...), value[end+1:]
	}
}

// Connect serves a host until it leaves. It calls accept for the connection once
// the agent has started, so that a failure to start is an ordinary error.
func (m *Manager) Connect(ctx context.Context, c api.Caller, req api.AgentConnectRequest, accept func() (io.ReadWriteCloser, error)) error {
	name, err := copyName(req)
	if err != nil {
		return err
	}
	a, err := m.known(req.ID)
	if err != nil {
		return err
	}
	entry, _, err := m.lookup(a.id)
	if err != nil && req.Session == nil {
		return err
	}
	// A host that comes back keeps its copy, whatever the manifest says by now.
	if _, hasCopy := m.process(&instance{agent: a, name: name}); !hasCopy && (entry.Shared || err != nil) {
		name = a.id
	}

	by := demand{c.Owner, req.Origin}
	in, leave := m.enter(a, name, by, 1)
	defer leave()
	if req.Session == nil {
		if req.Session = new(api.MCPSession); err == nil {
			err = m.startForHost(ctx, in, by)
		}
		if err != nil {
			return err
		}
	}
	m.applyPolicy(a.id)
	conn, err := accept()
	if err != nil {
		return err
	}
	m.mu.Lock()
	in.grace = req.Grace.Std()
	m.mu.Unlock()
	in.hub.Serve(ctx, conn, *req.Session)
	return nil
}

// copyName checks a request, and returns the name that its host's own copy would have.
func copyName(req api.AgentConnectRequest) (string, error) {
	switch {
	case catalog.CheckID(req.Connection) != nil || len(req.Connection) < 8:
		return "", api.Errorf(api.Invalid, "the connection needs a random name of at least 8 letters and digits")
	case req.Grace < 0 || req.Grace.Std() > time.Hour:
		return "", api.Errorf(api.Invalid, "the grace time must be from 0 to 1h")
	}
	return req.ID[:min(len(req.ID), 100)] + "@" + strings.ToLower(req.Connection[:8]), nil
}

// Leave takes away the grace time of a host's own copy, whether or not its connection has been seen to end.
func (m *Manager) Leave(_ context.Context, _ api.Caller, req api.AgentConnectRequest) (api.Empty, error) {
	name, err := copyName(req)
	m.mu.Lock()
	defer m.mu.Unlock()
	if in := m.instances[name]; in != nil {
		// A timer that can't be stopped is ending the copy already.
		if in.grace = 0; in.idle != nil && in.idle.Stop() {
			in.idle = nil
			m.retireIn(in, 0)
		}
	}
	return api.Empty{}, err
}

// startForHost overrides a halt, since opening a host is how a person starts its servers.
func (m *Manager) startForHost(ctx context.Context, in *instance, by demand) error {
	in.agent.busy.Lock()
	defer in.agent.busy.Unlock()
	if !in.isCopy() {
		m.note(in.agent, func(memo *memo) { memo.Asked = time.Now() })
	}
	if p, _ := m.process(in); p.State == api.Running || p.State == api.Backoff {
		return nil
	}
	return m.launchOnDemand(ctx, in, by)
}

// enter counts a call, or a host, as a user of an instance until leave is called.
func (m *Manager) enter(a *agent, name string, by demand, hosts int) (in *instance, leave func()) {
	m.mu.Lock()
	in = m.instance(a, name)
	in.users, in.hosts, in.wanted = in.users+1, in.hosts+hosts, by
	if in.idle != nil {
		in.idle.Stop()
		in.idle = nil
	}
	m.mu.Unlock()
	if hosts > 0 {
		m.broadcastStatus(a.id)
	}
	return in, func() {
		m.mu.Lock()
		in.users, in.hosts = in.users-1, in.hosts-hosts
		if in.isCopy() {
			m.retireIn(in, in.grace)
		} else {
			m.retireIn(in, m.Settings.IdleTimeout.Std())
		}
		m.mu.Unlock()
		if hosts > 0 {
			m.applyPolicy(a.id)
			m.broadcastStatus(a.id)
		}
	}
}

// retireIn arranges for an instance that exists only for its users to be stopped,
// if it has none now and gets none in time. The caller holds the mutex.
func (m *Manager) retireIn(in *instance, wait time.Duration) {
	unneeded := func() bool { return in.users == 0 && (in.isCopy() || in.agent.OnDemand) }
	if !unneeded() || in.idle != nil {
		return
	}
	var timer *time.Timer
	timer = time.AfterFunc(wait, func() {
		if !in.isCopy() {
			// A person's start must come wholly before or after. Copies end in parallel.
			in.agent.busy.Lock()
			defer in.agent.busy.Unlock()
		}
		m.mu.Lock()
		due := in.idle == timer && unneeded()
		m.mu.Unlock()
		if p, found := m.process(in); due && found {
			if err := m.stopProcesses(context.Background(), self, false, p); err != nil {
				slog.Error("cannot stop an idle agent", "agent", in.name, "error", err)
			}
		}
		m.mu.Lock()
		defer m.mu.Unlock()
		if in.idle == timer {
			if in.idle = nil; in.isCopy() {
				delete(m.instances, in.name)
			}
		}
	})
	in.idle = timer
}
