package registry

import (
	"context"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/backend"
	"github.com/tend/tend/internal/daemon/lifecycle"
	"github.com/tend/tend/internal/keeper/proto"
)

// A Kind says how the processes of one [api.Kind] differ from commands.
type Kind struct {
	// Backend runs them in place of the keeper. They then have no log and no input.
	Backend backend.Backend
	// AskToStop asks a run to exit, and need not wait. Its tree is stopped when ctx ends.
	AskToStop func(ctx context.Context, run *Run)
	// SetsReady says that the kind's own code calls [Run.SetReady].
	SetsReady bool
	// Discover is set for a kind whose processes others start, and which so pass no gate.
	// It brings their records up to date, and is called without the mutex.
	Discover func()
	// Sweeps reports whether a stop that names nothing takes p. The lease is an agent's, or empty.
	// If it is nil, an agent's stop takes what the agent holds, and a person's takes all.
	Sweeps func(v *View, p *Process, agent string) bool
}

// Discover has each kind find its processes that others have started.
func (r *Registry) Discover() {
	for _, kind := range r.kinds {
		if kind.Discover != nil {
			kind.Discover()
		}
	}
}

// AddKind describes a kind. Call it before [Registry.Recover].
func (r *Registry) AddKind(name api.Kind, kind Kind) { r.kinds[name] = kind }

// KindOf returns what was added for p's kind, if anything.
func (r *Registry) KindOf(p *Process) Kind { return r.kinds[p.Kind] }

// otherBackend returns a kind's back end, or nil if that is the keeper.
func (r *Registry) otherBackend(kind api.Kind) backend.Backend {
	if b := r.kinds[kind].Backend; b != nil || !kind.IsResource() {
		return b
	}
	return &r.resources
}

func (r *Registry) backendOf(p *Process) backend.Backend {
	if b := r.otherBackend(p.Kind); b != nil {
		return b
	}
	return r.Keeper
}

// A Gate decides whether a pending process may begin a run. Every run, a restart
// too, must pass all gates at once.
type Gate interface {
	// Decide is asked at the end of every update for as long as p is pending, so it must be
	// quick and change nothing. A new process is asked about before the view lists it.
	Decide(v *View, p *Process) Verdict
}

// A Verdict is a gate's answer. The zero value lets the run begin.
type Verdict struct {
	// Wait keeps the process pending, and Fail ends it for that reason.
	Wait bool
	Fail api.Reason
	// Why says what it waits for, or why it failed.
	Why string
}

// AddGate adds a gate behind the others. Call it before [Registry.Recover].
func (r *Registry) AddGate(gate Gate) { r.gates = append(r.gates, gate) }

// An Observer is told of the steps in the life of every process, and takes up those
// whose spec asks for it. Any of its functions may be nil.
type Observer struct {
	// Spawning comes before a run is spawned, without the mutex. It may change how that is done.
	Spawning func(run *Run, spec *proto.Spec)
	// Attach comes when a run has a process, and again in each new daemon. Work that
	// takes time belongs in [Tx.Go], and should end with [Run.Context].
	Attach func(tx *Tx, run *Run)
	// Output comes when the keeper answers a watch of p's log.
	Output func(tx *Tx, p *Process, grew bool)
	// Exiting comes when a run's first process has ended and its log is complete, before that is
	// recorded and without the mutex. It may add to the account of the exit.
	Exiting func(run *Run, exit *lifecycle.Exited)
	// Ended comes when a process will not run again unless asked to.
	Ended func(tx *Tx, p *Process)
	// Changed comes with every change that a client could see. It must be quick.
	Changed func(tx *Tx, p *Process)
	// Published comes with every stored event, and the leases that are to be told of it.
	Published func(tx *Tx, event api.Event, leases []string)
	// Describe adds what the observer knows to the description that a lease is given.
	Describe func(v *View, p *Process, lease string, out *api.Process)
	// Recovered comes once, when the records have been loaded and matched with the back ends' runs.
	Recovered func(tx *Tx)
}

// AddObserver adds an observer, which is told after the others. Call it before [Registry.Recover].
func (r *Registry) AddObserver(o Observer) { r.observers = append(r.observers, o) }
