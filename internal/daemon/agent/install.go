package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/agent/catalog"
	"github.com/tend/tend/internal/daemon/agent/install"
)

// Install installs or updates an agent's program, and sends its progress.
func (m *Manager) Install(ctx context.Context, c api.Caller, req api.AgentInstallRequest, send func(api.InstallProgress) error) error {
	if err := catalog.CheckID(req.ID); err != nil {
		return err
	}
	var step api.InstallProgress
	progress := func(next api.InstallProgress) {
		step = next
		m.broadcast(req.ID, api.EventInstallProgress, fmt.Sprintf("install: %s, %s", step.Stage, api.FormatSize(step.Bytes)), step)
		_ = send(step) // a client that has gone ends ctx
	}
	reached := func(stage api.InstallStage) api.InstallProgress {
		return api.InstallProgress{Stage: stage, Bytes: step.Bytes, Total: step.Total}
	}

	err := m.install(ctx, c, req, progress, func() { progress(reached(api.InstallReplacing)) })
	if err = cannot("install", req.ID, err); err != nil {
		failed := reached(api.InstallFailed)
		failed.Error = err.Error()
		progress(failed)
		return err
	}
	progress(reached(api.InstallDone))
	m.broadcastStatus(req.ID)
	return nil
}

func (m *Manager) install(ctx context.Context, c api.Caller, req api.AgentInstallRequest, progress func(api.InstallProgress), replacing func()) error {
	platform := catalog.Platform()
	entry, _, err := m.lookup(req.ID)
	unlisted := api.KindOf(err) == api.NotFound && req.From != ""
	if unlisted {
		entry, err = catalog.Entry{ID: req.ID, Binaries: map[string]string{platform: req.ID}}, nil
	}
	release := install.Release{
		ID: req.ID, Version: entry.About.Version, Binary: entry.Binaries[platform], Stall: m.Settings.DownloadStall.Std(),
		Source: cmp.Or(req.From, m.Files.Download(entry)), SHA256: cmp.Or(req.SHA256, entry.SHA256[platform]),
	}
	switch {
	case err != nil || entry.Fault != nil:
		return cmp.Or(err, entry.Fault)
	case release.Binary == "":
		return api.Errorf(api.Unsupported, `it has no binary for this platform (%s); add one under "binaries" in %s`, platform, m.Files.ManifestPath())
	case release.Source == "":
		return api.Errorf(api.Unsupported, "it has no download for this platform (%s); give a URL or a file to install from", platform)
	}

	a := m.agent(req.ID)
	if !a.installing.TryLock() {
		return api.Errorf(api.Conflict, "another install of it is under way; wait for that one")
	}
	defer a.installing.Unlock()
	update, err := m.programs.Prepare(ctx, release, progress)
	if err != nil {
		return err
	}
	replacing()
	return m.replace(context.WithoutCancel(ctx), c, a, update, func() error {
		if !unlisted {
			return nil
		}
		m.writing.Lock()
		defer m.writing.Unlock()
		return m.Files.PutEntries(entry)
	})
}

// replace stops an agent, swaps its files, and starts what was running. If any of
// that fails, or enlist does, the old version is put back and started.
func (m *Manager) replace(ctx context.Context, c api.Caller, a *agent, update *install.Update, enlist func() error) error {
	a.busy.Lock()
	defer a.busy.Unlock()
	running := slices.DeleteFunc(m.inUse(a), func(in *instance) bool {
		p, found := m.process(in)
		return !found || !isLive(p)
	})
	stop := func() error { return m.stopProcesses(ctx, self, false, m.processes()[a.id]...) }
	start := func() error { return m.relaunch(ctx, running, demand{owner: c.Owner}) }
	prove := func() error {
		for _, in := range running {
			if err := m.prove(ctx, in); err != nil {
				return err
			}
		}
		return nil
	}
	for _, step := range []func() error{stop, update.Apply, enlist, start, prove, update.Commit} {
		err := step()
		if err == nil {
			continue
		}
		if undo := errors.Join(stop(), update.Rollback(), start()); undo != nil {
			return fmt.Errorf("%w; and putting the old version back failed: %w", err, undo)
		}
		m.note(a, func(memo *memo) { memo.Asked = time.Now() })
		return fmt.Errorf("%w; the old version is back", err)
	}
	return nil
}

// prove waits for a new version to answer a ping, for as long as the health check would take to call it unhealthy.
func (m *Manager) prove(ctx context.Context, in *instance) error {
	patience := time.Duration(max(m.Settings.PingMisses, 1)) * m.Settings.PingTimeout.Std()
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	first, _ := m.process(in)
	err := in.hub.Probe(ctx, func() error {
		if p, _ := m.process(in); p.State != api.Running || p.PID != first.PID {
			return fmt.Errorf("it ended at once (%s)", cmp.Or(p.Exit, &api.Exit{Error: "and was restarted"}))
		}
		return nil
	})
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return fmt.Errorf("the new version has not answered a ping in %s (if it is only slow to start, raise ping_timeout)", patience)
	default:
		return fmt.Errorf("the new version does not run: %w", err)
	}
}

// Uninstall stops an agent, and removes what was installed for it.
func (m *Manager) Uninstall(ctx context.Context, _ api.Caller, req api.AgentTarget) (api.Agent, error) {
	entry, options, err := m.lookup(req.ID)
	binary := entry.Binaries[catalog.Platform()]
	switch {
	case api.KindOf(err) == api.NotFound && len(m.programs.Receipt(req.ID).Files) > 0:
		entry.ID = req.ID // it has left the manifest, and its receipt says what to remove
	case err != nil || entry.Fault != nil:
		return api.Agent{}, cmp.Or(err, api.WithKind(api.Failure, entry.Fault))
	case binary == "":
		return api.Agent{}, api.Errorf(api.Conflict, "agent %q has no binary that tend installs; to be rid of it, stop it and remove its entry from %s",
			req.ID, m.Files.ManifestPath())
	}

	a := m.agent(req.ID)
	if !a.installing.TryLock() {
		return api.Agent{}, api.Errorf(api.Conflict, "agent %q is being installed; wait for that to end", req.ID)
	}
	defer a.installing.Unlock()
	a.busy.Lock()
	defer a.busy.Unlock()
	if err = m.stopProcesses(ctx, self, false, m.processes()[a.id]...); err == nil {
		err = m.programs.Remove(req.ID, binary)
	}
	m.broadcastStatus(req.ID)
	return m.describe(entry, options, m.processes()[a.id]), cannot("uninstall", req.ID, err)
}
