package project

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/registry"
)

// Down stops a project's processes in waves: first those that nothing depends on.
func (m *Manager) Down(ctx context.Context, c api.Caller, req api.DownRequest) (api.StopResult, error) {
	res := api.StopResult{Stopped: []api.Outcome{}}
	if len(req.AfterEndOf) > 0 {
		if err := m.awaitFirstEnd(ctx, c, req.AfterEndOf); err != nil || len(req.Names) == 0 {
			return res, err
		}
	}
	c.Workspace = m.deletedWorkspace(c.Workspace, originOf(c, req.Origin).Dir)
	list, err := m.Service.List(ctx, api.Caller{Workspace: c.Workspace}, api.ListRequest{All: len(req.Names) > 0})
	if err != nil {
		return res, err
	}
	var targets []api.Process
	if len(req.Names) > 0 {
		if targets, err = byName(list.Processes, req.Names); err != nil {
			return res, err
		}
	} else {
		dir := originOf(c, req.Origin).Dir
		file, notFound := locate(req.File, dir, c.Workspace)
		// From outside the workspace, the nearest file is another project's.
		all := notFound != nil || req.File == "" && !isWithin(c.Workspace, dir)
		for _, p := range list.Processes {
			switch {
			case fileOf(p.Metadata) == "":
			case all || isFrom(p.Metadata, file):
				targets = append(targets, p)
			case !p.State.Ended():
				res.Notes = append(res.Notes, fmt.Sprintf("%q goes on, since it is from %s; give that file with -f", p.Name, fileOf(p.Metadata)))
			}
		}
	}

	// The stops are not tied to the caller, who may leave between two waves. Nor do
	// they take its request's id: a retry finds what is left.
	ctx, c.Request = context.WithoutCancel(ctx), ""
	for len(targets) > 0 {
		var wave []string
		wave, targets = nextWave(targets, req.Force)
		stopped, err := m.Service.Stop(ctx, c, api.StopRequest{Names: wave, Force: req.Force})
		if err != nil {
			return res, err
		}
		res.Stopped, res.Notes = append(res.Stopped, stopped.Stopped...), append(res.Notes, stopped.Notes...)
		res.Delivery = stopped.Delivery
	}
	return res, nil
}

// deletedWorkspace returns the workspace that a path meant before its folder was deleted. A client
// can resolve only a path that exists, and sends any other as it was typed.
func (m *Manager) deletedWorkspace(typed, dir string) string {
	path := resolve(dir, typed)
	if parent, err := filepath.EvalSymlinks(filepath.Dir(path)); err == nil {
		path = filepath.Join(parent, filepath.Base(path))
	}
	has := func(workspace string) bool {
		return registry.Get(m.Service.Registry, func(v *registry.View) bool {
			return len(v.Where(func(p *registry.Process) bool { return p.Workspace == workspace })) > 0
		})
	}
	if isMissing(path) && !has(typed) && has(path) {
		return path
	}
	return typed
}

// isWithin reports whether dir is in a workspace. One that is only a label is everywhere.
func isWithin(workspace, dir string) bool {
	if resolved, err := filepath.EvalSymlinks(dir); err == nil {
		dir = resolved
	}
	rel, err := filepath.Rel(workspace, dir)
	return !filepath.IsAbs(workspace) || err == nil && filepath.IsLocal(rel)
}

// byName returns the newest process of each name, or the one that has the place of each id.
func byName(oldestFirst []api.Process, names []string) ([]api.Process, error) {
	var found []api.Process
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		var newest *api.Process
		for _, p := range oldestFirst {
			if p.ID == name || newest != nil && newest.ReplacedBy == p.ID || p.Name == name && (newest == nil || newest.State.Ended()) {
				newest = &p
			}
		}
		if newest == nil {
			return nil, api.Errorf(api.NotFound, "no process is named %.140q; see tend ps", name)
		}
		found = append(found, *newest)
	}
	return found, nil
}

// nextWave returns the ids of the processes that no other depends on, and the rest.
func nextWave(processes []api.Process, all bool) (wave []string, rest []api.Process) {
	var dependedOn []string
	for _, p := range processes {
		if !all {
			dependedOn = append(dependedOn, dependenciesOf(p.Metadata)...)
		}
	}
	for _, p := range processes {
		if slices.Contains(dependedOn, p.Name) {
			rest = append(rest, p)
		} else {
			wave = append(wave, p.ID)
		}
	}
	if len(wave) == 0 {
		// Processes from two versions of a file can depend on each other.
		return nextWave(processes, true)
	}
	return wave, rest
}
