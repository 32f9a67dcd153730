package registry

import (
	"maps"
	"slices"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/lifecycle"
	"github.com/tend/tend/internal/sys/tree"
)

const (
	limitPeriod  = 200 * time.Millisecond
	viewerPeriod = time.Second
)

// sampler measures trees, and runs only while a memory limit or a viewer needs it to.
type sampler struct {
	limited map[*process]bool
	viewers int
	running bool
}

// usage is the last measure of a tree.
type usage struct {
	api.Usage
	cpu time.Duration
	at  time.Time
}

func (r *Registry) sampleIfNeeded() {
	if s := &r.sampler; !s.running && (len(s.limited) > 0 || s.viewers > 0) {
		s.running = true
		r.background(r.sample)
	}
}

func (r *Registry) sample() {
	var viewed time.Time
	for {
		r.lock()
		limited, viewers := slices.Collect(maps.Keys(r.sampler.limited)), r.sampler.viewers
		r.sampler.running = len(limited) > 0 || viewers > 0
		var trees []*process
		if viewers > 0 && time.Since(viewed) >= viewerPeriod {
			trees, viewed = r.where(func(p *process) bool { return len(p.held) > 0 }), time.Now()
		}
		r.unlock()
		if len(limited) == 0 && viewers == 0 {
			return
		}
		r.enforceLimits(limited)
		if len(trees) > 0 {
			r.measure(trees...)
			r.findPorts()
			r.lookAtStalest(trees)
		}
		time.Sleep(limitPeriod)
	}
}

func (r *Registry) enforceLimits(limited []*process) {
	r.lock()
	runs := map[*process]int{}
	for _, p := range limited {
		runs[p] = p.Life.Run
	}
	r.unlock()
	for p, pids := range r.members(limited...) {
		if tree.Memory(pids) > p.MemoryLimit {
			r.lock()
			r.step(p, lifecycle.MemoryExceeded{Run: runs[p]})
			r.unlock()
		}
	}
}

// measure updates the usage of each process, and returns the members of their trees.
func (r *Registry) measure(processes ...*process) map[*process][]api.Member {
	trees := map[*process][]api.Member{}
	for p, pids := range r.members(processes...) {
		now := usage{at: time.Now()}
		trees[p] = describeAll(pids)
		for _, member := range trees[p] {
			now.MemoryBytes += member.MemoryBytes
			now.cpu += member.CPUTime.Std()
		}

		r.lock()
		last := p.usage
		if last.at.IsZero() {
			last.at = p.Life.Started
		}
		// CPU time is counted in ticks, so a rate over a moment would be noise.
		if elapsed := now.at.Sub(last.at); elapsed >= viewerPeriod/2 {
			now.CPUPercent = float64(int(1000*max(0, now.cpu-last.cpu).Seconds()/elapsed.Seconds())) / 10
		} else {
			now.CPUPercent, now.cpu, now.at = last.CPUPercent, last.cpu, last.at
		}
		if p.usage = now; now.Usage != last.Usage {
			r.changed(p)
		}
		for i := range trees[p] {
			trees[p][i].Command = p.secrets.Mask(trees[p][i].Command)
		}
		r.unlock()
	}
	return trees
}

func describeAll(pids []int) []api.Member {
	var members []api.Member
	for _, d := range tree.Describe(pids) {
		members = append(members, api.Member{PID: d.PID, Parent: d.Parent, Command: d.Command, MemoryBytes: d.RSS, CPUTime: api.Duration(d.CPU)})
	}
	return members
}
