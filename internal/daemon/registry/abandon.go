package registry

import (
	"log/slog"
	"slices"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/lifecycle"
	"github.com/tend/tend/internal/keeper/proto"
	"github.com/tend/tend/internal/sys/logfile"
	"github.com/tend/tend/internal/sys/tree"
)

// KeeperDied ends every tree, since nothing is left to reap it or take its output.
// Exits that the keeper saved are recorded; every other run is lost.
func (r *Registry) KeeperDied(saved []proto.RunInfo) {
	var orphans []*Process
	r.Update(func(tx *Tx) {
		tx.Close()
		orphans = tx.Where((*Process).needsKeeper)
	})
	r.abandon(orphans, saved, nil)
}

// abandon winds up processes whose keeper is gone, and side commands other than the runs that are held.
func (r *Registry) abandon(orphans []*Process, saved, held []proto.RunInfo) {
	exits := map[string]*api.Exit{}
	roots := map[string][]tree.Root{} // by boot
	sideCommands := r.abandonedSideCommands(held)
	if len(sideCommands) > 0 {
		roots[r.boot] = slices.Clone(sideCommands)
	}
	for _, info := range saved {
		if info.Exit != nil {
			exits[info.Run] = new(exitOf(*info.Exit))
		}
		// With no pid: nothing says under which boot this one was saved, and the mark is proof enough.
		roots[r.boot] = append(roots[r.boot], tree.Root{Run: info.Run, Mark: info.Mark})
	}
	r.View(func(*View) {
		for _, p := range orphans {
			if c := p.Current; p.Run != nil {
				roots[c.Boot] = append(roots[c.Boot], tree.Root{Run: p.Run.id, Mark: c.Mark, PID: c.PID, StartTime: c.StartTime})
			}
		}
	})
	for boot, roots := range roots {
		if survivors := r.Machine.End(boot, min(r.Settings.StopGrace.Std(), 5*time.Second), roots...); len(survivors) > 0 {
			slog.Error("cannot end processes of a dead keeper", "pids", survivors)
		}
	}
	for _, root := range sideCommands {
		_ = logfile.Remove(r.logPath(root.Run)) // only now, since this daemon too may die
	}

	r.Update(func(tx *Tx) {
		for _, p := range orphans {
			clear(p.held)
			p.Ports = nil
			vanished := lifecycle.Vanished{Run: p.Life.Run}
			if p.Run != nil && p.Life.Phase != api.Pending {
				vanished.Exit = exits[p.Run.id]
			}
			tx.Step(p, vanished)
		}
	})
}
