package agent

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/tend/tend/api"
)

// Start starts an agent, or returns it if it is running.
func (m *Manager) Start(ctx context.Context, c api.Caller, req api.AgentStartRequest) (api.Agent, error) {
	began := time.Now()
	if err := m.start(ctx, c.Owner, req); err != nil {
		return api.Agent{}, err
	}
	return m.started(ctx, c, req.ID, began)
}

func (m *Manager) start(ctx context.Context, owner string, req api.AgentStartRequest) error {
	a, err := m.known(req.ID)
	if err != nil {
		return err
	}
	a.busy.Lock()
	defer a.busy.Unlock()
	in := m.own(a)
	if p, _ := m.process(in); p.State != api.Running {
		if err := m.launch(ctx, in, demand{owner, req.Origin}); err != nil {
			return err
		}
	}
	m.note(a, func(memo *memo) { memo.Asked, memo.OnDemand = time.Now(), false })
	return nil
}

// known returns the record of an agent that is in the manifest, or is live.
func (m *Manager) known(id string) (*agent, error) {
	m.mu.Lock()
	in := m.instances[id]
	attached := in != nil && !in.isCopy() && in.connection != nil
	m.mu.Unlock()
	if !attached && !slices.ContainsFunc(m.processes()[id], isLive) {
		if _, _, err := m.lookup(id); err != nil {
			return nil, err
		}
	}
	return m.agent(id), nil
}

// started describes an agent once its handshake has shown whether it works, or is taking long.
func (m *Manager) started(ctx context.Context, c api.Caller, id string, began time.Time) (api.Agent, error) {
	in := m.own(m.agent(id))
	// After a restart of hosts' copies alone, the agent's own process is an old one.
	if p, _ := m.process(in); label(p, labelProtocol) == string(api.ProtocolMCP) && (isLive(p) || p.StartedAt.After(began)) {
		brief, cancel := context.WithTimeout(ctx, 2*m.Settings.ProbeTimeout.Std())
		defer cancel()
		if _, err := in.hub.Ready(brief, 0); err != nil && !errors.Is(err, brief.Err()) {
			return api.Agent{}, err
		}
	}
	return m.Show(ctx, c, api.AgentTarget{ID: id})
}

// Restart gives an agent a new run, and so each host that has a copy of it.
func (m *Manager) Restart(ctx context.Context, c api.Caller, req api.AgentStartRequest) (api.Agent, error) {
	began := time.Now()
	a, err := m.known(req.ID)
	if err != nil {
		return api.Agent{}, err
	}
	a.busy.Lock()
	instances := m.inUse(a)
	if len(instances) == 0 {
		instances = append(instances, m.own(a))
		m.note(a, func(memo *memo) { memo.OnDemand = false })
	}
	err = m.relaunch(ctx, instances, demand{c.Owner, req.Origin})
	m.note(a, func(memo *memo) { memo.Asked = time.Now() })
	a.busy.Unlock()
	if err != nil {
		return api.Agent{}, err
	}
	return m.started(ctx, c, req.ID, began)
}

// inUse returns an agent's own instance if it is live, and those that have a host.
func (m *Manager) inUse(a *agent) (instances []*instance) {
	own := m.own(a)
	p, found := m.process(own)
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, in := range m.instances {
		if in.agent == a && (in.hosts > 0 || in == own && found && isLive(p)) {
			instances = append(instances, in)
		}
	}
	return instances
}

// relaunch launches instances in parallel. A host's copy keeps that host's environment.
func (m *Manager) relaunch(ctx context.Context, instances []*instance, by demand) (err error) {
	results := make(chan error)
	for _, in := range instances {
		by := by
		if in.isCopy() {
			m.mu.Lock()
			by = in.wanted
			m.mu.Unlock()
		}
		go func() { results <- m.launch(ctx, in, by) }()
	}
	for range instances {
		err = cmp.Or(err, <-results)
	}
	return err
}

// Stop stops agents and their copies in parallel.
func (m *Manager) Stop(ctx context.Context, c api.Caller, req api.AgentStopRequest) (api.AgentListResult, error) {
	res := api.AgentListResult{Agents: []api.Agent{}, Manifest: m.Files.ManifestPath()}
	if req.All == (len(req.IDs) > 0) {
		return res, api.Errorf(api.Invalid, "say which agents to stop: either ids, or all")
	}
	ids, processes := req.IDs, m.processes()
	if req.All {
		ids = slices.DeleteFunc(slices.Sorted(maps.Keys(processes)), func(id string) bool {
			return !slices.ContainsFunc(processes[id], func(p api.Process) bool { return isLive(p) || len(p.Leftovers) > 0 })
		})
	}
	for _, id := range ids {
		if _, _, err := m.lookup(id); err != nil && len(processes[id]) == 0 {
			return res, err
		}
	}

	// The halt comes first, so that no call starts what is being stopped.
	for _, id := range ids {
		a := m.agent(id)
		a.busy.Lock()
		m.note(a, func(memo *memo) { memo.Halt = haltOf(&api.Exit{Reason: api.ReasonRequested, By: c.Owner}, time.Now()) })
		a.busy.Unlock()
	}
	var targets []api.Process
	processes = m.processes()
	for _, id := range ids {
		targets = append(targets, processes[id]...)
	}
	if err := m.stopProcesses(ctx, c.Owner, req.Force, targets...); err != nil {
		return res, err
	}
	for _, id := range ids {
		a, err := m.Show(ctx, c, api.AgentTarget{ID: id})
		if err != nil {
			return res, err
		}
		res.Agents = append(res.Agents, a)
	}
	return res, nil
}
