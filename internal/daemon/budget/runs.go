package budget

import (
	"cmp"
	"slices"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/observe"
	"github.com/tend/tend/internal/daemon/registry"
	"github.com/tend/tend/internal/keeper/proto"
)

const (
	quickPeriod = 200 * time.Millisecond
	usualPeriod = time.Second
	// lowerAfter is the CPU time after which a job that has not run before shows itself to be heavy.
	lowerAfter = 3 * time.Second
)

// progress is what the scheduler has seen of a run.
type progress struct {
	// Learned says that the run has been added to its job's profile, or never will be.
	Learned bool `json:"learned,omitempty"`

	effort
	growth   growth
	lowered  bool
	listened bool
}

const progresses registry.RunSlot[progress] = "progress"

// awake keeps the samples coming while a decision may hang on them.
func (s *Scheduler) awake(*registry.View) bool { return s.anyWaiting() || len(s.shell.all) > 0 }

func (s *Scheduler) period(v *registry.View, p *registry.Process, period time.Duration) time.Duration {
	switch {
	case !s.settings.Enabled || !isAgents(p):
		return period
	case period > 0 && s.nearlyOut():
		return quickPeriod
	case p.Foreground, s.mayBeBlamed(v, p):
		return cmp.Or(period, usualPeriod) // the memory can run out without a word from it
	default:
		return period
	}
}

// refresh measures everything now, unless that has just been done.
func (s *Scheduler) refresh() {
	var stale []*registry.Process
	fresh := registry.Get(s.r, func(v *registry.View) bool {
		stale = v.Where(func(p *registry.Process) bool {
			return p.HasTree() && time.Since(s.svc.Usage.Reading(v, p).Measured) > usualPeriod
		})
		return time.Since(s.gauge.read) < quickPeriod
	})
	if !fresh {
		s.svc.Usage.Refresh(stale...)
		s.sampled()
	}
}

// sampled reads the machine, and acts on that and on the trees' new figures.
func (s *Scheduler) sampled() {
	s.measureShellCommands()
	reading := s.machine.Read()
	s.r.Update(func(tx *registry.Tx) {
		trees, used := s.usage(tx.View)
		memory, cores, busy := total(used)
		s.gauge.note(reading, memory, cores)
		crowding := s.gauge.crowding(busy)
		s.shell.noteEffort(crowding)
		for _, p := range trees {
			s.follow(tx, p, crowding)
		}
		if s.settings.Enabled && slices.ContainsFunc(trees, isAgents) {
			s.alarm.Do(func() { tx.Go(s.setAlarm) })
		}
		s.relieve(tx, trees)
		s.replan(tx.View)
	})
}

// usage returns the processes that have trees, and the usage of those and of the hosts' commands.
func (s *Scheduler) usage(v *registry.View) ([]*registry.Process, []observe.Reading) {
	trees, used := v.Where(func(p *registry.Process) bool { return p.HasTree() && !s.shell.covers(p) }), s.shell.usage()
	for _, p := range trees {
		used = append(used, s.svc.Usage.Reading(v, p))
	}
	return trees, used
}

func total(used []observe.Reading) (memory int64, cores float64, busy int) {
	for _, u := range used {
		if memory, cores = memory+u.Memory, cores+u.Cores; u.Cores >= 0.05 {
			busy++
		}
	}
	return memory, cores, busy
}

func (s *Scheduler) follow(tx *registry.Tx, p *registry.Process, crowding float64) {
	run, used := progresses.Of(tx.View, p), s.svc.Usage.Reading(tx.View, p)
	run.note(used.CPU, crowding)
	run.growth.note(used.Memory)
	run.listened = run.listened || len(p.Ports) > 0
	if !run.lowered && !run.listened && used.CPU >= lowerAfter && used.Cores*crowding >= 0.5 && p.Life.Phase == api.Running && s.mayLower(p) {
		run.lowered = true
		id := p.Run.ID()
		tx.Go(func() { _ = s.r.Keeper.LowerPriority(id) }) // it may have ended meanwhile
	}
}

// mayLower reports whether p, if it is heavy, is to run behind the person's programs.
func (s *Scheduler) mayLower(p *registry.Process) bool {
	return s.settings.Enabled && p.Starter.Agent && !isEndless(&p.Definition) && slices.Contains(s.r.Keeper.Hello().Features, proto.FeaturePriority)
}

func (s *Scheduler) spawning(run *registry.Run, spec *proto.Spec) {
	if p := run.Process; s.mayLower(p) {
		s.r.View(func(*registry.View) { spec.LowPriority = s.isHeavy(&p.Definition) })
	}
}

// learnFrom adds a run that has just ended to its job's profile.
func (s *Scheduler) learnFrom(tx *registry.Tx, p *registry.Process) {
	if p.Run == nil || p.Run.Ended() == nil || holdsPlace(p) || p.Removed() || isEndless(&p.Definition) {
		return
	}
	run := progresses.Of(tx.View, p)
	if run.Learned {
		return
	}
	if run.Learned = true; p.Life.Exit != nil && showsNeed(*p.Life.Exit, run.listened) {
		used := s.svc.Usage.Reading(tx.View, p)
		s.learn(tx, p.Job, s.took(run.effort, used.CPU, p.Run.Ended().Time.Sub(p.Life.Started), used.Peak), p.Queue != "" || p.Reserve > 0)
	}
	tx.Save(p)
}

// showsNeed reports whether a run that ended so says what its job takes. A server
// that was not declared as one is stopped, interrupted or crashes, and so stays unknown.
func showsNeed(exit api.Exit, listened bool) bool {
	const interrupted, terminated = 130, 143
	switch {
	case exit.Clean() && exit.Reason == "":
		return true
	case listened:
		return false
	case exit.Reason != "":
		return exit.Reason == api.ReasonMemoryLimit || exit.Reason == api.ReasonMemoryPressure
	case exit.Code != nil:
		return *exit.Code != interrupted && *exit.Code != terminated
	default:
		return exit.Signal == "SIGKILL" // as from a kernel that ran out of memory
	}
}
