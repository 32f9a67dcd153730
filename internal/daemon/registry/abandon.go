package registry

import (
	"log/slog"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/lifecycle"
	"github.com/tend/tend/internal/keeper/proto"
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
	r.abandon(orphans, saved)
}

// abandon winds up processes whose keeper is gone.
func (r *Registry) abandon(orphans []*Process, saved []proto.RunInfo) {
	exits := map[string]*api.Exit{}
	roots := map[string][]tree.Root{} // by boot
	if len(orphans) > 0 {
		roots[r.boot] = r.abandonedSideCommands()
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
