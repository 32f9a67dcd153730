package registry

import (
	"path/filepath"
	"strings"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/lifecycle"
	"github.com/tend/tend/internal/keeper"
	"github.com/tend/tend/internal/sys/tree"
)

// Notice takes in something that the keeper has said. It doesn't block.
func (r *Registry) Notice(n keeper.Notice) {
	r.lock()
	defer r.unlock()
	if n.Kind == keeper.Output {
		if p := r.processOf(filepath.Base(n.Log)); p != nil {
			if n.Log == p.log {
				p.waiters.wake()
				r.heard(p, n.End)
			} else {
				p.stdoutEnd.Store(n.End)
				if p.run != nil && p.run.exit == nil {
					p.run.stdoutLostTo.Store(n.LostTo)
				}
				p.listening.wake()
			}
		}
		return
	}
	if done := r.errands[n.Run]; done != nil && n.Kind == keeper.Exited {
		done <- *n.Exit
		delete(r.errands, n.Run)
		return
	}
	p := r.processOf(n.Run)
	if p == nil {
		return
	}
	if _, held := p.held[n.Run]; !held {
		return // a stop has already given a later account of this run
	}
	r.setLeftovers(p, n.Run, n.Leftovers)
	if run := p.run; n.Kind == keeper.Exited && run.id == n.Run {
		r.background(func() { r.finish(run, *n.Exit) })
	}
}

// processOf returns the process that a run id or a log's file name begins with.
func (r *Registry) processOf(text string) *process {
	id, _, _ := strings.Cut(text, ".")
	return r.byID[id]
}

// setLeftovers records what is left of a run's tree, and lets go of a tree that is over.
func (r *Registry) setLeftovers(p *process, run string, pids []int) {
	if _, held := p.held[run]; !held {
		return
	}
	p.held[run] = pids
	r.changed(p)
	if len(pids) > 0 || p.run.id == run && p.run.exit == nil {
		return
	}
	delete(p.held, run)
	r.releases = append(r.releases, run)
	if len(p.held) == 0 {
		p.ports = nil
		if p.Life.Tree && !p.handsOff() && p.Life.Stop == nil { // a stop has more to record, and then says so itself
			r.step(p, lifecycle.Emptied{Run: p.Life.Run})
		}
	}
}

// handsOff reports whether p has handed its work to something outside its tree, as
// "docker compose up -d" does. Its stop command is then still owed.
func (p *process) handsOff() bool {
	return p.StopCommand != "" && p.run.exit != nil && p.run.exit.Clean()
}

// finish records the exit of a run's first process. A second caller returns when the first has.
func (r *Registry) finish(run *Run, ended keeper.Exit) {
	<-run.spawned
	run.finished.Do(func() {
		p := run.p
		run.ended.Store(&ended)
		// Matches come before the exit, so that whoever the exit wakes is given them too.
		r.drainMonitors(run)
		exit := api.Exit{Code: ended.Code, Signal: signalName(ended.Signal)}
		firstError := ""
		if !exit.Clean() {
			firstError = r.firstError(run)
		}

		r.lock()
		defer r.unlock()
		run.exit = &exit
		p.activity.end = max(p.activity.end, ended.LogEnd)
		r.step(p, lifecycle.Exited{Run: run.number, Exit: exit, Leftovers: len(p.leftovers()) > 0 || p.handsOff(), Error: firstError})
		r.setLeftovers(p, run.id, p.held[run.id])
		run.cancel()
	})
}

// firstError returns what a crash loop will be blamed on: the first error of its
// first run, else that run's last words.
func (r *Registry) firstError(run *Run) string {
	r.lock()
	p := run.p
	wanted := p.Life.Phase == api.Running && p.Policy.Restart != "" && p.Policy.Restart != api.RestartNever
	r.unlock()
	if !wanted {
		return ""
	}
	s := r.see(p, "")
	defer s.close()
	s.log.Final = true
	if line, _ := s.log.FirstError(s.runStart); line != "" { // an unreadable log blames nothing
		return line
	}
	return s.log.LastWords(s.runStart, maxEventLine)
}

func signalName(sig tree.Signal) string {
	if sig == "" {
		return ""
	}
	return "SIG" + string(sig)
}
