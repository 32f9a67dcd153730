package registry

import (
	"context"
	"encoding/json"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/lifecycle"
	"github.com/tend/tend/internal/keeper/proto"
	"github.com/tend/tend/internal/text/digest"
)

// Run is one execution of a process. Whatever is done for a run holds its Run, and
// so can't touch a later one by mistake. Methods that take no view or update lock for themselves.
type Run struct {
	Registry *Registry
	Process  *Process
	number   int
	id       string

	ctx    context.Context
	cancel context.CancelFunc

	spawned  chan struct{} // closed once the back end has answered; spawnErr is then set
	spawnErr error
	ended    atomic.Pointer[proto.Exit]
	asked    sync.Once
	finished sync.Once
	// stdoutLostTo is the end of a gap that a full disk has kept out of the stdout log, as the keeper last told it.
	stdoutLostTo atomic.Int64

	// Guarded by the registry's mutex.
	meta      []byte // the encoded definition, if it is at hand
	launched  bool
	recovered bool
	started   proto.Started
	exit      *api.Exit
	dropCause string
	stop      StopReport
	healthy   *bool
	asking    context.Context // of the polite part of a stop; a forced stop ends it
	force     context.CancelFunc
}

func (r *Registry) newRun(p *Process) *Run {
	run := &Run{Registry: r, Process: p, number: p.Life.Run, id: p.ID + "." + strconv.Itoa(p.Life.Run) + p.Salt, spawned: make(chan struct{})}
	run.ctx, run.cancel = context.WithCancel(r.ctx)
	return run
}

// ID returns an id that no other run has, and that lasts across daemon restarts.
func (run *Run) ID() string { return run.id }

// Number counts the process's runs from 1.
func (run *Run) Number() int { return run.number }

// Context ends once the first process's exit is recorded, or there will be none.
func (run *Run) Context() context.Context { return run.ctx }

// Current reports whether this is its process's newest run.
func (run *Run) Current(*View) bool { return run.Process.Run == run }

// Running reports whether it is the current run, has not exited, and is not being stopped.
func (run *Run) Running(v *View) bool { return run.Current(v) && run.Process.Life.Phase == api.Running }

// Recovered reports whether an earlier daemon started it.
func (run *Run) Recovered(*View) bool { return run.recovered }

// Started returns what the back end said when it spawned the run.
func (run *Run) Started(*View) proto.Started { return run.started }

// DropCause returns why the disk has refused some of the run's output, if this daemon has been told so.
func (run *Run) DropCause(*View) string { return run.dropCause }

// Ended returns the back end's account of the first process's end, or nil before that.
func (run *Run) Ended() *proto.Exit { return run.ended.Load() }

// Exit returns how the run's first process ended, or nil if that isn't known.
func (run *Run) Exit() *api.Exit {
	return Get(run.Registry, func(*View) *api.Exit { return run.exit })
}

// Secrets returns the values that must not reach a model.
func (run *Run) Secrets() *digest.Secrets {
	return Get(run.Registry, func(*View) *digest.Secrets { return run.Process.Secrets })
}

// StdoutProgress returns what the keeper last told of a separate stdout: where it
// ends, and where a gap that a full disk has kept out of the log ends.
func (run *Run) StdoutProgress() (end, lostTo int64) {
	return run.Process.stdoutEnd.Load(), run.stdoutLostTo.Load()
}

// Save stores a kind's own state for this run, and returns once it is committed.
func (run *Run) Save(state any) error {
	text, err := json.Marshal(state)
	if err != nil {
		return err
	}
	return run.Registry.Attempt(func(tx *Tx) error {
		if run.Current(tx.View) {
			run.Process.Current.KindState = text
			tx.Save(run.Process)
		}
		return tx.Commit()
	})
}

// Load decodes what was last saved for this run, and reports whether anything was.
func (run *Run) Load(state any) bool {
	return Get(run.Registry, func(v *View) bool {
		return run.Current(v) && json.Unmarshal(run.Process.Current.KindState, state) == nil
	})
}

// SetReady marks the run ready.
func (run *Run) SetReady() { run.Registry.Update(func(tx *Tx) { tx.SetReady(run) }) }

// SetReady is [Run.SetReady] within an update.
func (tx *Tx) SetReady(run *Run) {
	if p := run.Process; run.Running(tx.View) && !p.Current.Ready {
		p.Current.Ready = true
		tx.Touch(p)
		tx.announce(p, api.EventReady)
	}
}

// SetHealthy records the verdict of a health check that gives no reason.
func (run *Run) SetHealthy(healthy bool) { run.setHealth(healthy, "") }

// SetUnhealthy records why a health check has failed. The run is restarted, if its policy allows.
func (run *Run) SetUnhealthy(why string) { run.setHealth(false, why) }

func (run *Run) setHealth(healthy bool, why string) {
	run.Registry.Update(func(tx *Tx) {
		if run.ctx.Err() != nil || run.healthy != nil && *run.healthy == healthy {
			return
		}
		p := run.Process
		run.healthy = &healthy
		tx.Changed(p)
		if p.Health != nil {
			p.Current.Unhealthy, p.HealthError = !healthy, why
			tx.Save(p)
		}
		if !healthy {
			tx.Step(p, lifecycle.HealthFailed{Run: run.number})
		}
	})
}
