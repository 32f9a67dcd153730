package registry

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"time"

	"github.com/tend/tend/internal/daemon/lifecycle"
	"github.com/tend/tend/internal/keeper"
	"github.com/tend/tend/internal/sys/tree"
)

// stopCommandTime is the least that a stop command is given, whatever the grace time.
const stopCommandTime = 30 * time.Second

func (r *Registry) beginStop(run *Run, how lifecycle.EndTree) {
	if run.p.Kind.IsResource() {
		r.background(func() { r.cleanUp(run) })
		return
	}
	if run.asking == nil {
		run.asking, run.force = context.WithCancel(context.Background())
	}
	if how.Force {
		run.force()
	}
	// The runs are chosen now: by the time of the signals, a later one may have begun.
	runs := slices.Collect(maps.Keys(run.p.held))
	r.background(func() { r.endTree(run, runs, how) })
}

// endTree asks a run to stop, then has the keeper end it and what earlier runs left.
func (r *Registry) endTree(run *Run, runs []string, how lifecycle.EndTree) {
	<-run.spawned
	p := run.p
	run.asked.Do(func() { r.askToStop(run) })
	grace := r.grace(p)
	if how.Force {
		grace = 0
	}
	var spare []string
	if how.Spare {
		spare = r.Settings.Spare
	}
	sig, _ := tree.ParseSignal(cmp.Or(p.StopSignal, string(tree.Term))) // checked at the start

	for _, id := range runs {
		stopped, err := r.Keeper.Stop(id, sig, grace, spare)
		if errors.Is(err, keeper.ErrGone) {
			return // KeeperDied takes it from here
		}
		if err != nil && !errors.Is(err, keeper.ErrUnknownRun) {
			slog.Error("cannot stop", "run", id, "error", err)
			continue
		}
		if id == run.id && stopped.Exit != nil {
			r.finish(run, *stopped.Exit)
		}
		r.lock()
		run.signal = cmp.Or(stopped.Signal, run.signal)
		if err != nil {
			delete(p.held, id)
		}
		r.setLeftovers(p, id, slices.Concat(stopped.Survivors, stopped.Spared))
		r.unlock()
	}

	r.lock()
	defer r.unlock()
	r.step(p, lifecycle.TreeEnded{Run: run.number, Survivors: len(p.held) > 0})
}

func (r *Registry) grace(p *process) time.Duration {
	if p.StopGrace != nil {
		return p.StopGrace.Std()
	}
	return r.Settings.StopGrace.Std()
}

// askToStop is the polite part of a stop, which comes before any signal.
func (r *Registry) askToStop(run *Run) {
	p := run.p
	if driver := r.drivers[p.Kind]; driver != nil && run.ctx.Err() == nil && run.asking.Err() == nil {
		ctx, cancel := context.WithTimeout(run.ctx, p.AskGrace)
		defer cancel()
		defer context.AfterFunc(run.asking, cancel)()
		driver.AskToStop(ctx, run)
		<-ctx.Done()
	}
	if p.StopCommand != "" && run.spawnErr == nil && run.asking.Err() == nil {
		ctx, cancel := context.WithTimeout(run.asking, max(r.grace(p), stopCommandTime))
		defer cancel()
		if err := r.errand(ctx, run, p.StopCommand); err != nil && run.asking.Err() == nil {
			r.lock()
			defer r.unlock()
			run.failure = err
		}
	}
}
