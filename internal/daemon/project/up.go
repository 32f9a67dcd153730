package project

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/service"
)

// The other keys of a declared process's metadata.
const (
	metadataDependsOn = "depends_on"
	// metadataSettings tells whether the file or its variables have changed since the start.
	metadataSettings = "settings"
)

// earlyEnd is how long a process with no readiness must last before it counts as having come up.
const earlyEnd = api.Duration(200 * time.Millisecond)

// A start is one of the starts that a call makes. Making it again returns the same process.
type start struct {
	caller  api.Caller
	request api.StartRequest
	notes   []string
}

// launch is a call that has made its starts.
type launch struct {
	*Manager
	began   time.Time
	starts  []start
	results []api.Result
	notes   []string
}

// Up starts those of a project's processes that are not live.
func (m *Manager) Up(ctx context.Context, c api.Caller, req api.UpRequest) (api.UpResult, error) {
	plan, err := read(c, req.ProjectRequest)
	if err != nil {
		return api.UpResult{}, err
	}
	l, err := m.launch(ctx, c, plan, req.Port, api.StartRequest{Origin: req.Origin, Keep: req.Keep})
	if err == nil && req.Wait > 0 {
		if err = l.await(ctx, req.Wait, ""); err == nil {
			err = l.catchEarlyEnds(ctx, c.Workspace, min(req.Wait, earlyEnd))
		}
	}
	return api.UpResult{File: plan.project.Path, Results: l.results, Notes: l.notes}, err
}

func named(processes []api.Process, workspace, name string) *api.Process {
	return first(processes, func(p api.Process) bool { return p.Workspace == workspace && p.Name == name })
}

func listeningOn(processes []api.Process, port string) *api.Process {
	number, _ := strconv.Atoi(port)
	return first(processes, func(p api.Process) bool { return slices.Contains(p.Ports, number) })
}

func first(processes []api.Process, match func(api.Process) bool) *api.Process {
	if i := slices.IndexFunc(processes, match); i >= 0 {
		return &processes[i]
	}
	return nil
}

// launch starts a plan's processes on the terms of a request. If that names one, it has the rest of the request too.
func (m *Manager) launch(ctx context.Context, c api.Caller, plan *Plan, port int, terms api.StartRequest) (*launch, error) {
	l := &launch{Manager: m, began: time.Now()}
	if err := m.Service.AwaitStops(ctx, c.Workspace, plan.names()...); err != nil {
		return l, err
	}
	m.starting.Lock()
	defer m.starting.Unlock()
	live, err := m.live(ctx)
	if err != nil {
		return l, err
	}
	grant, specs, err := m.settle(c, plan, port, live)
	if err != nil {
		return l, err
	}
	l.notes = grant.Notes
	id := cmp.Or(c.Request, rand.Text())
	for _, spec := range needed(specs, plan.named, func(name string) bool { return named(live, c.Workspace, name) != nil }) {
		s := start{caller: c, request: api.StartRequest{Spec: labelled(spec, plan.project.Path), Origin: terms.Origin, Keep: terms.Keep}}
		if s.caller.Request = id + "/" + spec.Name; spec.Name == terms.Name {
			s.request = overlay(s.request.Spec, terms)
		}
		if running := named(live, c.Workspace, spec.Name); running != nil {
			if err := s.join(*running, plan.project.Path); err != nil {
				return l, err
			}
		} else if holder := listeningOn(live, spec.Env["PORT"]); holder != nil && isFrom(*holder, plan.project.Path) {
			s.notes = []string{fmt.Sprintf("%q gets PORT %s, on which %q listens; if the file's order has changed, run tend down and tend up",
				spec.Name, spec.Env["PORT"], holder.Name)}
		}
		l.starts = append(l.starts, s)
	}
	if err := m.keep(grant); err != nil {
		return l, err
	}
	for _, s := range l.starts {
		res, err := l.make(ctx, s, 0)
		if err != nil {
			return l, api.Errorf(api.KindOf(err), "cannot start %q: %v", s.request.Name, err)
		}
		res.Notes = s.notes // the registry would advise reuse for two entries with one command
		l.results = append(l.results, res)
	}
	return l, nil
}

