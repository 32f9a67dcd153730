package agent

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/agent/catalog"
	"github.com/tend/tend/internal/daemon/registry"
)

// view is the manifest and settings as they were just read. They are small, so
// every request reads them, and none acts on a stale copy.
type view struct {
	manifest catalog.Manifest
	options  map[string]catalog.Options
}

func (m *Manager) read() (v view, err error) {
	if v.manifest, err = m.Files.ReadManifest(); err == nil {
		v.options, err = m.Files.ReadOptions()
	}
	return v, api.WithKind(api.Failure, err)
}

// cannot says what err kept from being done to an agent, and keeps its kind.
func cannot(verb, id string, err error) error {
	if err == nil || errors.Is(err, context.Canceled) {
		return err
	}
	kind := api.KindOf(api.WithKind(api.Failure, err))
	if kind == api.Invalid {
		kind = api.Failure // the fault is in a file, not in the request
	}
	return api.Errorf(kind, "cannot %s %q: %v", verb, id, err)
}

// lookup reads an agent's entry and settings.
func (m *Manager) lookup(id string) (catalog.Entry, catalog.Options, error) {
	if err := catalog.CheckID(id); err != nil {
		return catalog.Entry{}, catalog.Options{}, err
	}
	v, err := m.read()
	entry, found := v.manifest.Find(id)
	if err == nil && !found {
		err = notListed(id, v.manifest)
	}
	if found {
		a := m.agent(id)
		m.mu.Lock()
		defer m.mu.Unlock()
		a.entry = entry
	}
	return entry, v.options[id], err
}

func notListed(id string, manifest catalog.Manifest) error {
	var ids []string
	for _, entry := range manifest.Entries[:min(len(manifest.Entries), 20)] {
		ids = append(ids, entry.ID)
	}
	return api.Errorf(api.NotFound, "agent %q is not in the manifest, %s; it lists %s", id, manifest.Path,
		cmp.Or(strings.Join(ids, ", "), "none: add some with tend agent import"))
}

// lastEntry returns what is known of an agent without the manifest.
func (m *Manager) lastEntry(id string) catalog.Entry {
	a := m.agent(id)
	m.mu.Lock()
	defer m.mu.Unlock()
	entry := a.entry
	entry.ID = id
	return entry
}

// processes returns the agents' processes by id, oldest first.
func (m *Manager) processes() map[string][]api.Process {
	byAgent := map[string][]api.Process{}
	m.Service.Registry.View(func(v *registry.View) {
		for p := range v.All() {
			if p.Kind == api.KindAgent {
				byAgent[p.Agent] = append(byAgent[p.Agent], v.Describe(p, ""))
			}
		}
	})
	return byAgent
}

func isLive(p api.Process) bool { return !p.State.Ended() }

// foremost picks the process that stands for an agent: a live one before an
// ended one, its own live one before a host's copy, and else the newest.
func foremost(processes []api.Process) (best api.Process, found bool) {
	rank := func(p api.Process) int {
		switch {
		case !isLive(p):
			return 0
		case p.Name != label(p, labelAgent):
			return 1
		}
		return 2
	}
	for _, p := range processes {
		if !found || cmp.Or(rank(p)-rank(best), p.StartedAt.Compare(best.StartedAt)) >= 0 {
			best, found = p, true
		}
	}
	return best, found
}

func (m *Manager) describe(entry catalog.Entry, options catalog.Options, processes []api.Process) api.Agent {
	a := entry.Describe()
	a.AutoStart, a.RestartOnCrash, a.LogLevel = options.AutoStart, options.RestartOnCrash, options.LogLevel
	if a.Installed = m.Files.Installed(entry); a.Installed && entry.Fault == nil {
		a.InstalledVersion = m.programs.Receipt(entry.ID).Version
	}
	p, found := foremost(processes)
	if found {
		a.Process, a.State, a.Restarts, a.Exit = p.ID, p.State, p.Restarts, p.Exit
		a.Protocol = cmp.Or(a.Protocol, api.Protocol(label(p, labelProtocol)))
	}
	if a.Running = p.PID != 0 && (p.State == api.Running || p.State == api.Stopping); a.Running {
		a.PID, a.Uptime = &p.PID, new(api.Duration(time.Since(p.StartedAt).Round(time.Millisecond)))
		a.Installed, a.Healthy = true, p.Healthy == nil || *p.Healthy
	}

	m.mu.Lock()
	defer m.mu.Unlock()
	for _, in := range m.instances {
		if in.agent.id == entry.ID {
			a.Clients += in.hosts
		}
	}
	if in := m.instances[p.Name]; in != nil && a.Running && in.connection != nil {
		a.MemoryMB = in.connection.memoryMB.Load()
	}
	return a
}

