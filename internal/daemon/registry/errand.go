package registry

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/keeper"
	"github.com/tend/tend/internal/sys/logfile"
	"github.com/tend/tend/internal/sys/tree"
	"github.com/tend/tend/internal/text/digest"
)

// errandInfix stands between a run's id and a mark, in an errand's id.
const errandInfix = ".errand"

// errand runs a stop or health command in a run's environment, as a tree of its
// own that is gone when errand returns. The error says how it failed.
func (r *Registry) errand(ctx context.Context, run *Run, command string) error {
	done := make(chan keeper.Exit, 1)
	mark := tree.NewMark()
	r.lock()
	spec := r.keeperSpec(run.p, run.id+errandInfix+strconv.FormatInt(int64(mark), 36), mark)
	spec.Env = append(spec.Env, "TEND_PID="+strconv.Itoa(run.p.Current.PID))
	secrets := run.p.secrets
	r.errands[spec.Run] = done
	r.unlock()
	spec.Command, spec.Log, spec.LogLimit = command, r.errandLog(spec.Run), 1<<20
	defer r.dismissErrand(spec.Run)

	if _, err := r.Keeper.Spawn(spec); err != nil {
		return err
	}
	select {
	case <-ctx.Done():
		return fmt.Errorf("%.80q took too long", secrets.Mask(command))
	case ended := <-done:
		exit := api.Exit{Code: ended.Code, Signal: signalName(ended.Signal)}
		if exit.Clean() {
			return nil
		}
		reader := logfile.Open(spec.Log)
		defer reader.Close()
		exit.Error, _ = digest.Log{Source: reader, Secrets: secrets, End: reader.End(), Final: true}.FirstError(0)
		return fmt.Errorf("%.80q failed: %s", secrets.Mask(command), exit)
	}
}

func (r *Registry) errandLog(id string) string { return filepath.Join(r.Home.Logs(), id+".log") }

// dismissErrand leaves nothing of an errand. Each step fails only if it has nothing to do.
func (r *Registry) dismissErrand(id string) {
	_, _ = r.Keeper.Stop(id, tree.Kill, 0, r.Settings.Spare)
	_ = r.Keeper.Release(id)
	_ = logfile.Remove(r.errandLog(id))
	r.lock()
	defer r.unlock()
	delete(r.errands, id)
}

// abandonedErrands returns the errands of a dead keeper, and deletes their logs.
// Nothing else is stored of an errand, but its log's name has its id and mark.
func (r *Registry) abandonedErrands() (roots []tree.Root) {
	entries, _ := os.ReadDir(r.Home.Logs()) // with no logs there were none
	for _, entry := range entries {
		id, isLog := strings.CutSuffix(entry.Name(), ".log")
		_, digits, _ := strings.Cut(id, errandInfix)
		if mark, err := strconv.ParseInt(digits, 36, 64); isLog && err == nil {
			roots = append(roots, tree.Root{Run: id, Mark: tree.Mark(mark)})
			_ = logfile.Remove(r.errandLog(id))
		}
	}
	return roots
}
