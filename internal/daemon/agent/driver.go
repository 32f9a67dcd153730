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
	"github.com/tend/tend/internal/daemon/registry"
	"github.com/tend/tend/internal/text/digest"
	"github.com/tend/tend/internal/wire/jsonrpc"
)

const (
	// exitNotice is how long a failed write waits to learn that the reason is an exit.
	exitNotice = time.Second
	// confirmEvery is how many bytes may be sent to a run without hearing that it takes them.
	confirmEvery = 64 << 10
)

// attendant looks after one run.
type attendant struct {
	*Manager
	id      string
	run     *registry.Run
	link    *relay.Link
	secrets *digest.Secrets

	exited <-chan struct{}
	// deaf is set on a run that has closed its stdin and lives on.
	deaf        atomic.Bool
	unconfirmed atomic.Int64
	// resumed is set on a run that an earlier daemon started.
	resumed  bool
	notes    atomic.Int64
	losses   atomic.Int64 // of parts of its stdout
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

// Attach looks after a run until it has exited.
func (m *Manager) Attach(ctx context.Context, run *registry.Run) {
	p, a, secrets := run.Process(), m.agent(run.Agent()), run.Secrets()
	t := &attendant{Manager: m, id: a.id, run: run, secrets: secrets, exited: ctx.Done()}
	t.resumed = run.Load(&t.saved)

	m.mu.Lock()
	in := m.instance(a, p.Name)
	hub := in.hub
	if ctx.Err() != nil && in.attendant != nil {
		hub = relay.NewHub(hub.Options) // the next run got here first, and this one's last words still count
	} else {
		in.attendant, in.secrets = t, secrets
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
		watchHealth(ctx, m.Settings, t.ping, func(healthy bool) {
			run.SetHealthy(healthy)
			m.broadcastStatus(a.id)
		})
	}()
	t.readStdout(ctx)

	t.link.Close(t.exitError())
	m.mu.Lock()
	delete(m.runs, run.ID())
	if in.attendant == t {
		in.attendant = nil
	}
	m.mu.Unlock()
	m.Inbox.EndRun(run.ID())
}

// AskToStop tells a JSON-RPC agent to shut down, and ends an MCP server's input.
func (m *Manager) AskToStop(_ context.Context, run *registry.Run) {
	if t := m.attendant(run.ID()); t != nil {
		t.link.Retire()
	}
	// If it cannot be asked, its tree is stopped all the same.
	if label(run.Process(), labelProtocol) == string(api.ProtocolMCP) {
		_ = run.CloseStdin()
	} else {
		_ = run.Send(jsonrpc.Notification("shutdown", struct{}{}).Line())
	}
}

func (m *Manager) attendant(run string) *attendant {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.runs[run]
}

// deliver sends the answer to a permission request.
func (m *Manager) deliver(run string, params json.RawMessage) error {
	t := m.attendant(run)
	if t == nil {
		return errors.New("the run is not attached")
	}
	return t.run.Send(jsonrpc.Message{Method: relay.MethodPermission, Params: params}.Line())
}

// Send writes to the run's stdin. Waiting for the keeper's answer costs as much as the
// rest of a small call, so it is done only now and then, and for as long as the answer is no.
func (t *attendant) Send(line []byte) error {
	if t.unconfirmed.Add(int64(len(line))) < confirmEvery {
		return t.run.Post(line)
	}
	err := t.run.Send(line)
	if err == nil {
		t.unconfirmed.Store(0)
	}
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
func (t *attendant) Save(state relay.State) { t.save(func(s *savedRun) { s.Link = state }) }

func (t *attendant) save(change func(*savedRun)) {
	t.saving.Lock()
	defer t.saving.Unlock()
	change(&t.saved)
	if err := t.run.Save(t.saved); err != nil {
		slog.Error("cannot store a run's state", "agent", t.id, "error", err)
	}
}

// exitError explains to a call why it will get no reply.
func (t *attendant) exitError() error {
	how := "ended"
	if exit := t.run.Exit(); exit != nil {
		how = fmt.Sprintf("exited (%s)", exit)
	}
	if line := t.lastWords(); line != "" {
		return api.Errorf(api.Failure, "agent %q %s before it answered; its log ends with %q; see tend agent logs %[1]s", t.id, how, line)
	}
	return api.Errorf(api.Failure, "agent %q %s before it answered", t.id, how)
}

// ping asks whether the run is alive, and notes the memory that it reports.
func (t *attendant) ping(ctx context.Context) error {
	losses := t.losses.Load()
	result, err := t.link.Ping(ctx)
	if t.losses.Load() > losses {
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