func (l *launch) make(ctx context.Context, s start, wait api.Duration) (api.Result, error) {
	s.caller.Elapsed += time.Since(l.began)
	s.request.Wait = wait
	res, err := l.Service.Start(ctx, s.caller, s.request)
	res.Notes = slices.Concat(s.notes, res.Notes)
	// A task's clean exit is what was waited for; any other process's is a failure to come up.
	if s.request.Ready.Exit && res.Woke == api.WokeExit && res.Process.State == api.Exited && res.Process.Exit.Clean() {
		res.Woke = api.WokeReady
	}
	return res, err
}

// await brings each result up to date, waiting within one limit for those that have a
// readiness. The process called chief is waited for as any start would be.
func (l *launch) await(ctx context.Context, limit api.Duration, chief string) (err error) {
	for i, s := range l.starts {
		wait := limit
		if s.request.Ready.IsZero() && s.request.Name != chief {
			wait = 0
		}
		if l.results[i], err = l.make(ctx, s, wait); err != nil {
			return err
		}
		// What depends on it is pending, and would be waited for in vain.
		if woke := l.results[i].Woke; woke == api.WokeInterrupted || woke == api.WokeInput {
			limit = 0
		}
	}
	return nil
}

// catchEarlyEnds watches the new processes that have no readiness, since a mistyped command starts as well as any.
func (l *launch) catchEarlyEnds(ctx context.Context, workspace string, limit api.Duration) error {
	results := map[string]*api.Result{}
	for i, s := range l.starts {
		if res := &l.results[i]; s.request.Ready.IsZero() && !res.Reused {
			results[res.Process.ID] = res
		}
	}
	if len(results) == 0 {
		return nil
	}
	waited, err := l.Service.Wait(ctx, api.Caller{Workspace: workspace},
		api.WaitRequest{Names: slices.Collect(maps.Keys(results)), MinCompleted: len(results), Wait: limit})
	for _, report := range waited.Reports {
		res := results[report.Process.ID]
		res.Process, res.Output = report.Process, report.Output
		if p := res.Process; p.State.Ended() || p.State == api.Backoff {
			res.Outcome = service.OutcomeOf(p, api.WokeExit, api.Readiness{})
		}
	}
	return err
}

// needed leaves out each one-shot task that only live processes depend on: it has been run for them.
func needed(specs []api.Spec, named []string, isLive func(name string) bool) []api.Spec {
	var kept []api.Spec
	dependedOn, awaited := map[string]bool{}, map[string]bool{}
	for _, spec := range slices.Backward(specs) {
		keep := !spec.Ready.Exit || !dependedOn[spec.Name] || awaited[spec.Name] || isLive(spec.Name) || slices.Contains(named, spec.Name)
		if keep {
			kept = append(kept, spec)
		}
		for _, name := range spec.DependsOn {
			dependedOn[name], awaited[name] = true, awaited[name] || keep && !isLive(spec.Name)
		}
	}
	slices.Reverse(kept)
	return kept
}

// labelled adds what [Manager.Down] and later starts need to know of a process, whatever becomes of its file.
func labelled(spec api.Spec, file string) api.Spec {
	encoded, _ := json.Marshal(spec)
	sum := sha256.Sum256(encoded)
	spec.Metadata = map[string]any{api.MetadataProject: file, metadataSettings: fmt.Sprintf("%x", sum[:3])}
	if spec.Ready.Exit {
		spec.Metadata[api.MetadataOneshot] = true
	}
	if len(spec.DependsOn) > 0 {
		spec.Metadata[metadataDependsOn] = spec.DependsOn
	}
	return spec
}

// join makes a start return the live process of its name.
func (s *start) join(running api.Process, file string) error {
	req := &s.request
	req.Reuse = true
	sameCommand := couldBe(running.Command, req.Text())
	if !isFrom(running, file) && (!sameCommand || running.Cwd != req.Cwd) {
		return api.Errorf(api.Conflict, "%q is already live, and not from this project: %s started %.100q in %s; stop it, or rename one of them",
			running.Name, running.Owner, running.Command, running.Cwd)
	}
	if running.Metadata[metadataSettings] != req.Metadata[metadataSettings] {
		s.notes = []string{fmt.Sprintf("%q was started with other settings than %s now gives; stop it and start it again to use those", running.Name, filepath.Base(file))}
	}
	if req.Cwd = running.Cwd; !sameCommand {
		req.Command, req.Args = running.Command, nil
	}
	return nil
}

// couldBe reports whether a command as it is shown, with its secrets masked, could be this text.
func couldBe(shown, text string) bool {
	return slices.EqualFunc([]byte(shown), []byte(text), func(a, b byte) bool { return a == b || a == '*' })
}
