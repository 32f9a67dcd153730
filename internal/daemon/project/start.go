package project

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"reflect"
	"slices"

	"github.com/tend/tend/api"
)

// startDeclared starts the declared process that a request names, with what it depends on, or returns the live one.
func (m *Manager) startDeclared(ctx context.Context, c api.Caller, req api.StartRequest) (api.Result, error) {
	plan, err := m.declaring(c, req)
	if err != nil {
		return api.Result{}, err
	}
	l, err := m.launch(ctx, c, plan, terms{StartRequest: req})
	if err == nil && req.Wait > 0 {
		err = l.await(ctx, req.Wait, req.Name)
	}
	if err != nil {
		return api.Result{}, err
	}
	last := len(l.results) - 1
	res := l.results[last]
	res.Notes = slices.Concat(l.notes, res.Notes, l.startedToo(last))
	return res, nil
}

// startedToo tells of those of a launch's first starts that were not live before.
func (l *launch) startedToo(count int) (notes []string) {
	for _, dependency := range l.results[:count] {
		if dependency.Reused {
			continue
		}
		p, _ := l.Service.Get(dependency.Process.ID)
		now := "is " + string(p.State)
		if p.Status == api.StatusSucceeded {
			now = "has succeeded"
		} else if p.State.Ended() {
			now = fmt.Sprintf("has ended: %s (%s)", p.State, p.Exit)
		}
		notes = append(notes, fmt.Sprintf("its dependency %q was started too, and %s", p.Name, now))
	}
	return notes
}

// declaring finds the file that declares a name. It prefers the one that was last
// brought up, since a Procfile.dev often stands beside a Procfile for production.
func (m *Manager) declaring(c api.Caller, req api.StartRequest) (*Plan, error) {
	nearest, notFound := Find(originOf(c, req.Origin).Dir, c.Workspace)
	running := named(m.live(), c.Workspace, req.Name)
	candidates := m.claimsOf(c.Workspace)
	if notFound == nil {
		candidates = append(candidates, Claim{File: nearest})
	}
	rank := func(claim Claim) int {
		isRunning := running != nil && isFrom(running.Metadata, claim.File)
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
		plan, err := read(c, api.ProjectRequest{File: claim.File, EnvFiles: claim.EnvFiles, Names: []string{req.Name}}, originOf(c, req.Origin))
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
	spec := reflect.ValueOf(&req.Spec).Elem()
	for field, value := range reflect.ValueOf(given).Fields() {
		if !value.IsZero() {
			spec.FieldByIndex(field.Index).Set(value)
		}
	}
	req.Name, req.Command, req.Args = declared.Name, declared.Command, declared.Args
	req.Env, req.Metadata = merged(declared.Env, given.Env), merged(given.Metadata, declared.Metadata)
	req.DependsOn = slices.Concat(declared.DependsOn, given.DependsOn)
	return req
}

func merged[V any](under, over map[string]V) map[string]V {
	all := map[string]V{}
	maps.Copy(all, under)
	maps.Copy(all, over)
	return all
}
