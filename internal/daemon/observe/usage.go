package observe

import (
	"cmp"
	"fmt"
	"math"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/backend"
	"github.com/tend/tend/internal/daemon/lifecycle"
	"github.com/tend/tend/internal/daemon/registry"
	"github.com/tend/tend/internal/sys/tree"
)

const (
	// ratePeriod is the least time over which a CPU rate is taken. CPU time is
	// counted in ticks, so a rate over a moment would be noise.
	ratePeriod = 750 * time.Millisecond
	// savePeriod is the most history of a busy run that a crash of the daemon can lose.
	savePeriod = 30 * time.Second
	// A tree that uses less of a core than idleCores, and whose memory moves by less than idleMemory, is idle.
	idleCores  = 0.02
	idleMemory = 1 << 20
)

// Usage measures trees, keeps each run's totals and history, and enforces memory limits.
type Usage struct {
	*Sampler
	r *registry.Registry
}

// meter is what is known of a run's usage.
type meter struct {
	CPU       time.Duration `json:"cpu,omitempty"`
	Peak      int64         `json:"peak,omitempty"`
	PeakCores float64       `json:"peak_cores,omitempty"`
	History   history       `json:"history,omitzero"`
	// Exited says that the keeper's totals at the exit have been counted.
	Exited bool `json:"exited,omitempty"`

	memory int64
	cores  float64
	// The next rate is taken from rateCPU at rateAt.
	rateCPU                 time.Duration
	rateAt                  time.Time
	measured, active, saved time.Time
	// printed is when output last woke a tree that was no longer being sampled.
	printed time.Time
	resting bool
}

const meters registry.RunSlot[meter] = "usage"

func newUsage(r *registry.Registry, ports *Ports, prompts *Prompts) *Usage {
	o := &Usage{r: r}
	o.Sampler = newSampler(r, ports, prompts, o.Refresh)
	r.AddObserver(registry.Observer{Changed: countExit, Describe: func(v *registry.View, p *registry.Process, _ string, out *api.Process) {
		out.Usage = o.Of(v, p)
	}})
	return o
}

// countExit adds the keeper's totals, which miss nothing that came between two samples.
func countExit(tx *registry.Tx, p *registry.Process) {
	if p.Run == nil || p.Log == "" || p.Run.Ended() == nil {
		return
	}
	if m, exit := meters.Of(tx.View, p), p.Run.Ended(); !m.Exited {
		m.Exited, m.CPU, m.Peak = true, max(m.CPU, exit.Usage.CPU), max(m.Peak, exit.Usage.PeakMemory)
		m.memory, m.cores = exit.Usage.Memory, 0
		tx.Save(p)
	}
}

// Of returns the usage of p's current or last run as it was last measured, or nil if it has not been.
func (o *Usage) Of(v *registry.View, p *registry.Process) *api.Usage {
	m := meters.Of(v, p)
	if m.measured.IsZero() && m.CPU == 0 && m.Peak == 0 && !m.Exited {
		return nil
	}
	usage := &api.Usage{CPUTime: api.Duration(m.CPU.Round(time.Millisecond)), PeakMemoryBytes: m.Peak, PeakCPUPercent: percent(m.PeakCores)}
	if p.HasTree() {
		usage.CPUPercent, usage.MemoryBytes = percent(m.cores), m.memory
	}
	return usage
}

func percent(cores float64) float64 { return math.Round(1000*cores) / 10 }

// A Reading is a run's usage, for policy.
type Reading struct {
	CPU          time.Duration
	Cores        float64
	Memory, Peak int64
	// Measured is when it was last looked at, and Active when it was last found to do something.
	Measured, Active time.Time
}

// Reading returns the usage of p's current or last run as it was last measured.
func (o *Usage) Reading(v *registry.View, p *registry.Process) Reading {
	m := meters.Of(v, p)
	return Reading{CPU: m.CPU, Cores: m.cores, Memory: m.memory, Peak: m.Peak, Measured: m.measured, Active: cmp.Or(m.active, p.Life.Started)}
}

