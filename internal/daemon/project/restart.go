package project

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/registry"
)

// A source is what it takes to make a declared process's spec again as its starter would.
type source struct {
	File     string   `json:"file,omitempty"`
	EnvFiles []string `json:"env_files,omitempty"`
	// Default is as in [Claim].
	Default bool `json:"default,omitempty"`
	// Dir is where its starter was, and Given what that laid over the declared spec.
	Dir   string   `json:"dir,omitempty"`
	Given api.Spec `json:"given,omitzero"`
	// Set names the variables that were added to its starter's, and Replaced has the values that those had before.
	Set      []string    `json:"set,omitempty"`
	Replaced api.Environ `json:"replaced,omitempty"`
}

const sources registry.Slot[source] = "project_source"

func sourceOf(plan *Plan, dir string, given, started api.Spec) source {
	replaced, set := map[string]string{}, slices.Sorted(maps.Keys(merged(started.Env, map[string]string{"PWD": ""})))
	for _, name := range set {
		if value, was := plan.outside(name); was {
			replaced[name] = value
		}
	}
	return source{File: plan.project.Path, EnvFiles: plan.envFiles, Default: plan.project.isDefault(), Dir: dir, Given: given, Set: set, Replaced: api.Environ(nil).With(replaced)}
}

func (m *Manager) remember(id string, from source) {
	m.Service.Registry.Update(func(tx *registry.Tx) {
		if p := tx.ByID(id); p != nil {
			*sources.Of(tx.View, p) = from
			tx.Save(p)
		}
	})
}

// origin returns what p's starter had, so that a variable which has left .env leaves the process too.
func (from source) origin(r *registry.Registry, p *registry.Process) *api.Origin {
	entries := slices.DeleteFunc(p.Environ.Entries(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		_, set := slices.BinarySearch(from.Set, name)
		return set
	})
	return &api.Origin{Dir: from.Dir, Environ: api.NewEnviron(append(entries, from.Replaced.Entries()...)),
		Umask: new(p.Umask), Limits: p.Limits, Nice: p.Nice, Sandbox: r.Keeper.Hello().Sandbox}
}

// Restart restarts a process. A declared one gets what its project's files say now, and its dependencies that are down are started.
func (m *Manager) Restart(ctx context.Context, c api.Caller, req api.RestartRequest) (api.Result, error) {
	p, err := m.Service.FindLogged(c, req.Name)
	var from source
	var keep, hasRun bool
	if err == nil {
		m.Service.Registry.View(func(v *registry.View) {
			if holder := v.LiveNamed(p.Workspace, p.Name); holder == nil || holder == p {
				from, keep, hasRun = *sources.Of(v, p), p.Keep, p.Life.Run > 0
			}
		})
	}
	if from.File == "" {
		return m.Service.Restart(ctx, c, req)
	}
	if from.Default {
		from.File = defaultBeside(from.File)
	}
	c.Workspace, req.Name = p.Workspace, p.ID
	terms := terms{StartRequest: api.StartRequest{Spec: from.Given, Origin: from.origin(m.Service.Registry, p), Keep: keep}, restart: true}
	terms.Name = p.Name
	plan, err := read(c, api.ProjectRequest{File: from.File, EnvFiles: from.EnvFiles, Names: []string{p.Name}}, originOf(c, terms.Origin))
	if api.KindOf(err) == api.NotFound || isMissing(from.File) {
		res, err := m.Service.Restart(ctx, c, req)
		res.Notes = append(res.Notes, fmt.Sprintf("it was restarted as it was, since %s no longer declares it", from.File))
		return res, err
	}
	var l *launch
	if err == nil {
		l, err = m.launch(ctx, c, plan, terms)
	}
	if err == nil && !hasRun {
		err = l.await(ctx, req.Wait, "") // only a process that has run before waits for its dependencies by itself
	}
	if err != nil {
		return api.Result{}, api.Errorf(api.KindOf(err), "%q was left as it is: %v", p.Name, err)
	}

	c.Elapsed += l.elapsed()
	var res api.Result
	if next := l.restarted; next.request.Metadata[metadataSettings] == p.Metadata[metadataSettings] {
		res, err = m.Service.Restart(ctx, c, req)
	} else {
		res, err = m.Service.Replace(ctx, c, req, next.request, func(v *registry.View, p *registry.Process) { *sources.Of(v, p) = next.source })
		res.Notes = append(res.Notes, fmt.Sprintf("its settings have changed in %s or its variables, so this is a new process, with a new log", filepath.Base(from.File)))
	}
	res.Notes = slices.Concat(l.notes, res.Notes, l.startedToo(len(l.results)))
	return res, err
}

func isMissing(path string) bool {
	_, err := filepath.EvalSymlinks(path)
	return errors.Is(err, fs.ErrNotExist)
}
