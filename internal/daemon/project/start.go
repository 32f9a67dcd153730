package project

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/tend/tend/api"
)

// Start starts the declared process that a request names, with what it depends on, or returns the live one.
func (m *Manager) Start(ctx context.Context, c api.Caller, req api.StartRequest) (api.Result, error) {
	plan, err := m.declaring(ctx, c, req)
	if err != nil {
		return api.Result{}, err
	}
	l, err := m.launch(ctx, c, plan, 0, req)
	if err == nil && req.Wait > 0 {
		err = l.await(ctx, req.Wait, req.Name)
	}
	if err != nil {
		return api.Result{}, err
	}
	last := len(l.results) - 1
	res := l.results[last]
	res.Notes = append(l.notes, res.Notes...)
	for _, dependency := range l.results[:last] {
		if p := dependency.Process; !dependency.Reused {
			res.Notes = append(res.Notes, fmt.Sprintf("its dependency %q was started too, and is %s", p.Name, p.State))
		}
	}
	return res, nil
}

// declaring finds the file that declares a name. It prefers the one that was last
// brought up, since a Procfile.dev often stands beside a Procfile for production.
func (m *Manager) declaring(ctx context.Context, c api.Caller, req api.StartRequest) (*Plan, error) {
	live, err := m.live(ctx)
	if err != nil {
		return nil, err
	}
	claims, err := m.claims(nil)
	if err != nil {
		return nil, err
	}
	nearest, notFound := Find(originOf(c, req.Origin).Dir, c.Workspace)
	running := named(live, c.Workspace, req.Name)
	candidates := slices.DeleteFunc(claims, func(claim Claim) bool {
		_, err := os.Stat(claim.File)
		return claim.Workspace != c.Workspace || err != nil
	})
	if notFound == nil {
		candidates = append(candidates, Claim{File: nearest})
	}
	rank := func(claim Claim) int {
		isRunning := running != nil && isFrom(*running, claim.File)
		below, _ := filepath.Rel(filepath.Dir(nearest), claim.File)
		switch {
		case isRunning && filepath.IsLocal(below): // not the namesake of a project next door
			return 0
		case filepath.Dir(claim.File) == filepath.Dir(nearest):
			return 1
		case isRunning:
			return 2
		default:
			return 3
		}
	}
	slices.SortStableFunc(candidates, func(a, b Claim) int { return rank(a) - rank(b) })
	var undeclared error
	for _, claim := range candidates {
		plan, err := read(c, api.ProjectRequest{File: claim.File, EnvFiles: claim.EnvFiles, Names: []string{req.Name}, Origin: req.Origin})
		if api.KindOf(err) != api.NotFound {
			return plan, err
		}
		undeclared = cmp.Or(undeclared, err)
	}
	if undeclared != nil {
		return nil, api.Errorf(api.NotFound, "no command was given, and %v", undeclared)
	}
	return nil, api.Errorf(api.Invalid, "no command was given, and there is %v to declare %q; give a command", notFound, req.Name)
}

// overlay returns a request for a declared spec, in which what the caller has given wins.
func overlay(declared api.Spec, req api.StartRequest) api.StartRequest {
	given := req.Spec
	req.Spec, req.Reuse = declared, false
	req.Env, req.Metadata = merged(declared.Env, given.Env), merged(given.Metadata, declared.Metadata)
	req.DependsOn = slices.Concat(declared.DependsOn, given.DependsOn)
	req.Terminal = given.Terminal || declared.Terminal
	prefer(&req.Cwd, given.Cwd)
	prefer(&req.Capability, given.Capability)
	prefer(&req.Description, given.Description)
	prefer(&req.Size, given.Size)
	prefer(&req.Ready, given.Ready)
	prefer(&req.Health, given.Health)
	prefer(&req.Restart, given.Restart)
	prefer(&req.Timeout, given.Timeout)
	prefer(&req.MemoryLimit, given.MemoryLimit)
	prefer(&req.LogLimit, given.LogLimit)
	prefer(&req.StopSignal, given.StopSignal)
	prefer(&req.StopGrace, given.StopGrace)
	prefer(&req.StopCommand, given.StopCommand)
	return req
}

func prefer[T comparable](field *T, given T) { *field = cmp.Or(given, *field) }

func merged[V any](under, over map[string]V) map[string]V {
	all := map[string]V{}
	maps.Copy(all, under)
	maps.Copy(all, over)
	return all
}
