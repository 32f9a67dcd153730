// Package agent supervises the JSON-RPC agents and MCP servers of the manifest.
//
// Each is a process of the registry, which restarts and stops it like any other.
// This package is the driver of that kind: it says what to run, speaks the
// protocol, and decides when an agent is started for someone who needs it.
package agent

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"sync"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/agent/catalog"
	"github.com/tend/tend/internal/daemon/agent/inbox"
	"github.com/tend/tend/internal/daemon/agent/install"
	"github.com/tend/tend/internal/daemon/registry"
	"github.com/tend/tend/internal/daemon/service"
	"github.com/tend/tend/internal/daemon/store"
	"github.com/tend/tend/internal/files/config"
	"github.com/tend/tend/internal/wire/jsonrpc"
)

// self is who starts and stops agents when nobody asked. It is no user's name.
const self = "tend itself"

const (
	scopeAgents    = "agents"
	scopeAutoStart = "agents-auto-start"
)

// Options holds what a manager stands on.
type Options struct {
	Service  *service.Service
	Store    *store.Store
	Files    catalog.Files
	Settings config.Agents
	// MaxLine bounds one JSON-RPC message.
	MaxLine    int
	KeeperLife string
}

// Manager looks after every agent. It is safe for concurrent use.
type Manager struct {
	Options
	Inbox    *inbox.Inbox
	programs install.Folder

	// writing is held while one of the agents' files is changed.
	writing sync.Mutex

	mu        sync.Mutex
	agents    map[string]*agent
	instances map[string]*instance // by process name
	runs      map[string]*connection
	// observed is the Seq of the last event that has been acted on, and caughtUp tells of its change.
	observed int64
	caughtUp *sync.Cond
}

// agent is what is known of an id beyond the manifest.
type agent struct {
	id string
	// busy is held while the agent is being started, or its files replaced.
	busy sync.Mutex
	// installing is held for the whole of an install.
	installing sync.Mutex

	// Guarded by the manager's mutex.
	memo
	// entry is the last that was read, to describe an agent that has left the manifest.
	entry catalog.Entry
}

// memo is the stored part of an agent.
type memo struct {
	// Origin is that of whoever last configured or started it.
	Origin *api.Origin `json:"origin,omitempty"`
	// Asked is when someone last asked for it to run. It overrides the halts before it.
	Asked time.Time `json:"asked,omitzero"`
	// Halt outlives the process's record, which may be pruned.
	Halt halt `json:"halt,omitzero"`
	// OnDemand says that it was started for its clients, and stops when they have gone.
	OnDemand bool `json:"on_demand,omitempty"`
}

// New returns a manager, and adds the kind of agents to the registry.
func New(options Options) (*Manager, error) {
	m := &Manager{
		Options: options, programs: install.Folder(options.Files.Programs()),
		agents: map[string]*agent{}, instances: map[string]*instance{}, runs: map[string]*connection{},
	}
	m.caughtUp = sync.NewCond(&m.mu)
	var err error
	m.Inbox, err = inbox.Open(inbox.Options{Store: m.Store, Keep: m.Settings.Notifications, Deliver: m.deliver, Announce: m.announce})
	if err != nil {
		return nil, err
	}
	if err := m.programs.Recover(); err != nil {
		slog.Error("cannot undo an unfinished install", "error", err)
	}
	m.Service.Registry.AddKind(api.KindAgent, registry.Kind{AskToStop: m.askToStop, SetsReady: true})
	m.Service.Registry.AddObserver(registry.Observer{Attach: func(tx *registry.Tx, run *registry.Run) {
		if run.Process.Kind == api.KindAgent {
			tx.Go(func() { m.serve(run.Context(), run) })
		}
	}})
	m.Service.Feed.Subscribe(m.observe)
	return m, nil
}

// agent returns the record of an id, which it loads on first use.
func (m *Manager) agent(id string) *agent {
	m.mu.Lock()
	defer m.mu.Unlock()
	a := m.agents[id]
	if a == nil {
		a = &agent{id: id}
		if _, err := m.Store.Get(scopeAgents, id, &a.memo); err != nil {
			slog.Error("cannot read an agent's record", "agent", id, "error", err)
		}
		m.agents[id] = a
	}
	return a
}

func (m *Manager) recall(a *agent) memo {
	m.mu.Lock()
	defer m.mu.Unlock()
	return a.memo
}

// note changes an agent's memo. If the store refuses, the change holds for this daemon.
func (m *Manager) note(a *agent, change func(*memo)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	change(&a.memo)
	if err := m.Store.Put(scopeAgents, a.id, a.memo); err != nil {
		slog.Error("cannot store an agent's record", "agent", a.id, "error", err)
	}
}

// lastOrigin returns the stored origin, made fit for a start that may come after a reboot.
func (m *Manager) lastOrigin(a *agent) *api.Origin {
	stored := m.recall(a).Origin
	if stored == nil {
		return nil
	}
	origin := *stored
	origin.Sandbox = ""
	if _, err := os.Stat(origin.Dir); err != nil {
		origin.Dir = ""
	}
	return &origin
}

