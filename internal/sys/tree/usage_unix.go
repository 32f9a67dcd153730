//go:build unix

package tree

import (
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// meter adds up a tree's usage. A member's time ends up with whoever reaps it:
// another member, which shows it as its children's; this process; or init.
type meter struct {
	last  Usage
	ended time.Duration // of members that no other member reaped
	// orphans has the last seen times of members that init will reap.
	orphans map[identity]time.Duration
}

// identity tells a process from a later one with its pid.
type identity struct {
	pid   int
	start int64
}

// Usage returns each tree's usage, from one quick look.
func (t *Tracker) Usage(trees ...*Tree) []Usage {
	all := make([]Usage, 0, len(trees))
	for batch := range slices.Chunk(trees, scanBatch) {
		t.mu.Lock()
		// A table from before the lock could show a process that has been reaped, and counted, since.
		source, _ := t.source(t.tablesRead.Load())
		found := t.scan(source, sparing{}, batch...)
		for _, tr := range batch {
			all = append(all, tr.meter.read(found[tr], t.self))
		}
		t.mu.Unlock()
	}
	return all
}

// read takes members with parents first. A child that is reaped between the two
// reads is so missed once, where the other order would count it twice.
func (m *meter) read(members []member, self int) Usage {
	var now Usage
	reapers, orphans := map[int]bool{self: true}, map[identity]time.Duration{}
	for _, member := range members {
		cpu, memory := measure(member.entry)
		now.CPU, now.Memory = now.CPU+cpu, now.Memory+memory
		if reapers[member.pid] = true; !reapers[member.parent] {
			orphans[identity{member.pid, member.start}] = cpu
		}
	}
	for id, cpu := range m.orphans {
		if _, present := orphans[id]; !present {
			m.ended += cpu
		}
	}
	now.CPU += m.ended
	m.orphans, m.last = orphans, now.after(m.last)
	return m.last
}

// add counts a member that this process has reaped.
func (m *meter) add(used *unix.Rusage, first bool) {
	m.ended += time.Duration(used.Utime.Nano() + used.Stime.Nano())
	m.last.PeakMemory = max(m.last.PeakMemory, peakMemory(used, first))
}

func measurePID(pid int) (cpu time.Duration, memory int64) {
	if e, ok := lookup(pid); ok {
		return measure(e)
	}
	return 0, 0
}
