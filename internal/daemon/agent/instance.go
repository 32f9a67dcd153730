package agent

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/agent/catalog"
	"github.com/tend/tend/internal/daemon/agent/relay"
	"github.com/tend/tend/internal/daemon/lifecycle"
	"github.com/tend/tend/internal/daemon/service"
	"github.com/tend/tend/internal/text/digest"
	"github.com/tend/tend/internal/wire/jsonrpc"
)

// The keys of an agent's process's metadata.
const (
	labelAgent    = "agent"
	labelProtocol = "protocol"
)

func label(p api.Process, key string) string {
	text, _ := p.Metadata[key].(string)
	return text
}

// instance is a place for one process at a time: the agent's own, which has its
// id for a name, or the copy that one connected host has to itself.
type instance struct {
	agent *agent
	name  string
	hub   *relay.Hub

	// Guarded by the manager's mutex.
	connection *connection
	// secrets are those of its newest run.
	secrets *digest.Secrets
	// users counts hosts and calls. The instance is idle without them.
	hosts, users int
	idle         *time.Timer
	// grace is how long a copy waits for a host that has been cut off.
	grace time.Duration
	// wanted is who last needed it, and so whose start it is if it must be started.
	wanted demand
	// recipe identifies the program and environment of its newest process.
	recipe string
}

type demand struct {
	owner  string
	origin *api.Origin
}

func (in *instance) isCopy() bool { return in.name != in.agent.id }

// instance returns the instance of that name, which it makes if need be. The caller holds the mutex.
func (m *Manager) instance(a *agent, name string) *instance {
	in := m.instances[name]
	if in == nil {
		in = &instance{agent: a, name: name}
		in.hub = relay.NewHub(relay.Options{
			Name: a.id, Sole: in.isCopy(), MaxLine: m.MaxLine,
			ProbeTimeout: m.Settings.ProbeTimeout.Std(), HandshakeTimeout: m.Settings.HandshakeTimeout.Std(),
			Wake: func(ctx context.Context) error { return m.wake(ctx, in) },
		})
		m.instances[name] = in
	}
	return in
}

// own returns the instance that has an agent's id for its name.
func (m *Manager) own(a *agent) *instance {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.instance(a, a.id)
}

// process returns an instance's live process, else its newest.
func (m *Manager) process(in *instance) (api.Process, bool) {
	return foremost(slices.DeleteFunc(m.processes()[in.agent.id], func(p api.Process) bool { return p.Name != in.name }))
}

// halt is an end that only a request to start undoes.
type halt struct {
	Why       string    `json:"why"`
	At        time.Time `json:"at"`
	CrashLoop bool      `json:"crash_loop,omitempty"`
}

func haltOf(exit *api.Exit, at time.Time) halt {
	switch {
	case exit == nil:
	case exit.Reason == api.ReasonCrashLoop:
		return halt{Why: fmt.Sprintf("kept crashing (%s)", exit), At: at, CrashLoop: true}
	case exit.Reason == api.ReasonRequested && exit.By != self:
		return halt{Why: "was stopped by " + cmp.Or(exit.By, "request"), At: at}
	}
	return halt{}
}

// wake starts an instance for a message that waits, unless it is live or was halted.
func (m *Manager) wake(ctx context.Context, in *instance) error {
	a := in.agent
	a.busy.Lock()
	defer a.busy.Unlock()
	p, found := m.process(in)
	if found && isLive(p) {
		return nil
	}
	m.mu.Lock()
	memo, wanted, hosts := a.memo, in.wanted, in.hosts
	m.mu.Unlock()

	var h halt
	if found {
		h = haltOf(p.Exit, *p.EndedAt)
	}
	if !in.isCopy() && memo.Halt.At.After(h.At) && memo.Halt.At.After(p.StartedAt) {
		h = memo.Halt
	}
	// A host has no way to ask for a start, so for hosts the crash limit lapses with its window.
	lapsed := h.CrashLoop && hosts > 0 && time.Since(h.At) > m.Settings.RestartWindow.Std()
	if h.At.After(memo.Asked) && !lapsed {
		verb := "start"
		if in.isCopy() {
			verb = "restart"
		}
		return api.Errorf(api.Conflict, "agent %q %s, so it is not started for a call; a person can run tend agent %s %[1]s", a.id, h.Why, verb)
	}
	return m.launchOnDemand(ctx, in, wanted)
}

func (m *Manager) launchOnDemand(ctx context.Context, in *instance, by demand) error {
	err := m.launch(ctx, in, by)
	if err == nil && !in.isCopy() {
		shared := m.lastEntry(in.agent.id).Shared
		m.note(in.agent, func(memo *memo) { memo.OnDemand = shared })
	}
	return err
}