// Resume takes up what an earlier daemon left, once the registry has recovered,
// and starts the autoStart agents that have not been started under this keeper.
func (m *Manager) Resume() {
	m.Inbox.Resume(m.runIsLive)

	var progress struct {
		Keeper string          `json:"keeper"`
		Tried  map[string]bool `json:"tried"`
		Done   bool            `json:"done"`
	}
	if _, err := m.Store.Get(scopeAutoStart, "", &progress); err != nil || progress.Keeper != m.KeeperLife {
		progress.Keeper, progress.Tried, progress.Done = m.KeeperLife, map[string]bool{}, false
	}
	if progress.Done {
		return
	}
	save := func() { _ = m.Store.Put(scopeAutoStart, "", progress) } // at worst, a running agent is started again
	view, err := m.read()
	if err != nil {
		slog.Error("no agent starts by itself", "error", err)
		// An event reaches every workspace only if it is about an agent, and this one is about all.
		m.Service.Feed.Publish(api.Event{Type: api.EventStartFailed, Name: "agents", Agent: "*", Message: fmt.Sprintf("could not start: %v", err)})
		return
	}
	for _, entry := range view.manifest.Entries {
		if !view.options[entry.ID].AutoStart || progress.Tried[entry.ID] {
			continue
		}
		if len(progress.Tried) > 0 {
			time.Sleep(m.Settings.AutoStartGap.Std())
		}
		// A failure is an event, and doesn't stop the rest.
		_ = m.start(context.Background(), self, api.AgentStartRequest{ID: entry.ID})
		progress.Tried[entry.ID] = true
		save()
	}
	progress.Done = true
	save()
}

func (m *Manager) observe(event api.Event) {
	if event.Agent != "" && event.Process != "" && event.Type != api.EventReady {
		m.follow(event)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.observed = event.Seq
	m.caughtUp.Broadcast()
}

// catchUp waits until what has already happened has been acted on.
func (m *Manager) catchUp() {
	last := m.Service.Feed.Undispatched()
	m.mu.Lock()
	defer m.mu.Unlock()
	for m.observed < last {
		m.caughtUp.Wait()
	}
}

// follow acts on a change in the life of an agent's process.
func (m *Manager) follow(event api.Event) {
	crashed := event.Type == api.EventCrashed || event.Type == api.EventCrashLimit
	if event.Type == api.EventExited && !event.Exit.Clean() {
		crashed = true
		// With no process id, so that it is not observed in turn.
		m.Service.Feed.Publish(api.Event{Type: api.EventCrashed, Name: event.Name, Agent: event.Agent, Exit: event.Exit,
			Message: fmt.Sprintf("crashed (%s), and restartOnCrash is off", event.Exit)})
	}
	if crashed {
		m.logCrash(event)
	}
	if p, _ := m.Service.Get(event.Process); p.EndedAt != nil && p.Name == event.Agent {
		if h := haltOf(p.Exit, *p.EndedAt); h.Why != "" {
			m.note(m.agent(event.Agent), func(memo *memo) { memo.Halt = h })
		}
	}
	m.mu.Lock()
	in := m.instances[event.Name]
	m.mu.Unlock()
	if in != nil {
		in.hub.Poke()
	}
	m.broadcastStatus(event.Agent)
}

func (m *Manager) logCrash(event api.Event) {
	crash := api.Crash{AgentID: event.Agent, ExitCode: event.Exit.Code, Timestamp: event.Time}
	if event.Exit.Signal != "" {
		crash.Signal = &event.Exit.Signal
	}
	m.writing.Lock()
	defer m.writing.Unlock()
	if err := m.Files.AddCrash(crash, m.Settings.CrashLog); err != nil {
		slog.Error("cannot write the crash log", "error", err)
	}
}

// broadcast tells those who are listening of something that isn't stored.
func (m *Manager) broadcast(id string, kind api.EventType, message string, data any) {
	m.Service.Feed.Broadcast(api.Event{Type: kind, Name: id, Agent: id, Message: message, Data: jsonrpc.Encode(data)})
}

func (m *Manager) broadcastStatus(id string) {
	if !m.Service.Feed.Listened() {
		return
	}
	status, message := m.describe(m.lastEntry(id), catalog.Options{}, m.processes()[id]).AgentStatus, "is not running"
	if status.Healthy {
		message = "is running"
	} else if status.Running {
		message = "is running, but unhealthy"
	}
	m.broadcast(id, api.EventStatusChange, message, status)
}

func (m *Manager) announce(n api.Notification) {
	message := fmt.Sprintf("sent notification %s (%s)", n.ID, n.Type)
	switch {
	case n.Pending:
		message = fmt.Sprintf("asks for permission; answer with tend notifications respond %s allow|deny", n.ID)
	case n.Answer != "":
		message = fmt.Sprintf("had request %s answered: %s (%s)", n.ID, n.Answer, n.AnsweredBy)
	case n.Type == api.PermissionRequest:
		message = fmt.Sprintf("ended before request %s was answered", n.ID)
	}
	event := api.Event{Type: api.EventNotification, Name: n.Agent, Agent: n.Agent, Message: message, Data: jsonrpc.Encode(n)}
	if n.Title != "" {
		event.Lines = []api.Line{{Text: n.Title}}
	}
	m.Service.Feed.Publish(event)
}
