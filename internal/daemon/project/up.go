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
	"github.com/tend/tend/internal/daemon/events"
	"github.com/tend/tend/internal/daemon/registry"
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
	source  source
	notes   []string
}

// terms are what a call asks of its starts. If the request names a process, the rest of it is for that one.
type terms struct {
	api.StartRequest
	// port moves the project's ports.
	port int
	// restart leaves the named process to the caller.
	restart bool
}

// launch is a call that has made its starts.
type launch struct {
	*Manager
	began   time.Time
	starts  []start
	results []api.Result
	notes   []string
	// addresses holds the project's ports and URLs, which a Procfile's specs lack.
	addresses map[string]string
	// done names the oneshots that it has left out.
	done []string
	// restarted is the start that a restart's terms have left unmade.
	restarted start
}

// Up starts those of a project's processes that are not live.
func (m *Manager) Up(ctx context.Context, c api.Caller, req api.UpRequest) (api.UpResult, error) {
	reader := read
	if c.Lease != "" && registry.Get(m.Service.Registry, func(v *registry.View) bool { return m.Service.Leases.IsAgent(v, c.Lease) }) {
		reader = m.readInUse // an agent follows the person's tend up -f Procfile.dev
	}
	plan, err := reader(c, req.ProjectRequest, optionsOf(c, req.ProjectRequest))
	if err != nil {
		return api.UpResult{}, err
	}
	l, err := m.launch(ctx, c, plan, terms{StartRequest: api.StartRequest{Origin: req.Origin, Keep: req.Keep, MaxBytes: req.MaxBytes}, port: req.Port})
	if err == nil && req.Wait > 0 {
		if err = l.await(ctx, req.Wait, ""); err == nil {
			err = CatchEarlyEnds(ctx, m.Service, l.unawaited(), req.Wait)
		}
	}
	return api.UpResult{File: plan.project.Path, Results: l.results, Notes: l.notes, Done: l.done, Delivery: l.deliver(c)}, err
}

