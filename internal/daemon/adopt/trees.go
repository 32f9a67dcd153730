package adopt

import (
	"slices"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/backend"
	"github.com/tend/tend/internal/daemon/registry"
	"github.com/tend/tend/internal/keeper/proto"
	"github.com/tend/tend/internal/sys/tree"
)

const (
	// killPatience is how long a stop goes on sending KILL before it names survivors.
	killPatience = 5 * time.Second
	// A stop looks at its tree again after these pauses.
	firstPause, longestPause = 2 * time.Millisecond, 100 * time.Millisecond
)

// trees is the back end of adopted rows. It keeps nothing: a run's tree is whatever has the run's mark.
type trees struct{ *Adopter }

// Spawn has nothing to start.
func (t trees) Spawn(spec proto.Spec) (started proto.Started, err error) {
	t.r.View(func(v *registry.View) {
		if p := v.Owning(spec.Run); p != nil {
			started = startOf(v, p)
		}
	})
	return started, nil
}

func startOf(v *registry.View, p *registry.Process) proto.Started {
	first := rows.Of(v, p).First
	return proto.Started{PID: first.PID, StartTime: first.Start, Time: p.Life.Started}
}

// Recover returns every stored run. The first survey ends those whose trees have gone.
func (t trees) Recover() (held []proto.RunInfo) {
	t.r.View(func(v *registry.View) {
		for _, p := range v.Where(isActiveRow) {
			info := proto.RunInfo{Started: startOf(v, p), Run: p.Run.ID(), Mark: p.Current.Mark}
			if p.Ended() {
				info.Leftovers, info.Exit = []int{info.PID}, &proto.Exit{}
			}
			held = append(held, info)
		}
	})
	return held
}

// Release has a survey find what a stop has orphaned, and forget a host that has nothing left.
func (t trees) Release(string) error {
	t.SurveySoon()
	return nil
}

func (t trees) Inspect(want backend.Want, runs ...string) (map[string]backend.Facts, error) {
	runOf := map[tree.Mark]string{}
	t.r.View(func(v *registry.View) {
		for _, run := range runs {
			if p := v.Owning(run); p != nil {
				runOf[p.Current.Mark] = run
			}
		}
	})
	t.mu.Lock()
	found := t.machine.Scan(func(mark tree.Mark) bool { return runOf[mark] != "" })
	t.mu.Unlock()
	pids := map[string][]int{}
	for _, e := range parentsFirst(found) {
		pids[runOf[e.Mark]] = append(pids[runOf[e.Mark]], e.PID)
	}
	facts := map[string]backend.Facts{}
	for run := range pids {
		facts[run] = t.machine.Gather(want&^backend.WantActivity, pids[run])
	}
	return facts, nil
}

// Stop tells of what is left before it tells of the exit, since a tree with neither is let go of.
func (t trees) Stop(run string, plan backend.StopPlan) (proto.Stopped, error) {
	stopped, err := t.end(run, plan)
	if left := slices.Concat(stopped.Survivors, stopped.Spared); len(left) > 0 {
		t.r.Notice(proto.Notice{Kind: proto.Leftovers, Run: run, Leftovers: left})
	}
	return stopped, err
}

// end sends the plan's signal to the members that it finds at first, and after the grace
// time KILL to all that it finds. What is born between the two may be a handler cleaning up.
func (t trees) end(run string, plan backend.StopPlan) (proto.Stopped, error) {
	var mark tree.Mark
	var cleanUp, onlySparedLeft bool
	t.r.View(func(v *registry.View) {
		if p := v.Owning(run); p != nil {
			mark, onlySparedLeft = p.Current.Mark, p.Ended() || rows.Of(v, p).summary.spared != notSpared
			cleanUp = p.Life.Stop == nil || p.Life.Stop.Reason != api.ReasonRequested
		}
	})
	stopped := proto.Stopped{Exit: &proto.Exit{}}
	killAt, empty := time.Now().Add(plan.Grace), 0
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		sub := t.survey().rows[mark]
		if sub == nil {
			return stopped, nil
		}
		victims := sub.victims(cleanUp, onlySparedLeft)
		stopped.Spared = pidsOf(sub.except(victims))
		switch {
		case len(victims) == 0:
			// A scan can miss a process that forks and exits meanwhile.
			if empty++; empty == 2 {
				return stopped, nil
			}
			continue
		case time.Since(killAt) > killPatience:
			stopped.Survivors = pidsOf(victims)
			return stopped, nil
		case isPast(killAt):
			stopped.Signal = t.send(victims, tree.Kill)
		case stopped.Signal == "":
			stopped.Signal = t.send(victims, plan.Signal)
		}
		if empty = 0; t.r.Pause(t.r.Context(), pause) != nil {
			return stopped, proto.ErrGone
		}
	}
}

func (t trees) send(members []*member, sig tree.Signal) tree.Signal {
	for _, m := range members {
		t.machine.Send(m.Entry, sig)
	}
	return sig
}
