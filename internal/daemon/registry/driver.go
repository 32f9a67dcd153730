package registry

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/lifecycle"
	"github.com/tend/tend/internal/text/digest"
)

// A Driver is what a kind of process adds to the common lifecycle.
type Driver interface {
	// Attach looks after a run, in a goroutine of its own. It is called for each new
	// run, and again after a daemon restart. ctx ends once the run's exit is recorded.
	Attach(ctx context.Context, run *Run)
	// AskToStop asks a run to exit, and need not wait. Its tree is stopped when ctx ends.
	AskToStop(ctx context.Context, run *Run)
}

// SetDriver gives a kind its driver. Call it before [Registry.Recover].
func (r *Registry) SetDriver(kind api.Kind, driver Driver) { r.drivers[kind] = driver }

// SetRestart changes which of a process's exits are followed by a new run.
func (r *Registry) SetRestart(id string, policy api.RestartPolicy) {
	r.lock()
	defer r.unlock()
	if p := r.byID[id]; p != nil {
		p.Policy.Restart = policy
		r.save(p)
	}
}

// RunIsLive reports whether the run with the given id has yet to exit.
func (r *Registry) RunIsLive(id string) bool {
	r.lock()
	defer r.unlock()
	p := r.processOf(id)
	return p != nil && p.run != nil && p.run.id == id && p.run.ctx.Err() == nil
}

// ID returns an id that no other run has, and that lasts across daemon restarts.
func (run *Run) ID() string { return run.id }

// Agent returns the [Launch.Agent] of the run's process.
func (run *Run) Agent() string { return run.p.Agent }

// Process returns the run's process as it is now.
func (run *Run) Process() api.Process {
	run.r.lock()
	defer run.r.unlock()
	return run.r.view(run.p, "")
}

// Exit returns how the run's first process ended, or nil if that isn't known.
func (run *Run) Exit() *api.Exit {
	run.r.lock()
	defer run.r.unlock()
	return run.exit
}

// Secrets returns the values that must not reach a model.
func (run *Run) Secrets() *digest.Secrets {
	run.r.lock()
	defer run.r.unlock()
	return run.p.secrets
}

// Send queues one whole message for the run's stdin. It doesn't wait for it to be
// read, and fails with [api.Limit] if too much is unread.
func (run *Run) Send(message []byte) error { return run.input(message, false) }

// Post is [Run.Send] without the wait for the keeper's answer. What Send would refuse may be dropped.
func (run *Run) Post(message []byte) error {
	if run.r.Keeper.Post(run.id, message) == nil {
		return nil
	}
	return run.Send(message)
}

// Note adds text of tend's own to the run's log, which only the keeper writes.
func (run *Run) Note(text string) error {
	return run.r.Keeper.Note(run.p.log, run.r.logLimit(run.p), []byte(text))
}

// CloseStdin ends the run's input, after what is queued.
func (run *Run) CloseStdin() error { return run.input(nil, true) }

func (run *Run) input(data []byte, eof bool) error {
	if _, err := run.r.Keeper.Input(run.id, "", data, eof); err != nil {
		return keeperError(fmt.Sprintf("cannot write to %q", run.p.Name), err)
	}
	return nil
}

// Save stores the driver's own state for this run, and returns once it is committed.
func (run *Run) Save(state any) error {
	text, err := json.Marshal(state)
	if err != nil {
		return err
	}
	run.r.lock()
	defer run.r.unlock()
	if run.p.run == run {
		run.p.Current.Driver = text
		run.r.save(run.p)
	}
	return run.r.commit(nil)
}

// Load decodes what was last saved for this run, and reports whether anything was.
func (run *Run) Load(state any) bool {
	run.r.lock()
	defer run.r.unlock()
	return run.p.run == run && json.Unmarshal(run.p.Current.Driver, state) == nil
}

// SetReady marks the run ready.
func (run *Run) SetReady() {
	r, p := run.r, run.p
	r.lock()
	defer r.unlock()
	if p.run == run && p.Life.Phase == api.Running && !p.Current.Ready {
		p.Current.Ready = true
		r.touch(p)
		r.announce(p, api.EventReady)
	}
}

// SetHealthy records the verdict of a health check. A run that turns unhealthy is
// restarted, if its policy allows.
func (run *Run) SetHealthy(healthy bool) {
	r := run.r
	r.lock()
	defer r.unlock()
	if run.ctx.Err() != nil || run.healthy != nil && *run.healthy == healthy {
		return
	}
	run.healthy = &healthy
	r.changed(run.p)
	if p := run.p; p.Health != nil && p.Current.Sick == healthy {
		p.Current.Sick = !healthy
		r.touch(p)
	}
	if !healthy {
		r.step(run.p, lifecycle.Sickened{Run: run.number})
	}
}
