package registry

import (
	"cmp"
	"encoding/json"
	"fmt"
	"log/slog"
	"strconv"
	"strings"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/lifecycle"
	"github.com/tend/tend/internal/keeper"
	"github.com/tend/tend/internal/sys/tree"
)

// Recover rebuilds the books from the store and from the runs that the keeper
// holds, and takes up whatever an earlier daemon left half done.
func (r *Registry) Recover(runs []keeper.RunInfo) error {
	r.lock()
	err := cmp.Or(r.loadProcesses(), r.loadEvents(), r.loadLeases(), r.loadInterrupts())
	if err != nil {
		r.mu.Unlock()
		return fmt.Errorf("cannot read the store: %w", err)
	}
	var ours, inherited []keeper.RunInfo
	for _, info := range runs {
		if info.Inherited {
			inherited = append(inherited, info)
		} else {
			ours = append(ours, info)
		}
	}
	orphans := r.where(func(p *process) bool { return p.Current.Keeper != r.KeeperLife && p.active() })
	r.mu.Unlock()
	r.abandon(orphans, inherited)

	r.lock()
	var exits []func()
	for _, info := range ours {
		if run := r.adopt(info); run != nil && info.Exit != nil {
			exits = append(exits, func() { r.finish(run, *info.Exit) })
		}
	}
	for _, info := range inherited {
		r.releases = append(r.releases, info.Run)
	}
	for _, p := range r.all {
		if run := p.run; run != nil && !run.launched && p.Life.Phase != api.Running {
			run.skip()
		}
	}
	r.unlock()
	for _, finish := range exits {
		finish()
	}

	r.lock()
	defer r.unlock()
	for _, p := range r.where((*process).active) {
		if p.ended() && len(p.held) == 0 && !p.handsOff() {
			r.step(p, lifecycle.Emptied{Run: p.Life.Run})
		}
		r.step(p, lifecycle.Recovered{})
	}
	r.awaitLeases()
	r.tidySoon()
	return nil
}

// skip marks a run that the keeper doesn't hold, and won't be asked to start.
func (run *Run) skip() {
	run.launched, run.exit = true, run.p.Life.Exit
	close(run.spawned)
	run.cancel()
}

func (r *Registry) loadProcesses() error {
	stored, err := r.Store.Processes()
	for _, row := range stored {
		var s spec
		var rec record
		if err := cmp.Or(json.Unmarshal(row.Spec, &s), json.Unmarshal(row.State, &rec)); err != nil {
			slog.Error("skipping a record that can't be read", "error", err)
			continue
		}
		r.restore(s, rec)
	}
	return err
}

func (r *Registry) restore(s spec, rec record) *process {
	p := r.newProcess(s)
	p.record = rec
	if p.Life.Run > 0 {
		p.run = r.newRun(p)
	}
	r.add(p)
	return p
}

// adopt ties a run that the keeper holds to its process. It returns the run if it is the current one.
func (r *Registry) adopt(info keeper.RunInfo) *Run {
	if len(info.Meta) == 0 {
		r.background(func() { r.dismissErrand(info.Run) })
		return nil
	}
	p := r.processOf(info.Run)
	if p == nil {
		if p = r.rebuild(info); p == nil {
			return nil
		}
	}
	if number := runNumber(info.Run); number > p.Life.Run {
		r.resume(p, info) // the store was full when this run began
	}
	p.held[info.Run] = info.Leftovers
	run := p.run
	if run.id != info.Run {
		r.setLeftovers(p, info.Run, info.Leftovers)
		return nil
	}
	if run.launched {
		return nil
	}
	run.launched = true
	close(run.spawned)
	if p.Life.Exit == nil {
		r.attend(run, info.Started, true)
	}
	return run
}

// rebuild makes a record for a run that the store doesn't know, as after its
// corruption. Its lease is forgotten too, so it is kept until someone stops it.
func (r *Registry) rebuild(info keeper.RunInfo) *process {
	var s spec
	if err := json.Unmarshal(info.Meta, &s); err != nil {
		slog.Error("cannot rebuild a record", "run", info.Run, "error", err)
		return nil
	}
	p := r.restore(s, record{Keep: true, Policy: lifecycle.Policy{Restart: s.Restart, Timeout: s.Timeout.Std(), Backoff: r.commandBackoff()}})
	r.batch.PutSpec(p.ID, info.Meta)
	return p
}

// resume makes the given run p's current one.
func (r *Registry) resume(p *process, info keeper.RunInfo) {
	number := runNumber(info.Run)
	p.Life = lifecycle.State{Phase: api.Running, Run: number, Tree: true, Started: info.Time, Restarts: number - 1}
	if p.Policy.Timeout > 0 {
		p.Life.Due = info.Time.Add(p.Policy.Timeout)
	}
	p.Current = runRecord{Keeper: r.KeeperLife, Boot: r.boot, Mark: info.Mark, Size: p.size()}
	p.run = r.newRun(p)
	r.index(p)
	r.touch(p)
}

func runNumber(run string) int {
	_, suffix, _ := strings.Cut(run, ".")
	digits, _, _ := strings.Cut(suffix, ".")
	number, _ := strconv.Atoi(digits)
	return number
}

// KeeperDied ends every tree, since nothing is left to reap it or take its output.
// Exits that the keeper saved are recorded; every other run is lost.
func (r *Registry) KeeperDied(saved []keeper.RunInfo) {
	r.lock()
	r.closing = true
	orphans := r.where(func(p *process) bool { return p.active() && !p.Kind.IsResource() })
	r.unlock()
	r.abandon(orphans, saved)
}

// abandon winds up processes whose keeper is gone.
func (r *Registry) abandon(orphans []*process, saved []keeper.RunInfo) {
	exits := map[string]keeper.Exit{}
	roots := map[string][]tree.Root{} // by boot
	if len(orphans) > 0 {
		roots[r.boot] = r.abandonedErrands()
	}
	for _, info := range saved {
		if info.Exit != nil {
			exits[info.Run] = *info.Exit
		}
		// With no pid: nothing says under which boot this one was saved, and the mark is proof enough.
		roots[r.boot] = append(roots[r.boot], tree.Root{Run: info.Run, Mark: info.Mark})
	}
	r.lock()
	for _, p := range orphans {
		if c := p.Current; p.run != nil {
			roots[c.Boot] = append(roots[c.Boot], tree.Root{Run: p.run.id, Mark: c.Mark, PID: c.PID, StartTime: c.StartTime})
		}
	}
	r.unlock()
	for boot, roots := range roots {
		if survivors := tree.End(boot, min(r.Settings.StopGrace.Std(), 5*time.Second), roots...); len(survivors) > 0 {
			slog.Error("cannot end processes of a dead keeper", "pids", survivors)
		}
	}

	r.lock()
	defer r.unlock()
	for _, p := range orphans {
		clear(p.held)
		p.ports = nil
		if p.run != nil {
			if ended, known := exits[p.run.id]; known {
				r.step(p, lifecycle.Vanished{Run: p.Life.Run, Exit: &api.Exit{Code: ended.Code, Signal: signalName(ended.Signal)}})
				continue
			}
		}
		r.step(p, lifecycle.Vanished{Run: p.Life.Run})
	}
}
