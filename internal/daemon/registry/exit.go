package registry

import (
	"path/filepath"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/backend"
	"github.com/tend/tend/internal/daemon/lifecycle"
	"github.com/tend/tend/internal/keeper/proto"
	"github.com/tend/tend/internal/sys/tree"
)

// Notice takes in something that a back end has said. It doesn't block.
func (r *Registry) Notice(n proto.Notice) {
	r.Update(func(tx *Tx) {
		if n.Kind == proto.Output {
			tx.noteOutput(n)
			return
		}
		if done := tx.sideCommands[n.Run]; done != nil && n.Kind == proto.Exited {
			done.set(*n.Exit)
			return
		}
		p := tx.Owning(n.Run)
		if p == nil || !p.HoldsRun(n.Run) {
			return // a stop has already given a later account of this run
		}
		tx.setLeftovers(p, n.Run, n.Leftovers)
		if run := p.Run; n.Kind == proto.Exited && run.id == n.Run {
			tx.Go(func() { run.finish(*n.Exit) })
		}
	})
}

func (tx *Tx) noteOutput(n proto.Notice) {
	switch p := tx.Owning(filepath.Base(n.Log)); {
	case p == nil:
	case n.Log == p.Log:
		grew := n.End > p.OutputEnd
		p.OutputEnd = max(p.OutputEnd, n.End)
		if n.DropCause != "" && p.Run != nil {
			p.Run.dropCause = n.DropCause
			tx.Changed(p)
		}
		p.waiters.Wake()
		for _, o := range tx.r.observers {
			if o.Output != nil {
				o.Output(tx, p, grew)
			}
		}
	default:
		p.stdoutEnd.Store(n.End)
		if p.Run != nil && p.Run.exit == nil {
			p.Run.stdoutLostTo.Store(n.LostTo)
		}
		p.stdoutWaiters.Wake()
	}
}

// setLeftovers records what is left of a run's tree, and lets go of a tree that is over.
func (tx *Tx) setLeftovers(p *Process, run string, pids []int) {
	if !p.HoldsRun(run) {
		return
	}
	p.held[run] = pids
	tx.Changed(p)
	if len(pids) > 0 || p.Run.id == run && p.Run.exit == nil {
		return
	}
	tx.release(p, run)
	if len(p.held) == 0 {
		p.Ports = nil
		if p.Life.Tree && !p.owesStop() && p.Life.Stop == nil { // a stop has more to record, and then says so itself
			tx.Step(p, lifecycle.Emptied{Run: p.Life.Run})
		}
	}
}

func (tx *Tx) release(p *Process, run string) {
	delete(p.held, run)
	tx.releaseFrom(tx.r.backendOf(p), run)
}

func (tx *Tx) releaseFrom(b backend.Backend, run string) {
	tx.releases = append(tx.releases, func() { _ = b.Release(run) }) // a dead keeper holds nothing
}

// owesStop reports whether p's run has ended, and tend has still to end its containers or run its stop command.
// The run may have handed its work to something outside its tree, as "docker compose up" does, even if it crashed.
func (p *Process) owesStop() bool {
	return p.Current.Outside || p.StopCommand != "" && p.Run != nil && p.Run.exit != nil && p.Current.PID != 0 && !p.Current.StopCommandDone
}

// finish records the exit of a run's first process. A second caller returns when the first has.
func (run *Run) finish(ended proto.Exit) {
	<-run.spawned
	run.finished.Do(func() {
		r, p := run.Registry, run.Process
		run.ended.Store(&ended)
		exited := lifecycle.Exited{Run: run.number, Exit: exitOf(ended)}
		for _, o := range r.observers {
			if o.Exiting != nil {
				o.Exiting(run, &exited)
			}
		}
		r.Update(func(tx *Tx) {
			run.exit = &exited.Exit
			p.OutputEnd = max(p.OutputEnd, ended.LogEnd)
			exited.Leftovers = len(p.Leftovers()) > 0 || p.owesStop()
			tx.Step(p, exited)
			tx.setLeftovers(p, run.id, p.held[run.id])
			run.cancel()
		})
	})
}

func exitOf(ended proto.Exit) api.Exit {
	return api.Exit{Code: ended.Code, Signal: signalName(ended.Signal)}
}

func signalName(sig tree.Signal) string {
	if sig == "" {
		return ""
	}
	return "SIG" + string(sig)
}
