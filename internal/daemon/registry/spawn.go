package registry

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/backend"
	"github.com/tend/tend/internal/daemon/lifecycle"
	"github.com/tend/tend/internal/keeper/proto"
	"github.com/tend/tend/internal/sys/tree"
)

func (tx *Tx) beginSpawn(run *Run) {
	if run.launched {
		return
	}
	run.launched = true
	p := run.Process
	p.held[run.id] = nil

	spec := tx.r.baseSpec(p, run.id, p.Current.Mark)
	spec.Meta, run.meta = run.meta, nil
	if p.Terminal {
		spec.Terminal = (*proto.Size)(new(p.Current.Size))
	}
	spec.Streams, spec.Stdin = p.Streams, p.Streams != proto.Split
	if spec.Argv = p.Args; len(p.Args) == 0 {
		spec.Command, spec.Argv = p.inShell(p.Command)
	}
	if p.Streams == proto.Separate {
		spec.StdoutLog = p.StdoutLog()
	}
	tx.Go(func() { run.spawn(spec) })
}

// inShell returns shell text as the keeper is to be given it: as it is, or as the arguments of d's own shell.
func (d *Definition) inShell(text string) (command string, argv []string) {
	if d.Shell == "" {
		return text, nil
	}
	return "", []string{d.Shell, "-c", text}
}

// baseSpec returns what every command that is run for p has in common.
func (r *Registry) baseSpec(p *Process, run string, mark tree.Mark) proto.Spec {
	return proto.Spec{Run: run, Mark: mark, Dir: p.Cwd, Env: p.Environ.Entries(), Umask: p.Umask, Limits: p.Limits, Nice: p.Nice, Log: p.Log, LogLimit: r.logLimit(p)}
}

func (r *Registry) logLimit(p *Process) int64 {
	return cmp.Or(p.LogLimit, int64(r.Settings.Limits.Log))
}

func (run *Run) spawn(spec proto.Spec) {
	r, p := run.Registry, run.Process
	defer close(run.spawned)
	if spec.Meta == nil {
		spec.Meta, _ = json.Marshal(&p.Definition) // it has been encoded before
	}
	for _, o := range r.observers {
		if o.Spawning != nil {
			o.Spawning(run, &spec)
		}
	}
	started, err := r.backendOf(p).Spawn(spec)

	r.Update(func(tx *Tx) {
		run.spawnErr = err
		switch {
		case errors.Is(err, proto.ErrGone): // it may have started; KeeperDied will call it lost
		case err != nil:
			delete(p.held, run.id)
			run.cancel()
			tx.Step(p, lifecycle.SpawnFailed{Run: run.number, Error: err.Error()})
		default:
			tx.attach(run, started)
		}
	})
}

// attach records that a run has a process, and tells the observers.
// Most commands need none of them, and cost no goroutine.
func (tx *Tx) attach(run *Run, started proto.Started) {
	p := run.Process
	run.started = started
	if p.Run != run {
		return
	}
	if c := &p.Current; c.PID == 0 {
		c.PID, c.StartTime, c.LogStart, c.StdoutStart = started.PID, started.StartTime, started.LogStart, started.StdoutStart
		tx.Touch(p)
		tx.announce(p, api.EventStarted)
	}
	if p.Current.Unhealthy { // an earlier daemon has said so
		run.healthy = new(false)
	}
	for _, o := range tx.r.observers {
		if o.Attach != nil {
			o.Attach(tx, run)
		}
	}
}

// AwaitSpawn waits for the back end's answer about p's current run, if it has one.
func (r *Registry) AwaitSpawn(p *Process) error {
	var run *Run
	r.View(func(*View) {
		if p.Life.Phase != api.Pending {
			run = p.Run
		}
	})
	if run == nil {
		return nil
	}
	<-run.spawned
	if run.spawnErr != nil {
		return backend.Explain(fmt.Sprintf("cannot start %q", p.Name), run.spawnErr)
	}
	return nil
}

// Inspect gathers facts about all the trees of each process. One that has none is left out.
func (r *Registry) Inspect(want backend.Want, processes ...*Process) map[*Process]backend.Facts {
	runs, of := map[backend.Backend][]string{}, map[string]*Process{}
	var found map[*Process]backend.Facts
	r.View(func(v *View) {
		found = v.outsideFacts(want, processes)
		for _, p := range processes {
			b := r.backendOf(p)
			for id := range p.held {
				runs[b], of[id] = append(runs[b], id), p
			}
		}
	})
	for b, ids := range runs {
		byRun, _ := b.Inspect(want, ids...) // a dead keeper's trees are about to end
		for id, facts := range byRun {
			all := found[of[id]]
			all.PIDs, all.Sockets = append(all.PIDs, facts.PIDs...), append(all.Sockets, facts.Sockets...)
			all.Members, all.Memory = append(all.Members, facts.Members...), all.Memory+facts.Memory
			all.CPU, all.PeakMemory = all.CPU+facts.CPU, max(all.PeakMemory, facts.PeakMemory)
			found[of[id]] = all
		}
	}
	return found
}