// launch gives an instance a new run as the manifest describes it, in place of
// any that it has. The caller holds the agent's busy lock.
func (m *Manager) launch(ctx context.Context, in *instance, by demand) error {
	id := in.agent.id
	entry, options, err := m.lookup(id)
	if api.KindOf(err) == api.NotFound {
		return err
	}
	origin := by.origin
	if origin == nil {
		origin = m.lastOrigin(in.agent)
	}
	var program catalog.Program
	if err == nil {
		program, err = m.Files.Program(entry, catalog.StarterOf(origin))
	}
	if err == nil {
		err = m.spawn(ctx, in, by.owner, m.launchOf(in, entry, options, program, origin))
	}
	if err != nil {
		if ctx.Err() == nil {
			m.Service.Feed.Publish(api.Event{Type: api.EventStartFailed, Name: in.name, Agent: id, Message: fmt.Sprintf("could not start (%v)", err)})
		}
		return cannot("start", id, err)
	}
	if !in.isCopy() && by.origin != nil {
		m.note(in.agent, func(memo *memo) { memo.Origin = by.origin })
	}
	return nil
}

func (m *Manager) launchOf(in *instance, entry catalog.Entry, options catalog.Options, program catalog.Program, origin *api.Origin) service.Launch {
	s := m.Settings
	spec := api.Spec{
		Name: in.name, Args: program.Args, Command: program.Shown, Cwd: program.Cwd, Env: program.Env,
		Description: entry.Description, Restart: m.policy(in, options),
		// Replies pass through a log, so a low limit on logs must not cut them.
		LogLimit: max(int64(m.Service.Registry.Settings.Limits.Log), 4*int64(m.MaxLine)),
		Metadata: map[string]any{labelAgent: entry.ID, labelProtocol: string(entry.Protocol)},
	}
	if in.isCopy() {
		spec.Description = "one host's own copy of " + entry.ID + ", which ends with its connection"
	}
	return service.Launch{
		Kind: api.KindAgent, Agent: entry.ID, AskGrace: s.ShutdownGrace.Std(),
		StartRequest: api.StartRequest{Spec: spec, Origin: origin, Keep: true},
		Backoff: &lifecycle.Backoff{
			Delay: s.RestartDelay.Std(), MaxDelay: s.RestartDelay.Std(),
			Limit: s.RestartLimit, Window: s.RestartWindow.Std(), Streak: s.CrashStreak, Stable: s.StableAfter.Std(),
		},
	}
}

// spawn runs the instance's process again if nothing about it has changed, so
// that its log goes on. Otherwise it stops that process and starts another.
func (m *Manager) spawn(ctx context.Context, in *instance, owner string, launch service.Launch) error {
	ctx = context.WithoutCancel(ctx) // a caller that leaves halfway must not leave the agent stopped
	p, found := m.process(in)
	m.mu.Lock()
	same := found && in.recipe == p.ID+recipeOf(launch)
	m.mu.Unlock()
	if same {
		m.setRestart(p.ID, launch.Restart)
		_, err := m.Service.Restart(ctx, api.Caller{Owner: self}, api.RestartRequest{Name: p.ID})
		return err
	}
	if found {
		if err := m.stopProcesses(ctx, self, false, p); err != nil {
			return err
		}
	}
	p, err := m.Service.Launch(api.Caller{Owner: owner}, launch)
	m.mu.Lock()
	defer m.mu.Unlock()
	in.recipe = p.ID + recipeOf(launch)
	return err
}

func recipeOf(launch service.Launch) string {
	env := catalog.StarterOf(launch.Origin).Env
	// A shell changes these between any two commands.
	maps.DeleteFunc(env, func(name, _ string) bool { return name == "_" || name == "OLDPWD" || name == "PWD" || name == "SHLVL" })
	launch.Restart = ""
	return fmt.Sprintf(" %x", sha256.Sum256(jsonrpc.Encode([]any{launch.Spec, env})))
}

// policy restarts an agent if its settings say so, and also while a host counts on it.
func (m *Manager) policy(in *instance, options catalog.Options) api.RestartPolicy {
	m.mu.Lock()
	defer m.mu.Unlock()
	if options.RestartOnCrash || in != nil && in.hosts > 0 {
		return api.RestartOnFailure
	}
	return api.RestartNever
}

// applyPolicy brings an agent's live processes into line with its settings and hosts.
func (m *Manager) applyPolicy(id string) {
	options, err := m.Files.ReadOptions()
	if err != nil {
		return // unreadable settings change nothing
	}
	for _, p := range m.processes()[id] {
		if isLive(p) {
			m.mu.Lock()
			in := m.instances[p.Name]
			m.mu.Unlock()
			m.setRestart(p.ID, m.policy(in, options[id]))
		}
	}
}

// stopProcesses stops those of the processes that have anything left to stop, in parallel.
func (m *Manager) stopProcesses(ctx context.Context, by string, force bool, processes ...api.Process) error {
	req := api.StopRequest{Force: force}
	for _, p := range processes {
		if isLive(p) || len(p.Leftovers) > 0 {
			req.Names = append(req.Names, p.ID)
		}
	}
	if len(req.Names) == 0 {
		return nil
	}
	res, err := m.Service.Stop(ctx, api.Caller{Owner: by}, req)
	for _, outcome := range res.Stopped {
		if len(outcome.Survivors) > 0 {
			err = api.Errorf(api.Failure, "%q was stopped, but for pids %v, which could not be ended", outcome.Name, outcome.Survivors)
		}
	}
	return err
}
