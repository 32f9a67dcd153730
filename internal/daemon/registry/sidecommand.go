package registry

import (
	"context"
	"fmt"
	"os"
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

// SideCommand runs a command beside the run and in its environment, as stop and health
// commands are. Its tree is gone when SideCommand returns. The error says how it failed.
func (run *Run) SideCommand(ctx context.Context, command string) error {
	_, err := run.SideOutput(ctx, command)
	return err
}

// SideOutput is [Run.SideCommand] that also returns the output of a command that has succeeded. That is not masked.
func (run *Run) SideOutput(ctx context.Context, command string) ([]byte, error) {
	r, mark := run.Registry, tree.NewMark()
	spec := r.baseSpec(run.Process, run.id+sideInfix+strconv.FormatInt(int64(mark), 36), mark)
	spec.Command, spec.Log, spec.LogLimit = command, r.logPath(spec.Run), 1<<20
	done := make(chan proto.Exit, 1)
	r.Update(func(tx *Tx) {
		spec.Env = append(spec.Env, "TEND_PID="+strconv.Itoa(run.Process.Current.PID))
		tx.sideCommands[spec.Run] = done
	})
	defer r.dismissSideCommand(spec.Run)

	if _, err := r.Keeper.Spawn(spec); err != nil {
		return nil, err
	}
	secrets := run.Secrets()
	select {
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
		exit.Error, _ = digest.Log{Source: reader, Secrets: secrets, End: reader.End(), Final: true}.FirstError(0)
		return nil, fmt.Errorf("%.80q failed: %s", secrets.Mask(command), exit)
	}
}

// dismissSideCommand leaves nothing of one. Each step fails only if it has nothing to do.
func (r *Registry) dismissSideCommand(id string) {
	_, _ = r.Keeper.Stop(id, backend.StopPlan{Signal: tree.Kill, Spare: r.Settings.Spare})
	_ = r.Keeper.Release(id)
	_ = logfile.Remove(r.logPath(id))
	r.Update(func(tx *Tx) { delete(tx.sideCommands, id) })
}

// abandonedSideCommands returns those of a dead keeper, and deletes their logs.
// Nothing else is stored of one, but its log's name has its id and mark.
func (r *Registry) abandonedSideCommands() (roots []tree.Root) {
	entries, _ := os.ReadDir(r.Home.Logs()) // with no logs there were none
	for _, entry := range entries {
		id, isLog := strings.CutSuffix(entry.Name(), ".log")
		_, digits, _ := strings.Cut(id, sideInfix)
		if mark, err := strconv.ParseInt(digits, 36, 64); isLog && err == nil {
			roots = append(roots, tree.Root{Run: id, Mark: tree.Mark(mark)})
			_ = logfile.Remove(r.logPath(id))
		}
	}
	return roots
}