// deliver returns the caller's news, less the ends that the results tell of.
func (l *launch) deliver(c api.Caller) api.Delivery {
	delivery := l.Service.Deliver(c)
	delivery.Events = slices.DeleteFunc(delivery.Events, func(event api.Event) bool {
		return events.IsEnd(event.Type) && slices.ContainsFunc(l.results, func(res api.Result) bool {
			return res.Process.ID == event.Process && res.Process.State.Ended()
		})
	})
	return delivery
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

// launch starts a plan's processes.
func (m *Manager) launch(ctx context.Context, c api.Caller, plan *Plan, terms terms) (*launch, error) {
	l := &launch{Manager: m, began: time.Now()}
	if err := m.Service.AwaitStops(ctx, c.Workspace, plan.names()...); err != nil {
		return l, err
	}
	m.starting.Lock()
	defer m.starting.Unlock()
	if err := l.prepare(c, plan, terms); err != nil {
		return l, err
	}
	for i := range l.starts {
		if err := l.connectStart(c, &l.starts[i], plan); err != nil {
			return l, err
		}
	}
	if last := len(l.starts) - 1; terms.restart {
		l.starts, l.restarted = l.starts[:last], l.starts[last]
	}
	for _, s := range l.starts {
		res, err := l.make(ctx, s, 0)
		if err != nil {
			return l, api.Errorf(api.KindOf(err), "cannot start %q: %v", s.request.Name, err)
		}
		if !res.Reused {
			m.remember(res.Process.ID, s.source)
		}
		res.Notes = s.notes // the registry would advise reuse for two entries with one command
		l.results = append(l.results, res)
	}
	return l, nil
}

// prepare decides on a launch's starts, and claims their ports.
func (l *launch) prepare(c api.Caller, plan *Plan, terms terms) error {
	l.claiming.Lock()
	defer l.claiming.Unlock()
	live := l.live()
	grant, specs, err := l.specs(c, plan, terms.port, live)
	if err != nil {
		return err
	}
	l.addresses = plan.addresses(grant.Claim.Base)
	file, stack := plan.project.Path, l.stackOf(grant.Claim, live)
	if l.notes = grant.Notes; !stack.up {
		grant.Claim.Began = l.began
	}
	if terms.restart {
		delete(stack.live, terms.Name)
	}
	id, chosen := cmp.Or(c.Request, rand.Text()), needed(specs, plan.named, stack.isLive, stack.hasDone)
	for _, spec := range specs {
		if !slices.ContainsFunc(chosen, func(other api.Spec) bool { return other.Name == spec.Name }) {
			l.done = append(l.done, spec.Name)
			continue
		}
		s := start{caller: c, request: api.StartRequest{Spec: labelled(spec, file), Origin: terms.Origin, Keep: terms.Keep, MaxBytes: terms.MaxBytes}}
		s.request.DependsOn = slices.DeleteFunc(slices.Clone(spec.DependsOn), func(name string) bool { return stack.pruned[name] && slices.Contains(l.done, name) })
		if s.caller.Request = id + "/" + spec.Name; spec.Name == terms.Name {
			s.request, s.source.Given = overlay(s.request.Spec, terms.StartRequest), terms.Spec
		}
		if running, isLive := stack.live[spec.Name]; isLive && terms.restart {
			continue // whoever restarts a process takes no part in what it depends on
		} else if isLive {
			if err := s.join(running, file); err != nil {
				return err
			}
		} else if holder := listeningOn(live, spec.Env["PORT"]); holder != nil && holder.Name != spec.Name && isFrom(holder.Metadata, file) {
			s.notes = []string{fmt.Sprintf("%q gets PORT %s, on which %q listens; if the file's order has changed, run tend down and tend up",
				spec.Name, spec.Env["PORT"], holder.Name)}
		}
		l.starts = append(l.starts, s)
	}
	return l.keep(grant)
}

// connectStart is [Manager.connect] for a declared process, whose automatic port is the project's.
func (l *launch) connectStart(c api.Caller, s *start, plan *Plan) error {
	spec, dir := &s.request.Spec, originOf(c, s.request.Origin).Dir
	if spec.Port == api.PortAuto {
		spec.Port = spec.Env["PORT"]
	}
	spec.Env = merged(l.addresses, spec.Env)
	_, err := l.connect(c, spec, dir)
	s.source = sourceOf(plan, dir, s.source.Given, *spec)
	return err
}

func (l *launch) elapsed() time.Duration { return time.Since(l.began) }

func (l *launch) make(ctx context.Context, s start, wait api.Duration) (api.Result, error) {
	s.caller.Elapsed += l.elapsed()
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

// unawaited returns the results of the new processes that have no readiness.
func (l *launch) unawaited() (results []*api.Result) {
	for i, s := range l.starts {
		if res := &l.results[i]; s.request.Ready.IsZero() && !res.Reused {
			results = append(results, res)
		}
	}
	return results
}

// CatchEarlyEnds watches starts that have no readiness for a moment, since a mistyped
// command starts as well as any, and brings their results up to date.
func CatchEarlyEnds(ctx context.Context, s *service.Service, started []*api.Result, limit api.Duration) error {
	results := map[string]*api.Result{}
	for _, res := range started {
		results[res.Process.ID] = res
	}
	if len(results) == 0 {
		return nil
	}
	waited, err := s.Wait(ctx, api.Caller{Workspace: started[0].Process.Workspace},
		api.WaitRequest{Names: slices.Collect(maps.Keys(results)), MinCompleted: len(results), Wait: min(limit, earlyEnd)})
	for _, report := range waited.Reports {
		res := results[report.Process.ID]
		res.Process, res.Output = report.Process, report.Output
		if p := res.Process; p.State.Ended() || p.State == api.Backoff {
			res.Outcome = service.OutcomeOf(p, api.WokeExit, api.Readiness{})
		}
	}
	return err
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
	if !isFrom(running.Metadata, file) && (!sameCommand || running.Cwd != req.Cwd) {
		return api.Errorf(api.Conflict, "%q is already live, and not from this project: %s started %.100q in %s; stop it, or rename one of them",
			running.Name, running.Owner, running.Command, running.Cwd)
	}
	if running.Metadata[metadataSettings] != req.Metadata[metadataSettings] {
		s.notes = []string{fmt.Sprintf("%q was started with other settings than %s now gives; restart it to use those", running.Name, filepath.Base(file))}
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
