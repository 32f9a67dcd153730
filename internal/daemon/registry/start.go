package registry

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/lifecycle"
	"github.com/tend/tend/internal/daemon/store"
	"github.com/tend/tend/internal/keeper"
)

// Start starts a command or terminal, and waits for it if it has a readiness or a terminal.
func (r *Registry) Start(ctx context.Context, c api.Caller, req api.StartRequest) (api.Result, error) {
	launch := Launch{Kind: api.KindCommand, StartRequest: req}
	if req.Terminal {
		launch.Kind = api.KindTerminal
	}
	if req.Command != "" && len(req.Args) > 0 {
		return api.Result{}, invalid("both a command and an argument vector were given; give one")
	}
	call := r.begin(c, req.MaxBytes)
	if req.Reuse {
		if err := r.AwaitStops(ctx, c.Workspace, req.Name); err != nil {
			return api.Result{}, err
		}
	}
	p, notes, err := r.launch(c, launch, keeper.Merged)
	if err != nil {
		return api.Result{}, err
	}
	var res api.Result
	if notes.reused && p.Ready.IsZero() && !req.Ready.IsZero() && !req.Ready.Exit && req.Wait > 0 {
		res, err = call.readyAs(ctx, p, req.Ready, req.Wait)
	} else {
		res, err = call.started(ctx, p, req.Wait)
	}
	res.Reused = notes.reused
	res.Notes = append(notes.lines, res.Notes...)
	return res, err
}

// Launch describes a process of a kind that has a [Driver].
type Launch struct {
	// Of StartRequest, Wait and MaxBytes are not used. With Args, Command is only what is shown.
	api.StartRequest
	Kind api.Kind
	// Agent is the agent's id, which its events carry.
	Agent string
	// Backoff replaces the settings for commands.
	Backoff *lifecycle.Backoff
	// AskGrace is how long a run has to exit after [Driver.AskToStop].
	AskGrace time.Duration
}

// Launch starts a process whose stdout is a stream of its own, and returns once it is spawned.
// With an empty c.Workspace it belongs to no workspace. Reuse returns the live process of that name.
func (r *Registry) Launch(c api.Caller, launch Launch) (api.Process, error) {
	p, _, err := r.launch(c, launch, keeper.Separate)
	if err != nil {
		return api.Process{}, err
	}
	r.lock()
	defer r.unlock()
	return r.view(p, c.Lease), nil
}

type startNotes struct {
	reused bool
	lines  []string
}

func (r *Registry) launch(c api.Caller, launch Launch, streams keeper.Streams) (*process, startNotes, error) {
	p, notes, err := r.enter(c, launch, streams)
	if err != nil {
		return nil, notes, err
	}
	return p, notes, r.awaitSpawn(p)
}

// enter commits a new process, or finds the one that this request is to be given.
func (r *Registry) enter(c api.Caller, launch Launch, streams keeper.Streams) (*process, startNotes, error) {
	r.lock()
	earlier, byAgent, taken := r.retried(c.Request), r.isAgent(c), r.liveNamed(c.Workspace, launch.Name) != nil
	r.unlock()
	if taken || launch.Reuse {
		r.findPorts() // the answer will describe the process that is already there
	}
	if len(earlier) > 0 {
		return earlier[0], startNotes{reused: earlier[0].Request != c.Request}, nil
	}

	// Checking the directory may hang on a network folder, so it is done without the mutex.
	s := spec{Kind: launch.Kind, Workspace: c.Workspace, Owner: c.Owner, Agent: launch.Agent, Request: c.Request,
		Spec: launch.Spec, Streams: streams, AskGrace: launch.AskGrace}
	if err := cmp.Or(r.Validate(s.Spec), within("the owner", len(s.Owner), r.Settings.Limits.Name, "name"), r.validateMonitor(launch.Monitor)); err != nil {
		return nil, startNotes{}, err
	}
	if err := r.inherit(&s, launch.Origin, byAgent); err != nil {
		return nil, startNotes{}, err
	}

	r.lock()
	defer r.unlock()
	if earlier := r.retried(c.Request); len(earlier) > 0 {
		return earlier[0], startNotes{reused: earlier[0].Request != c.Request}, nil
	}
	var notes startNotes
	p, twin := r.liveNamed(s.Workspace, s.Name), r.twin(&s)
	switch {
	case launch.Reuse && p != nil && (p.job() == s.job() || s.Agent != ""):
		notes.reused = true
	case p != nil:
		return nil, notes, r.taken(c, p, launch.Reuse)
	case launch.Reuse && twin != nil:
		p, notes.reused = twin, true
	case twin != nil:
		notes.lines = append(notes.lines, fmt.Sprintf("%q already runs this command in this directory (%s); reuse would have returned it", twin.Name, r.describe(twin)))
	}
	if notes.reused {
		r.remember(p, request{ID: c.Request})
		r.grant(p, c, launch)
		return p, notes, nil
	}
	p, err := r.create(s, c, launch)
	return p, notes, err
}

func (r *Registry) liveNamed(workspace, text string) *process {
	if p := r.byName[name{workspace, text}]; p != nil && !p.ended() {
		return p
	}
	return nil
}

// twin returns the oldest live command that does what s would.
func (r *Registry) twin(s *spec) *process {
	if s.Streams != keeper.Merged {
		return nil
	}
	for _, p := range r.doing[s.job()] {
		if p.Life.Phase != api.Stopping {
			return p
		}
	}
	return nil
}

// A job is what two processes share if one can stand in for the other.
type job struct {
	workspace, cwd, command string
	streams                 keeper.Streams
}

func (s *spec) job() job { return job{s.Workspace, s.Cwd, s.Text(), s.Streams} }