// List returns the manifest's agents, then those that are live but have left it.
func (m *Manager) List(_ context.Context, c api.Caller, _ api.Empty) (api.AgentListResult, error) {
	v, err := m.read()
	if err != nil {
		return api.AgentListResult{}, err
	}
	res := api.AgentListResult{Agents: []api.Agent{}, Manifest: v.manifest.Path}
	processes := m.processes()
	for _, entry := range v.manifest.Entries {
		if entry.Fault != nil {
			res.Problems = append(res.Problems, entry.Fault.Error())
			continue
		}
		res.Agents = append(res.Agents, m.describe(entry, v.options[entry.ID], processes[entry.ID]))
		delete(processes, entry.ID)
	}
	for _, id := range slices.Sorted(maps.Keys(processes)) {
		if slices.ContainsFunc(processes[id], isLive) {
			a := m.describe(m.lastEntry(id), v.options[id], processes[id])
			a.Unlisted = true
			res.Agents = append(res.Agents, a)
		}
	}
	res.Delivery = m.Service.Deliver(c)
	return res, nil
}

// Reload is List for someone who has edited the files: any fault is an error,
// and live agents take up their new restart setting.
func (m *Manager) Reload(ctx context.Context, c api.Caller, req api.Empty) (api.AgentListResult, error) {
	res, err := m.List(ctx, c, req)
	for _, a := range res.Agents {
		m.applyPolicy(a.ID)
	}
	if len(res.Problems) > 0 {
		err = api.Errorf(api.Failure, "%s", strings.Join(res.Problems, "; "))
	}
	return res, err
}

// Show describes one agent. One that has run can be shown whatever has become of the manifest.
func (m *Manager) Show(_ context.Context, _ api.Caller, req api.AgentTarget) (api.Agent, error) {
	entry, options, err := m.lookup(req.ID)
	processes := m.processes()[req.ID]
	if err = cmp.Or(err, api.WithKind(api.Failure, entry.Fault)); err != nil {
		if len(processes) == 0 {
			return api.Agent{}, err
		}
		entry = m.lastEntry(req.ID)
	}
	a := m.describe(entry, options, processes)
	a.Unlisted = api.KindOf(err) == api.NotFound
	return a, nil
}

// Configure changes an agent's settings.
func (m *Manager) Configure(ctx context.Context, c api.Caller, req api.AgentConfigureRequest) (api.Agent, error) {
	if _, _, err := m.lookup(req.ID); err != nil {
		return api.Agent{}, err
	}
	if req.AutoStart != nil || req.RestartOnCrash != nil || req.LogLevel != nil {
		m.writing.Lock()
		err := m.Files.SetOptions(req)
		m.writing.Unlock()
		if err != nil {
			return api.Agent{}, cannot("configure", req.ID, err)
		}
		m.note(m.agent(req.ID), func(memo *memo) { memo.Origin = cmp.Or(req.Origin, memo.Origin) })
		m.applyPolicy(req.ID)
		m.broadcastStatus(req.ID)
	}
	return m.Show(ctx, c, api.AgentTarget{ID: req.ID})
}

// Crashes returns the crash log.
func (m *Manager) Crashes(_ context.Context, _ api.Caller, req api.AgentTarget) (api.AgentCrashesResult, error) {
	m.catchUp() // whoever has just seen a crash expects to find it
	crashes, err := m.Files.ReadCrashes()
	crashes = slices.DeleteFunc(crashes, func(c api.Crash) bool { return req.ID != "" && c.AgentID != req.ID })
	if err == nil && len(crashes) == 0 && req.ID != "" {
		_, _, err = m.lookup(req.ID) // a mistyped id must not look like a clean record
	}
	return api.AgentCrashesResult{Crashes: crashes}, api.WithKind(api.Failure, err)
}

// Import adds the servers of a host's MCP config to the manifest.
func (m *Manager) Import(_ context.Context, _ api.Caller, req api.AgentImportRequest) (api.AgentImportResult, error) {
	m.writing.Lock()
	res, err := m.Files.Import(req)
	m.writing.Unlock()
	if err == nil && !req.DryRun {
		for _, s := range res.Imported {
			_, _, _ = m.lookup(s.ID)
			m.broadcastStatus(s.ID)
		}
	}
	return res, api.WithKind(api.Failure, err)
}
