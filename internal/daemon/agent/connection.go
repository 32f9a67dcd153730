package agent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/agent/relay"
	"github.com/tend/tend/internal/daemon/observe"
	"github.com/tend/tend/internal/daemon/registry"
	"github.com/tend/tend/internal/text/digest"
	"github.com/tend/tend/internal/wire/jsonrpc"
)

// exitNotice is how long a failed write waits to learn that the reason is an exit.
const exitNotice = time.Second

// connection is the manager's end of one run's stdin and stdout.
type connection struct {
	*Manager
	id      string
	run     *registry.Run
	link    *relay.Link
	secrets *digest.Secrets

	// outputLost fails the calls that are waiting when a part of stdout is lost.
	outputLost error

	exited <-chan struct{}
	// deaf is set on a run that has closed its stdin and lives on.
	deaf atomic.Bool
	// resumed is set on a run that an earlier daemon started.
	resumed  bool
	notes    atomic.Int64
	memoryMB atomic.Pointer[float64]

	saving sync.Mutex
	saved  savedRun
}

// savedRun lets the next daemon take over a run.
type savedRun struct {
	Link relay.State `json:"link"`
	// Offset is a line boundary in stdout. Only replies, which are dropped if read again, have been read beyond it.
	Offset int64 `json:"offset"`
}

// serve looks after a run until it has exited.
func (m *Manager) serve(ctx context.Context, run *registry.Run) {
	p, a, secrets := describe(run), m.agent(run.Process.Agent), run.Secrets()
	t := &connection{Manager: m, id: a.id, run: run, secrets: secrets, exited: ctx.Done()}
	t.outputLost = api.Errorf(api.Failure, "output of agent %q was lost, and the reply may have been in it; check that the disk has room", t.id)
	t.resumed = run.Load(&t.saved)

	m.mu.Lock()
	in := m.instance(a, p.Name)
	hub := in.hub
	if ctx.Err() != nil && in.connection != nil {
		hub = relay.NewHub(hub.Options) // the next run got here first, and this one's last words still count
	} else {
		in.connection, in.secrets = t, secrets
	}
	t.link = hub.Attach(run.ID(), api.Protocol(label(p, labelProtocol)), t, t.saved.Link)
	m.runs[run.ID()] = t
	m.retireIn(in, max(reconnectTime, m.Settings.IdleTimeout.Std()))
	m.mu.Unlock()
	m.Inbox.ResumeRun(run.ID())

	go t.announceStderr(ctx)
	go func() {
		if err := t.link.Handshake(ctx); err != nil {
			if ctx.Err() == nil {
				t.noteInLog("the MCP handshake failed: %v", err)
				run.SetHealthy(false)
			}
			return
		}
		run.SetReady()
		t.watchHealth(ctx)
	}()
	t.readStdout(ctx)

	t.link.Close(t.exitError())
	m.mu.Lock()
	delete(m.runs, run.ID())
	if in.connection == t {
		in.connection = nil
	}
	m.mu.Unlock()
	m.Inbox.EndRun(run.ID())
}

// askToStop tells a JSON-RPC agent to shut down, and ends an MCP server's input.
func (m *Manager) askToStop(_ context.Context, run *registry.Run) {
	if t := m.connectionOf(run.ID()); t != nil {
		t.link.Retire()
	}
	// If it cannot be asked, its tree is stopped all the same.
	if label(describe(run), labelProtocol) == string(api.ProtocolMCP) {
		_ = run.CloseStdin()
	} else {
		_ = run.Send(jsonrpc.Notification("shutdown", struct{}{}).Line())
	}
}

func (m *Manager) connectionOf(run string) *connection {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.runs[run]
}

// deliver sends the answer to a permission request.
func (m *Manager) deliver(run string, params json.RawMessage) error {
	t := m.connectionOf(run)
	if t == nil {
		return errors.New("the run is not attached")
	}
	return t.run.Send(jsonrpc.Message{Method: relay.MethodPermission, Params: params}.Line())
}

// Send writes to the run's stdin.
func (t *connection) Send(line []byte) error {
	err := t.run.Send(line)
	if api.KindOf(err) == api.Conflict && !t.deaf.Load() {
		select {
		case <-t.exited:
			return t.exitError()
		case <-time.After(exitNotice):
			t.deaf.Store(true)
		}
	}
	return err
}

// Save stores the link's state.
func (t *connection) Save(state relay.State) { t.save(func(s *savedRun) { s.Link = state }) }

func (t *connection) save(change func(*savedRun)) {
	t.saving.Lock()
	defer t.saving.Unlock()
	change(&t.saved)
	if err := t.run.Save(t.saved); err != nil {
		slog.Error("cannot store a run's state", "agent", t.id, "error", err)
	}
}

// exitError explains to a call why it will get no reply.
func (t *connection) exitError() error {
	how := "ended"
	if exit := t.run.Exit(); exit != nil {
		how = fmt.Sprintf("exited (%s)", exit)
	}
	if line := t.lastWords(); line != "" {
		return api.Errorf(api.Failure, "agent %q %s before it answered; its log ends with %q; see tend agent logs %[1]s", t.id, how, line)
	}
	return api.Errorf(api.Failure, "agent %q %s before it answered", t.id, how)
}

// watchHealth pings the run until ctx ends. An agent counts as healthy until it has missed some.
func (t *connection) watchHealth(ctx context.Context) {
	s, healthy := t.Settings, true
	if s.PingInterval <= 0 {
		return
	}
	policy := observe.HealthPolicy{Interval: s.PingInterval.Std(), Failures: max(s.PingMisses, 1)}
	observe.WatchHealth(ctx, policy, func() error { return t.ping(ctx) }, func(err error) {
		if healthy != (err == nil) {
			healthy = !healthy
			t.run.SetHealthy(healthy)
			t.broadcastStatus(t.id)
		}
	})
}

// ping asks whether the run is alive, and notes the memory that it reports.
func (t *connection) ping(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, t.Settings.PingTimeout.Std())
	defer cancel()
	result, err := t.link.Ping(ctx)
	if errors.Is(err, t.outputLost) {
		return nil // it is writing, and a restart would not make room on the disk
	}
	var memory *float64
	if json.Unmarshal(jsonrpc.Get(result, "memoryMB"), &memory) == nil {
		t.memoryMB.Store(memory)
	}
	if err != nil && t.link.Working() {
		return nil // many servers do one thing at a time, and the host has a timeout of its own
	}
	return err
}
