package registry

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/lifecycle"
	"github.com/tend/tend/internal/keeper"
	"github.com/tend/tend/internal/sys/tree"
)

// Run is one execution of a process. Whatever is done for a run holds its Run,
// and so can't touch a later one by mistake.
type Run struct {
	r      *Registry
	p      *process
	number int
	id     string

	// ctx ends once the first process's exit is recorded, or there will be none.
	ctx    context.Context
	cancel context.CancelFunc

	spawned  chan struct{} // closed once the keeper has answered; spawnErr is then set
	spawnErr error
	started  keeper.Started
	ended    atomic.Pointer[keeper.Exit]
	asked    sync.Once
	finished sync.Once
	// stdoutLostTo is the end of a gap that a full disk has kept out of the stdout log, as the keeper last told it.
	stdoutLostTo atomic.Int64

	// Guarded by the registry's mutex.
	meta     []byte // the encoded spec, if it is at hand
	launched bool
	exit     *api.Exit
	signal   tree.Signal // the last one that a stop needed
	failure  error       // of a resource's clean-up
	healthy  *bool
	asking   context.Context // of the polite part of a stop; a forced stop ends it
	force    context.CancelFunc
	terminal *terminal
}

func (r *Registry) logPath(id string) string { return filepath.Join(r.Home.Logs(), id+".log") }

func (p *process) stdoutLog() string { return p.log[:len(p.log)-len(".log")] + ".stdout" }

func (r *Registry) newRun(p *process) *Run {
	run := &Run{r: r, p: p, number: p.Life.Run, id: p.ID + "." + strconv.Itoa(p.Life.Run) + p.Salt, spawned: make(chan struct{})}
	run.ctx, run.cancel = context.WithCancel(context.Background())
	return run
}

// step feeds an event to p's lifecycle, and arranges whatever that calls for.
func (r *Registry) step(p *process, event lifecycle.Event) {
	if p.removed {
		return
	}
	wasEnded := p.ended()
	actions := r.advance(p, event)
	r.index(p)
	r.touch(p)
	r.perform(p, actions)
	if p.ended() && !wasEnded {
		r.retire(p)
	}
}

// advance is the part of step that touches nothing but p.
func (r *Registry) advance(p *process, event lifecycle.Event) []lifecycle.Action {
	life, actions := lifecycle.Step(p.Policy, p.Life, event, time.Now())
	next := life.Run != p.Life.Run
	p.Life = life
	if next {
		if p.run != nil {
			p.run.cancel()
		}
		p.run = r.newRun(p)
		p.Current = runRecord{Keeper: r.KeeperLife, Boot: r.boot, Mark: tree.NewMark(), Size: p.size(), LogStart: p.activity.end}
		p.activity = activity{end: p.activity.end, at: time.Now(), settling: p.activity.settling}
		p.ports, p.usage, p.Unlisted, p.Stopper = nil, usage{}, false, ""
	}
	if life.Due.IsZero() && p.timer != nil {
		p.timer.Stop()
	}
	return actions
}

func (r *Registry) perform(p *process, actions []lifecycle.Action) {
	run := p.run
	for _, action := range actions {
		switch action := action.(type) {
		case lifecycle.Spawn:
			r.beginSpawn(run)
		case lifecycle.EndTree:
			r.beginStop(run, action)
		case lifecycle.ArmTimer:
			if p.timer != nil {
				p.timer.Stop()
			}
			// A timer that has fired can't be stopped, so it checks that it is still the one.
			var timer *time.Timer
			timer = r.after(action.After, func() {
				if p.timer == timer {
					r.step(p, lifecycle.TimerElapsed{Run: run.number})
				}
			})
			p.timer = timer
		case lifecycle.Announce:
			r.announce(p, action.Type)
		}
	}
}

// retire does what is due when a process has ended.
func (r *Registry) retire(p *process) {
	if p.run != nil {
		p.run.cancel()
	}
	if p.Kind.IsResource() {
		r.remove(p)
		return
	}
	if p.Foreground || p.Life.Exit.Reason == api.ReasonLeaseEnded {
		p.Unlisted = true // its caller has been told, or is gone
	}
	p.Foreground = false
	r.tidySoon()
}

func (r *Registry) beginSpawn(run *Run) {
	if run.launched {
		return
	}
	run.launched = true
	p := run.p
	if p.Kind.IsResource() {
		close(run.spawned)
		return
	}
	p.held[run.id] = nil
	r.background(func() { r.spawn(run) })
}