func (r *Registry) taken(c api.Caller, holder *process, reuse bool) error {
	remedy := r.advice(c, "pass reuse, restart it, or pick another name", "use --reuse, restart it, or pick another name")
	if reuse {
		remedy = fmt.Sprintf("it runs %.200q in %s, so it can't be reused; stop it, or pick another name", holder.command, holder.Cwd)
	}
	return api.Errorf(api.Conflict, "%q is already %s (%s); %s", holder.Name, holder.Life.Phase, r.describe(holder), remedy)
}

// describe says in a few words which process p is.
func (r *Registry) describe(p *process) string {
	var facts []string
	if p.Current.PID != 0 {
		facts = append(facts, fmt.Sprintf("pid %d", p.Current.PID))
	}
	for _, port := range p.ports {
		facts = append(facts, fmt.Sprintf("port %d", port))
	}
	return strings.Join(append(facts, "started by "+api.OneLine(p.Owner)), ", ")
}

func (r *Registry) admit(c api.Caller) error {
	if limit := r.Settings.Limits.Processes; len(r.live) >= limit {
		return api.Errorf(api.Limit, "%d processes are live, which is the limit; stop some, or raise limits.processes in config.toml", limit)
	}
	if r.closing {
		return api.Errorf(api.Restarting, "tend is shutting down; try again")
	}
	if c.Lease != "" && r.leases[c.Lease] == nil {
		return api.Errorf(api.Restarting, "the lease is not open; hold it, and try again")
	}
	return nil
}

func (r *Registry) create(s spec, c api.Caller, launch Launch) (*process, error) {
	if err := r.admit(c); err != nil {
		return nil, err
	}
	if r.interrupts.abandoned.has(c.Request) {
		return nil, api.Errorf(api.Conflict, "the call was cancelled before its command started")
	}
	for _, dependency := range s.DependsOn {
		if r.byName[name{s.Workspace, dependency}] == nil || dependency == s.Name {
			return nil, invalid("it depends on %.140q, which has not been started; start that first", dependency)
		}
	}
	s.ID, s.Salt = r.newID(), "."+rand.Text()[:6]
	if s.Name == "" {
		s.Name = s.ID
	}
	p := r.newProcess(s)
	p.Policy = lifecycle.Policy{Restart: s.Restart, Timeout: s.Timeout.Std(), Backoff: r.commandBackoff()}
	if launch.Backoff != nil {
		p.Policy.Backoff = *launch.Backoff
	}
	p.Current = runRecord{Keeper: r.KeeperLife, Boot: r.boot}
	p.Foreground = launch.Foreground
	r.grant(p, c, launch)

	// A start is the one change that is refused if it can't be stored: nothing may run unrecorded.
	actions := r.advance(p, lifecycle.Created{Blocked: len(s.DependsOn) > 0})
	encoded, err := json.Marshal(&p.spec)
	if err == nil {
		err = r.commit(func(b *store.Batch) {
			b.PutSpec(p.ID, encoded)
			b.PutState(p.ID, &p.record)
		})
	}
	if err != nil {
		return nil, api.Errorf(api.Failure, "nothing was started: %v", err)
	}
	if p.run != nil {
		p.run.meta = encoded
	}
	if previous := r.byName[name{p.Workspace, p.Name}]; previous != nil && !previous.Unlisted {
		previous.Unlisted = true
		r.touch(previous)
	}
	r.add(p)
	r.changed(p)
	r.perform(p, actions)
	if p.Foreground && r.interrupts.held[p.Workspace] {
		r.moveToBackground(p, true)
	}
	return p, nil
}

// grant gives the caller its part in a process that it has started or reused.
func (r *Registry) grant(p *process, c api.Caller, launch Launch) {
	p.Keep = p.Keep || launch.Keep || c.Lease == ""
	if c.Lease != "" {
		reader := p.reader(c.Lease)
		reader.Holds = true
		reader.Started = reader.Started || p.Life.Phase == ""
	}
	if launch.Monitor != nil {
		r.arm(p, c, *launch.Monitor, p.Current.LogStart)
	}
	r.touch(p)
}

func (r *Registry) commandBackoff() lifecycle.Backoff {
	s := r.Settings.Restart
	return lifecycle.Backoff{Delay: s.Delay.Std(), MaxDelay: max(s.Delay, s.MaxDelay).Std(),
		Limit: s.Limit, Window: s.Window.Std(), Streak: s.Streak, Stable: s.Stable.Std()}
}

// awaitSpawn waits for the keeper's answer about p's current run, if it has one.
func (r *Registry) awaitSpawn(p *process) error {
	r.lock()
	run := p.run
	r.unlock()
	if run == nil {
		return nil
	}
	<-run.spawned
	if run.spawnErr != nil {
		return keeperError(fmt.Sprintf("cannot start %q", p.Name), run.spawnErr)
	}
	return nil
}

// started answers a start or restart: at once, or when the run has shown how it is going.
func (c *call) started(ctx context.Context, p *process, limit api.Duration) (api.Result, error) {
	w := wait{processes: []*process{p}, limit: limit, prompts: true}
	switch {
	case limit <= 0:
		return c.result(p, "", showNothing)
	case !p.Ready.IsZero():
		w.goal = c.ready
	case p.Terminal:
		w.goal, w.limit = c.settled(-1), min(limit, terminalGreeting)
	default:
		return c.result(p, "", showNothing)
	}
	woke, _, err := c.await(ctx, w)
	if err != nil {
		return api.Result{}, err
	}
	if woke == api.WokeTimeout && p.Ready.IsZero() {
		return c.result(p, woke, showThisRun)
	}
	return c.result(p, woke, showFor(woke, showThisRun))
}

// terminalGreeting is the longest that a start waits for a terminal with no readiness.
const terminalGreeting = api.Duration(3 * time.Second)