// History returns the usage of p's current or last run over time.
func (o *Usage) History(v *registry.View, p *registry.Process) []api.UsagePoint {
	return meters.Of(v, p).History.points()
}

// Refresh measures the trees of the processes.
func (o *Usage) Refresh(processes ...*registry.Process) { o.inspect(backend.WantMemory, processes) }

// Measure is [Usage.Refresh] that also returns the members of the trees.
func (o *Usage) Measure(processes ...*registry.Process) map[*registry.Process][]api.Member {
	trees := map[*registry.Process][]api.Member{}
	found := o.inspect(backend.WantMemory|backend.WantMembers, processes)
	o.r.View(func(*registry.View) {
		for p, facts := range found {
			trees[p] = Members(facts.Members)
			for i := range trees[p] {
				trees[p][i].Command = p.Secrets.Mask(trees[p][i].Command)
			}
		}
	})
	return trees
}

func (o *Usage) inspect(want backend.Want, processes []*registry.Process) map[*registry.Process]backend.Facts {
	runs := make(map[*registry.Process]*registry.Run, len(processes))
	o.r.View(func(*registry.View) {
		for _, p := range processes {
			runs[p] = p.Run
		}
	})
	found := o.r.Inspect(want, processes...)
	o.r.Update(func(tx *registry.Tx) {
		for p, facts := range found {
			if p.Run == runs[p] && p.HasTree() { // else the figures may be an earlier run's
				o.record(tx, p, facts)
				enforceLimit(tx, p, facts.Memory)
			}
		}
	})
	return found
}

func (o *Usage) record(tx *registry.Tx, p *registry.Process, facts backend.Facts) {
	m, now := meters.Of(tx.View, p), time.Now()
	before := o.Of(tx.View, p)
	if m.measured.IsZero() {
		m.rateAt, m.rateCPU = m.History.resume(p.Life.Started)
		m.active, m.saved = p.Life.Started, now
		if p.Run.Recovered(tx.View) {
			m.active = now // nobody saw what it did meanwhile
		}
	} else if max(facts.Memory-m.memory, m.memory-facts.Memory) >= idleMemory {
		m.active = now
	}
	m.CPU, m.Peak = max(m.CPU, facts.CPU), max(m.Peak, facts.PeakMemory, facts.Memory)
	m.memory, m.measured = facts.Memory, now
	if elapsed := now.Sub(m.rateAt); elapsed >= ratePeriod {
		m.cores = (m.CPU - m.rateCPU).Seconds() / elapsed.Seconds()
		m.rateCPU, m.rateAt, m.PeakCores = m.CPU, now, max(m.PeakCores, m.cores)
		if m.cores >= idleCores {
			m.active = now
		}
	}
	m.History.add(now, m.CPU, m.memory)
	if m.active.Equal(now) {
		o.Wake(tx.View, usualPeriod)
		if now.Sub(m.saved) >= savePeriod {
			m.saved = now
			tx.Save(p)
		}
	}
	if before == nil || *before != *o.Of(tx.View, p) {
		tx.Changed(p)
	}
}

// enforceLimit binds the whole tree, so it holds for leftovers too.
func enforceLimit(tx *registry.Tx, p *registry.Process, memory int64) {
	if p.MemoryLimit > 0 && memory > p.MemoryLimit && p.Life.Stop == nil {
		tx.Step(p, lifecycle.MemoryExceeded{Run: p.Life.Run,
			Figures: fmt.Sprintf("it used %s, and its limit is %s", api.FormatSize(memory), api.FormatSize(p.MemoryLimit))})
	}
}

// Members describes OS processes for a client.
func Members(processes []tree.Process) []api.Member {
	var members []api.Member
	for _, p := range processes {
		members = append(members, api.Member{PID: p.PID, Parent: p.Parent, Command: p.Command, MemoryBytes: p.RSS, CPUTime: api.Duration(p.CPU)})
	}
	return members
}
