package registry

import (
	"context"
	"strconv"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/sys/tree"
)

// Build runs p's build command, whether or not p has a run, and adds its output to p's log.
// Its tree is gone when Build returns. End ctx when p ends, since a stop waits for that.
func (r *Registry) Build(ctx context.Context, p *Process) (api.Exit, error) {
	mark := tree.NewMark()
	spec := r.baseSpec(p, p.ID+".0"+p.Salt+sideInfix+strconv.FormatInt(int64(mark), 36), mark)
	spec.Command = p.Build
	var done sideExit
	var release func()
	r.Update(func(tx *Tx) { done, release = tx.sideExit(spec.Run), tx.delayStops(p) })
	defer release()
	defer r.dismissSideCommand(spec.Run)
	if err := ctx.Err(); err != nil {
		return api.Exit{}, err
	}

	// Should the keeper die, a side command is found by the name of its own log.
	_ = r.Keeper.Note(r.logPath(spec.Run), 1<<20, []byte("\n"))
	if _, err := r.Keeper.Spawn(spec); err != nil {
		return api.Exit{}, err
	}
	select {
	case <-ctx.Done():
		return api.Exit{}, ctx.Err()
	case ended := <-done:
		return exitOf(ended), nil
	}
}
