package registry

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/backend"
	"github.com/tend/tend/internal/daemon/lifecycle"
	"github.com/tend/tend/internal/keeper/proto"
	"github.com/tend/tend/internal/sys/tree"
)

// stopCommandTime is the least that a stop command is given, whatever the grace time.
const stopCommandTime = 30 * time.Second

// StopReport is what the last stop of a run took.
type StopReport struct {
	// Signal is the last one that was needed, such as "SIGKILL".
	Signal string
	// CommandErr is the failure of the stop command, and Err that of the back end.
	CommandErr, Err error
	// Strays are the orphans that it left alone, which may be the run's.
	Strays []int
}

// LastStop returns what the last stop of p's current run took.
func (p *Process) LastStop() StopReport {
	if p.Run == nil {
		return StopReport{}
	}
	return p.Run.stop
}

// RequestStop stops or restarts p at someone's wish. Their lease, if they have one, is not told of it again.
func (tx *Tx) RequestStop(p *Process, lease string, stop lifecycle.StopRequested) {
	if p.Life.Stop == nil {
		p.Stopper = lease
		if p.Run != nil {
			p.Run.stop.Signal, p.Run.stop.Err = "", nil
		}
	}
	p.Unlisted = !stop.Again
	tx.Step(p, stop)
}

// AwaitStops returns when no stop is under way for any of the processes.
func (r *Registry) AwaitStops(ctx context.Context, processes ...*Process) error {
	w := r.NewWaiter(processes...)
	defer w.Close()
	for _, p := range processes {
		for Get(r, func(*View) bool { return (p.Life.Stop != nil || p.Ended() && p.stopDelays > 0) && !p.removed }) {
			if err := w.Sleep(ctx, Forever); err != nil {
				return err
			}
		}
	}
	return nil
}

// Shutdown refuses further starts, and stops everything that the keeper runs or a page holds.
func (r *Registry) Shutdown(ctx context.Context, by string) error {
	var targets []*Process
	r.Update(func(tx *Tx) {
		tx.Close()
		targets = tx.Where(func(p *Process) bool { return p.Active() && r.kinds[p.Kind].Backend == nil })
		// Newest first, so that a pending process is stopped before its dependency fails it.
		for _, p := range slices.Backward(targets) {
			tx.RequestStop(p, "", lifecycle.StopRequested{Reason: api.ReasonShutdown, By: by})
		}
	})
	return r.AwaitStops(ctx, targets...)
}

// CloseIfIdle reports whether no process needs the keeper, and if so refuses further starts.
func (r *Registry) CloseIfIdle() (closed bool) {
	r.Update(func(tx *Tx) {
		if closed = !tx.closing && !slices.ContainsFunc(tx.all, (*Process).needsKeeper); closed {
			tx.Close()
		}
	})
	return closed
}

func (p *Process) needsKeeper() bool { return p.Active() && p.Log != "" }

// Grace returns how long p's tree has between the stop signal and KILL.
func (r *Registry) Grace(p *Process) time.Duration {
	return cmp.Or(p.StopGrace, &r.Settings.StopGrace).Std()
}

func (tx *Tx) beginStop(run *Run, how lifecycle.EndTree) {
	if run.asking == nil {
		run.asking, run.force = context.WithCancel(context.Background())
	}
	// Whoever asks for force wants no more waiting. A limit only wants the tree gone first.
	if how.Force && run.Process.Life.Stop.Reason == api.ReasonRequested {
		run.force()
	}
	// The runs are chosen now: by the time of the signals, a later one may have begun.
	runs := slices.Collect(maps.Keys(run.Process.held))
	tx.Go(func() { run.endTree(runs, how) })
}

// endTree asks a run to stop, then has the back end end it and what earlier runs left.
func (run *Run) endTree(runs []string, how lifecycle.EndTree) {
	<-run.spawned
	r, p := run.Registry, run.Process
	if !how.Force {
		run.asked.Do(run.askToStop)
	}
	plan := backend.StopPlan{Grace: r.Grace(p)}
	plan.Signal, _ = tree.ParseSignal(cmp.Or(p.StopSignal, string(tree.Term))) // checked at the start
	if how.Force {
		plan.Grace = 0
	}
	if how.Spare {
		plan.Spare = r.Settings.Spare
	}

	var failure error
	for _, id := range runs {
		stopped, err := r.backendOf(p).Stop(id, plan)
		if errors.Is(err, proto.ErrGone) {
			return // KeeperDied takes it from here
		}
		unknown := errors.Is(err, proto.ErrUnknownRun)
		if err != nil && !unknown {
			failure = err
			if stopped.Exit == nil {
				continue // the tree stays held, and so counts as alive
			}
		}
		if id == run.id && stopped.Exit != nil {
			run.finish(*stopped.Exit)
		}
		r.Update(func(tx *Tx) {
			run.stop.Signal = cmp.Or(signalName(stopped.Signal), run.stop.Signal)
			run.stop.Strays = append(run.stop.Strays, stopped.Strays...)
			if unknown {
				delete(p.held, id)
			}
			tx.setLeftovers(p, id, slices.Concat(stopped.Survivors, stopped.Spared))
		})
	}

	finished, err := run.endOutside(how.Force)
	if failure = cmp.Or(failure, err); !finished {
		return
	}

	run.asked.Do(run.askToStop)

	r.Update(func(tx *Tx) {
		if run.Current(tx.View) {
			p.Current.StopCommandDone = p.StopCommand != "" // or was waived
		}
		ended := lifecycle.TreeEnded{Run: run.number, Survivors: len(p.held) > 0}
		if failure != nil {
			run.stop.Err, ended.Error = failure, failure.Error()
		}
		tx.Step(p, ended)
	})
}

// askToStop is the polite part of a stop, which comes before any signal unless the stop is forced.
func (run *Run) askToStop() {
	r, p := run.Registry, run.Process
	if ask := r.kinds[p.Kind].AskToStop; ask != nil && run.ctx.Err() == nil && run.asking.Err() == nil {
		ctx, cancel := context.WithTimeout(run.ctx, p.AskGrace)
		defer cancel()
		defer context.AfterFunc(run.asking, cancel)()
		ask(ctx, run)
		<-ctx.Done()
	}
	if p.StopCommand != "" && run.spawnErr == nil && run.asking.Err() == nil {
		ctx, cancel := context.WithTimeout(run.asking, max(r.Grace(p), stopCommandTime))
		defer cancel()
		run.runStopCommand(ctx)
	}
}
