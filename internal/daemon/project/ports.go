package project

import (
	"fmt"
	"slices"
)

const (
	// DefaultPort and portStep are the convention of Procfile runners.
	DefaultPort = 5000
	portStep    = 100
	// rangeStep separates the ranges of two worktrees.
	rangeStep    = 1000
	maxPort      = 65535
	maxProcesses = (maxPort - DefaultPort) / portStep
	// firstEphemeral is where Linux begins to hand ports to outgoing connections.
	firstEphemeral = 32768
)

// Range is the PORT values of one project.
type Range struct {
	Base  int `json:"base"`
	Count int `json:"count"`
}

// Ports returns the PORT of each process, in the file's order.
func (r Range) Ports() []int {
	ports := make([]int, r.Count)
	for i := range ports {
		ports[i] = r.Base + i*portStep
	}
	return ports
}

// fits reports whether every port of the range exists.
func (r Range) fits() bool { return r.Base > 0 && r.Base <= maxPort && r.last() <= maxPort }

func (r Range) last() int { return r.Base + (r.Count-1)*portStep }

// overlaps reports whether two ranges share a port.
func (r Range) overlaps(other Range) bool {
	return (r.Base-other.Base)%portStep == 0 && r.Base <= other.last() && other.Base <= r.last()
}

// move returns the first range above r that is free: 1,000 higher each time,
// and once those run out, 10 to the side.
func (r Range) move(free func(Range) bool) (Range, error) {
	limit := firstEphemeral
	if r.last() >= limit-rangeStep {
		limit = maxPort
	}
	for side := 0; side < portStep; side += 10 {
		for next := (Range{r.Base + side, r.Count}); next.last() <= limit; next.Base += rangeStep {
			if next != r && !slices.ContainsFunc(next.Ports(), refusedByBrowsers) && free(next) {
				return next, nil
			}
		}
	}
	return r, fmt.Errorf("no range of %d ports is free above %d; pick one with --port", r.Count, r.Base)
}

// refusedByBrowsers reports the unprivileged "bad ports" of the Fetch standard.
// 6000, the obvious second range, is one.
func refusedByBrowsers(port int) bool {
	return slices.Contains([]int{
		1719, 1720, 1723, 2049, 3659, 4045, 4190, 5060, 5061, 6000, 6566, 6665, 6666, 6667, 6668, 6669, 6679, 6697, 10080,
	}, port)
}

// firstOf returns the first port of the range that is among ports, or 0.
func (r Range) firstOf(ports []int) int {
	for _, port := range r.Ports() {
		if slices.Contains(ports, port) {
			return port
		}
	}
	return 0
}

// keepSlots returns whose each port of a range is, for a file that has been edited under a live stack.
// No process moves, since the others have been told its port. A new one takes a port that is left over, or the next.
func keepSlots(had, declared []string, isLive func(name string) bool) []string {
	slots := slices.Clone(had)
	leftOver := func(name string) bool { return !slices.Contains(declared, name) && !isLive(name) }
	for _, name := range declared {
		if slices.Contains(slots, name) {
			continue
		}
		if i := slices.IndexFunc(slots, leftOver); i >= 0 {
			slots[i] = name
		} else {
			slots = append(slots, name)
		}
	}
	return slots
}
