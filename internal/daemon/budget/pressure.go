package budget

import (
	"fmt"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/budget/policy"
	"github.com/tend/tend/internal/daemon/lifecycle"
	"github.com/tend/tend/internal/daemon/registry"
)

// growth remembers a tree's memory of 15 to 30 seconds ago.
type growth struct {
	older, newer int64
	newerAt      time.Time
}

func (g *growth) note(memory int64) {
	const period = 15 * time.Second
	switch age := time.Since(g.newerAt); {
	case g.newerAt.IsZero():
		g.newerAt = time.Now()
	case age >= period:
		g.older, g.newer, g.newerAt = g.newer, memory, time.Now()
	}
}

// spare returns how much more programs can take before the machine counts as out of memory.
func (s *Scheduler) spare() int64 { return s.gauge.Available + s.gauge.FreeSwap - s.minFree() }

// nearlyOut reports whether a tree could take all that is spare between two usual samples.
func (s *Scheduler) nearlyOut() bool {
	const fastestGrowth = 4 << 30
	return s.gauge.Memory > 0 && s.spare() < fastestGrowth
}

// mayBeBlamed reports whether p is a job that holds much memory, and has not been idle for long.
// A server is left to rest, as is a job in the end; the machine's alarm then stands in for the samples.
func (s *Scheduler) mayBeBlamed(v *registry.View, p *registry.Process) bool {
	const longestIdle = 5 * time.Minute
	used := s.svc.Usage.Reading(v, p)
	return !isEndless(&p.Definition) && len(p.Ports) == 0 && used.Memory >= s.limits().HeavyMemory() && time.Since(used.Active) < longestIdle
}

func (s *Scheduler) setAlarm() {
	s.machine.OnShortage(s.r.Context(), func() { s.r.View(func(v *registry.View) { s.svc.Usage.Wake(v, 0) }) })
}

// relieve stops the agents' job that is most to blame, if the machine is about to run out of memory.
// It then asks for samples until one shows whether that was enough, since all other trees may be at rest.
func (s *Scheduler) relieve(tx *registry.Tx, trees []*registry.Process) {
	if last := s.victim; last != nil {
		// This reading may be from before its memory came back, so the next one decides.
		if last.Life.Stop == nil || last.Removed() {
			s.victim = nil
		}
		s.svc.Usage.Wake(tx.View, quickPeriod)
		return
	}
	if !s.settings.Enabled || s.gauge.Memory == 0 || s.spare() >= 0 {
		return
	}
	var candidates []*registry.Process
	var suspects []policy.Suspect
	for _, p := range trees {
		if isAgents(p) && p.Life.Stop == nil {
			memory := s.svc.Usage.Reading(tx.View, p).Memory
			candidates = append(candidates, p)
			suspects = append(suspects, policy.Suspect{Memory: memory, Gained: max(0, memory-progresses.Of(tx.View, p).growth.older), Reserved: p.Reserve})
		}
	}
	if i := policy.Blame(suspects, s.minFree()); i >= 0 {
		s.victim = candidates[i]
		s.svc.Usage.Wake(tx.View, quickPeriod)
		tx.Step(s.victim, lifecycle.MemoryExceeded{Run: s.victim.Life.Run, Reason: api.ReasonMemoryPressure, Figures: fmt.Sprintf(
			"it used %s, and the machine had %s of %s left", api.FormatSize(suspects[i].Memory), api.FormatSize(s.gauge.Available), api.FormatSize(s.gauge.Memory))})
	}
}
