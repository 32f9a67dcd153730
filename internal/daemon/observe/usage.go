package observe

import (
	"maps"
	"slices"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/backend"
	"github.com/tend/tend/internal/daemon/lifecycle"
	"github.com/tend/tend/internal/daemon/registry"
	"github.com/tend/tend/internal/sys/tree"
)

const (
	limitPeriod  = 200 * time.Millisecond
	viewerPeriod = time.Second
)

// Usage measures trees. It samples only while a memory limit or a viewer needs it to.
type Usage struct {
	r       *registry.Registry
	ports   *Ports
	prompts *Prompts

	// Guarded by the registry's mutex.
	limited  map[*registry.Run]bool
	viewers  int
	sampling bool
}

// measure is the last measure of a tree.
type measure struct {
	usage api.Usage
	cpu   time.Duration
	at    time.Time
}

const measures registry.RunSlot[measure] = "measure"

func newUsage(r *registry.Registry, ports *Ports, prompts *Prompts) *Usage {
	o := &Usage{r: r, ports: ports, prompts: prompts, limited: map[*registry.Run]bool{}}
	r.AddObserver(registry.Observer{Attach: func(tx *registry.Tx, run *registry.Run) {
		if run.Process.MemoryLimit > 0 {
			o.limited[run] = true
			o.startSampling(tx)
		}
	}})
	return o
}

// Of returns the last measure of p's tree, or nil if it has no tree or has not been measured.
func (o *Usage) Of(v *registry.View, p *registry.Process) *api.Usage {
	if !p.HasTree() || measures.Of(v, p).at.IsZero() {
		return nil
	}
	return new(measures.Of(v, p).usage)
}

// AddViewer keeps usage, ports and prompts of every tree fresh until done is called.
func (o *Usage) AddViewer() (done func()) {
	o.r.Update(func(tx *registry.Tx) {
		o.viewers++
		o.startSampling(tx)
	})
	return func() { o.r.View(func(*registry.View) { o.viewers-- }) }
}

func (o *Usage) startSampling(tx *registry.Tx) {
	if !o.sampling {
		o.sampling = true
		tx.Go(o.sample)
	}
}

func (o *Usage) sample() {
	for viewed := (time.Time{}); ; {
		limited := map[*registry.Process]*registry.Run{}
		var trees []*registry.Process
		needed := registry.Get(o.r, func(v *registry.View) bool {
			maps.DeleteFunc(o.limited, func(run *registry.Run, _ bool) bool { return !run.Running(v) })
			for run := range o.limited {
				limited[run.Process] = run
			}
			if o.viewers > 0 && time.Since(viewed) >= viewerPeriod {
				trees, viewed = withTrees(v), time.Now()
			}
			o.sampling = len(limited) > 0 || o.viewers > 0
			return o.sampling
		})
		if !needed {
			return
		}
		o.enforceLimits(limited)
		if len(trees) > 0 {
			o.Measure(trees...)
			o.ports.Refresh()
			o.prompts.LookAtStalest(trees)
		}
		if o.r.Pause(o.r.Context(), limitPeriod) != nil {
			return
		}
	}
}

func (o *Usage) enforceLimits(limited map[*registry.Process]*registry.Run) {
	for p, facts := range o.r.Inspect(backend.WantMemory, slices.Collect(maps.Keys(limited))...) {
		if facts.Memory > p.MemoryLimit {
			o.r.Update(func(tx *registry.Tx) { tx.Step(p, lifecycle.MemoryExceeded{Run: limited[p].Number()}) })
		}
	}
}

// Measure updates the usage of each process, and returns the members of their trees.
func (o *Usage) Measure(processes ...*registry.Process) map[*registry.Process][]api.Member {
	trees := map[*registry.Process][]api.Member{}
	for p, facts := range o.r.Inspect(backend.WantMembers, processes...) {
		now := measure{at: time.Now()}
		members := Members(facts.Members)
		for _, member := range members {
			now.usage.MemoryBytes += member.MemoryBytes
			now.cpu += member.CPUTime.Std()
		}
		o.r.Update(func(tx *registry.Tx) {
			record(tx, p, now)
			for i := range members {
				members[i].Command = p.Secrets.Mask(members[i].Command)
			}
		})
		trees[p] = members
	}
	return trees
}

func record(tx *registry.Tx, p *registry.Process, now measure) {
	last := *measures.Of(tx.View, p)
	if last.at.IsZero() {
		last.at = p.Life.Started
	}
	// CPU time is counted in ticks, so a rate over a moment would be noise.
	if elapsed := now.at.Sub(last.at); elapsed >= viewerPeriod/2 {
		now.usage.CPUPercent = float64(int(1000*max(0, now.cpu-last.cpu).Seconds()/elapsed.Seconds())) / 10
	} else {
		now.usage.CPUPercent, now.cpu, now.at = last.usage.CPUPercent, last.cpu, last.at
	}
	if *measures.Of(tx.View, p) = now; now.usage != last.usage {
		tx.Changed(p)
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
