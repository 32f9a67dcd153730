package registry

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/tend/tend/internal/daemon/backend"
	"github.com/tend/tend/internal/keeper/proto"
	"github.com/tend/tend/internal/sys/logfile"
	"github.com/tend/tend/internal/sys/tree"
	"github.com/tend/tend/internal/text/digest"
)

// sideInfix stands between a run's id and a mark, in the id of a side command.
// It is in the names of logs, which an earlier daemon may have left.
const sideInfix = ".errand"

// sideOutputBytes is how much of a failed side command's output its error holds.
const sideOutputBytes = 600

// A sideExit passes on the exit of a side command.
type sideExit chan proto.Exit

func (done sideExit) set(exit proto.Exit) {
	select {
	case done <- exit:
	default: // it has been told already
	}
}

func (tx *Tx) sideExit(id string) sideExit {
	if tx.sideCommands[id] == nil {
		tx.sideCommands[id] = make(sideExit, 1)
	}
	return tx.sideCommands[id]
}

func (run *Run) sideID(mark tree.Mark) string {
	return run.id + sideInfix + strconv.FormatInt(int64(mark), 36)
}

// SideCommand runs a command beside the run and in its environment, as health
// commands are. Its tree is gone when SideCommand returns. The error says how it failed.
// End ctx when the run ends, since a stop waits for that.
func (run *Run) SideCommand(ctx context.Context, command string) error {
	var release func()
	run.Registry.Update(func(tx *Tx) { release = tx.delayStops(run.Process) })
	defer release()
	if err := ctx.Err(); err != nil {
		return err
	}
	_, err := run.SideOutput(ctx, command)
	return err
}

// SideOutput is [Run.SideCommand] for tend's own questions, which no stop waits for.
// It also returns the output of a command that has succeeded. That is not masked.
func (run *Run) SideOutput(ctx context.Context, command string) ([]byte, error) {
	mark := tree.NewMark()
	defer run.Registry.dismissSideCommand(run.sideID(mark))
	return run.awaitSideCommand(ctx, command, mark)
}

// delayStops keeps [Registry.AwaitStops] from returning for p, once that has ended, until release is called.
func (tx *Tx) delayStops(p *Process) (release func()) {
	p.stopDelays++
	r := tx.r
	return func() {
		r.Update(func(tx *Tx) {
			if p.stopDelays--; p.Ended() {
				tx.WakeWaiters(p)
			}
		})
	}
}

// runStopCommand runs the stop command once, however many daemons it takes. Its id
// is stored first, and the keeper starts nothing for an id that it knows.
func (run *Run) runStopCommand(ctx context.Context) {
	r, p := run.Registry, run.Process
	var mark tree.Mark
	r.Update(func(tx *Tx) {
		if c := &p.Current; run.Current(tx.View) && !c.StopCommandDone {
			c.StopMark = cmp.Or(c.StopMark, tree.NewMark())
			mark = c.StopMark
			tx.Save(p)
		}
	})
	if mark == 0 {
		return
	}
	_, err := run.awaitSideCommand(ctx, p.StopCommand, mark)
	r.Update(func(tx *Tx) {
		if run.asking.Err() == nil {
			run.stop.CommandErr = err
		}
		if run.Current(tx.View) {
			p.Current.StopCommandDone = true
			tx.Save(p)
		}
		tx.Later(func() { r.dismissSideCommand(run.sideID(mark)) })
	})
}

// reattachSideCommand lets a stop command of an earlier daemon go on, and ends any other side command.
func (tx *Tx) reattachSideCommand(info proto.RunInfo) {
	switch p := tx.Owning(info.Run); {
	case p == nil:
		tx.Go(func() { tx.r.dismissSideCommand(info.Run) })
	case p.Run == nil || p.Life.Stop == nil || p.Current.StopCommandDone || p.Run.sideID(p.Current.StopMark) != info.Run:
		release := tx.delayStops(p)
		tx.Go(func() {
			defer release()
			tx.r.dismissSideCommand(info.Run)
		})
	default:
		if done := tx.sideExit(info.Run); info.Exit != nil {
			done.set(*info.Exit)
		}
	}
}

func (run *Run) awaitSideCommand(ctx context.Context, command string, mark tree.Mark) ([]byte, error) {
	r := run.Registry
	spec := r.baseSpec(run.Process, run.sideID(mark), mark)
	spec.Command, spec.Argv = run.Process.inShell(command)
	spec.Log, spec.LogLimit = r.logPath(spec.Run), 1<<20
	var done sideExit
	r.Update(func(tx *Tx) {
		spec.Env = append(spec.Env, "TEND_PID="+strconv.Itoa(run.Process.Current.PID))
		done = tx.sideExit(spec.Run)
	})
	if _, err := r.Keeper.Spawn(spec); err != nil {
		return nil, err
	}
	secrets := run.Secrets()
	select {
	case <-r.ctx.Done():
		return nil, r.ctx.Err()
	case <-ctx.Done():
		return nil, fmt.Errorf("%.80q took too long", secrets.Mask(command))
	case ended := <-done:
		exit := exitOf(ended)
		reader := logfile.Open(spec.Log)
		defer reader.Close()
		if exit.Clean() {
			text := make([]byte, min(reader.End(), spec.LogLimit))
			n, _, _ := reader.Read(text, 0) // what can't be read is missing from the output
			return text[:n], nil
		}
		said, _ := digest.Log{Source: reader, Secrets: secrets, End: reader.End(), Final: true}.Summarize(0, digest.Options{Budget: sideOutputBytes})
		exit.Error = strings.TrimSpace(said.Text) // of an unreadable log, nothing
		return nil, fmt.Errorf("%.80q failed: %s", secrets.Mask(command), exit)
	}
}

// dismissSideCommand leaves nothing of one. While the keeper lives, a step fails only if it has nothing to do.
func (r *Registry) dismissSideCommand(id string) {
	if _, err := r.Keeper.Stop(id, backend.StopPlan{Signal: tree.Kill, Spare: r.Settings.Spare}); errors.Is(err, proto.ErrGone) {
		return // it may still run, and only its log says so to [Registry.abandonedSideCommands]
	}
	_ = r.Keeper.Release(id)
	_ = logfile.Remove(r.logPath(id))
	r.Update(func(tx *Tx) { delete(tx.sideCommands, id) })
}

// abandonedSideCommands returns those that are not held, and so may be a dead keeper's.
// Nothing else is stored of one, but its log's name has its id and mark.
func (r *Registry) abandonedSideCommands(held []proto.RunInfo) (roots []tree.Root) {
	entries, _ := os.ReadDir(r.Home.Logs()) // with no logs there were none
	for _, entry := range entries {
		id, isLog := strings.CutSuffix(entry.Name(), ".log")
		_, digits, _ := strings.Cut(id, sideInfix)
		mark, err := strconv.ParseInt(digits, 36, 64)
		if isLog && err == nil && !slices.ContainsFunc(held, func(info proto.RunInfo) bool { return info.Run == id }) {
			roots = append(roots, tree.Root{Run: id, Mark: tree.Mark(mark)})
		}
	}
	return roots
}
