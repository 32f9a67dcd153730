package registry

import (
	"cmp"
	"encoding/json"
	"fmt"
	"log/slog"
	"strconv"
	"strings"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/lifecycle"
	"github.com/tend/tend/internal/keeper/proto"
)

// Recover rebuilds the records from the store and from the runs that the back ends
// hold, and takes up whatever an earlier daemon left half done.
func (r *Registry) Recover() error {
	orphans, err := r.load()
	if err != nil {
		return fmt.Errorf("cannot read the store: %w", err)
	}
	var held, inherited []proto.RunInfo
	for _, info := range r.Keeper.Recover() {
		if info.Inherited {
			inherited = append(inherited, info)
		} else {
			held = append(held, info)
		}
	}
	for _, kind := range r.kinds {
		if kind.Backend != nil {
			held = append(held, kind.Backend.Recover()...)
		}
	}
	r.abandon(orphans, inherited, held)

	exits := map[*Run]proto.Exit{}
	var exited []*Run
	r.Update(func(tx *Tx) {
		for _, info := range held {
			if run := tx.reattach(info); run != nil && info.Exit != nil {
				exited, exits[run] = append(exited, run), *info.Exit
			}
		}
		for _, info := range inherited {
			tx.releaseFrom(r.Keeper, info.Run)
		}
		for _, p := range tx.all {
			if run := p.Run; run != nil && !run.launched && p.Life.Phase != api.Running {
				run.skip()
			}
		}
	})
	for _, run := range exited {
		run.finish(exits[run])
	}

	r.Update(func(tx *Tx) {
		for _, p := range tx.Where((*Process).Active) {
			if p.Ended() && len(p.held) == 0 && !p.owesStop() {
				tx.Step(p, lifecycle.Emptied{Run: p.Life.Run})
			}
			tx.Step(p, lifecycle.Recovered{})
		}
		tx.recovering = false
		for _, o := range r.observers {
			if o.Recovered != nil {
				o.Recovered(tx)
			}
		}
	})
	return nil
}

// load reads the records, and returns those whose keeper has died.
func (r *Registry) load() (orphans []*Process, err error) {
	stored, err := r.Store.Processes()
	if err != nil {
		return nil, err
	}
	lastEvent, err := r.Store.LastEvent()
	if err != nil {
		return nil, err
	}
	r.Update(func(tx *Tx) {
		tx.lastEvent, tx.recovering = lastEvent, true
		for _, row := range stored {
			var def Definition
			var record Record
			if err := cmp.Or(json.Unmarshal(row.Spec, &def), json.Unmarshal(row.State, &record)); err != nil {
				slog.Error("skipping a record that can't be read", "error", err)
				continue
			}
			tx.restore(def, record)
		}
		life := r.Keeper.Hello().Life
		orphans = tx.Where(func(p *Process) bool { return p.needsKeeper() && p.Current.Keeper != life })
	})
	return orphans, nil
}

func (tx *Tx) restore(def Definition, record Record) *Process {
	p := tx.newProcess(def)
	p.Record = record
	if p.Life.Run > 0 {
		p.Run = tx.r.newRun(p)
	}
	tx.add(p)
	return p
}

// skip marks a run that its back end doesn't hold, and won't be asked to start.
func (run *Run) skip() {
	run.launched, run.exit = true, run.Process.Life.Exit
	close(run.spawned)
	run.cancel()
}

// reattach ties a run that a back end holds to its process. It returns the run if it is the current one.
func (tx *Tx) reattach(info proto.RunInfo) *Run {
	if strings.Contains(info.Run, sideInfix) {
		tx.reattachSideCommand(info)
		return nil
	}
	p := tx.Owning(info.Run)
	if p == nil {
		if p = tx.rebuild(info); p == nil {
			return nil
		}
	}
	if runNumber(info.Run) > p.Life.Run {
		tx.resume(p, info) // the store was full when this run began
	}
	p.held[info.Run] = info.Leftovers
	run := p.Run
	if run.id != info.Run {
		tx.setLeftovers(p, info.Run, info.Leftovers)
		return nil
	}
	if run.launched {
		return nil
	}
	run.launched, run.recovered = true, true
	close(run.spawned)
	if p.Life.Exit == nil {
		tx.attach(run, info.Started)
	}
	return run
}

// rebuild makes a record for a run that the store doesn't know, as after its
// corruption. Its lease is forgotten too, so it is kept until someone stops it.
func (tx *Tx) rebuild(info proto.RunInfo) *Process {
	var def Definition
	if err := json.Unmarshal(info.Meta, &def); err != nil {
		slog.Error("cannot rebuild a record", "run", info.Run, "error", err)
		return nil
	}
	p := tx.restore(def, Record{Keep: true, Policy: tx.r.policyOf(&def)})
	tx.Batch.PutSpec(p.ID, info.Meta)
	return p
}

// resume makes the given run p's current one.
func (tx *Tx) resume(p *Process, info proto.RunInfo) {
	number := runNumber(info.Run)
	p.Life = lifecycle.State{Phase: api.Running, Run: number, Tree: true, Started: info.Time, Restarts: number - 1}
	if p.Policy.Timeout > 0 {
		p.Life.Due = info.Time.Add(p.Policy.Timeout)
	}
	tx.beginRun(p, info.Mark)
	tx.index(p)
	tx.Touch(p)
}

func runNumber(run string) int {
	_, suffix, _ := strings.Cut(run, ".")
	digits, _, _ := strings.Cut(suffix, ".")
	number, _ := strconv.Atoi(digits)
	return number
}