func (r *Registry) spawn(run *Run) {
	defer close(run.spawned)
	p := run.p
	r.noteListeners(run)
	if run.number > 1 {
		r.rewind(p)
	}

	r.lock()
	spec := r.keeperSpec(p, run.id, p.Current.Mark)
	spec.Meta, run.meta = run.meta, nil
	if p.Terminal {
		spec.Terminal = (*keeper.Size)(new(p.Current.Size))
	}
	r.unlock()
	spec.Streams, spec.Stdin = p.Streams, p.Streams != keeper.Split
	if spec.Command, spec.Argv = p.Command, p.Args; len(p.Args) > 0 {
		spec.Command = ""
	}
	if p.Streams == keeper.Separate {
		spec.StdoutLog = p.stdoutLog()
	}
	if spec.Meta == nil {
		spec.Meta, _ = json.Marshal(&p.spec) // it has been encoded before
	}
	started, err := r.Keeper.Spawn(spec)

	r.lock()
	defer r.unlock()
	run.spawnErr = err
	switch {
	case errors.Is(err, keeper.ErrGone): // it may have started; KeeperDied will call it lost
	case err != nil:
		delete(p.held, run.id)
		run.cancel()
		r.step(p, lifecycle.SpawnFailed{Run: run.number, Error: err.Error()})
	default:
		r.attend(run, started, false)
	}
}

// keeperSpec returns what every command that is run for p has in common.
func (r *Registry) keeperSpec(p *process, run string, mark tree.Mark) keeper.Spec {
	return keeper.Spec{Run: run, Mark: mark, Dir: p.Cwd, Env: p.Environ.Entries(), Umask: p.Umask, Limits: p.Limits, Nice: p.Nice, Log: p.log, LogLimit: r.logLimit(p)}
}

func (r *Registry) logLimit(p *process) int64 {
	return cmp.Or(p.LogLimit, int64(r.Settings.Limits.Log))
}

// attend records that a run has a process, and starts whatever looks after it.
// Most commands need nothing, and cost no goroutine.
func (r *Registry) attend(run *Run, started keeper.Started, recovered bool) {
	p := run.p
	run.started = started
	if p.run != run {
		return
	}
	if p.Current.PID == 0 {
		c := &p.Current
		c.PID, c.StartTime, c.LogStart, c.StdoutStart = started.PID, started.StartTime, started.LogStart, started.StdoutStart
		r.touch(p)
		r.announce(p, api.EventStarted)
	}
	from := p.Current.LogStart
	r.later(func() { _ = r.Keeper.Watch(p.log, from) }) // a dead keeper is noticed elsewhere
	if driver := r.drivers[p.Kind]; driver != nil {
		r.background(func() { driver.Attach(run.ctx, run) })
	}
	if p.Terminal {
		t := r.terminalOf(p)
		if recovered {
			t.replayTo = logEnd(p.log)
		}
		r.background(t.follow)
	}
	if !p.Ready.IsZero() && !p.Ready.Exit && !p.Current.Ready {
		r.background(func() { r.awaitReady(run.ctx, run, p.Ready) })
	}
	if p.Current.Sick { // an earlier daemon has said so
		run.healthy = new(false)
	}
	if p.Health != nil {
		r.background(func() { r.checkHealth(run) })
	}
	for _, m := range p.Monitors {
		r.follow(run, m)
	}
	r.sampleIfNeeded()
}

// keeperError gives a keeper's refusal its kind.
func keeperError(doing string, err error) error {
	kind := api.Failure
	switch {
	case errors.Is(err, keeper.ErrGone), errors.Is(err, keeper.ErrShuttingDown):
		kind = api.Restarting
	case errors.Is(err, keeper.ErrInputFull), errors.Is(err, keeper.ErrLineTooLong):
		kind = api.Limit
	case errors.Is(err, keeper.ErrInputClosed), errors.Is(err, keeper.ErrNoTerminal):
		kind = api.Conflict
	case errors.Is(err, keeper.ErrUnknownRun):
		return api.Errorf(api.Conflict, "%s: it has ended; restart it first", doing)
	}
	return &api.Error{Kind: kind, Message: fmt.Sprintf("%s: %v", doing, err)}
}
