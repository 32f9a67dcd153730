//go:build linux

package main

import (
	"fmt"
	"strings"
	"time"
)

// sleepers returns n jobs that do nothing, and the start of their command line.
// Each group sleeps for a time of its own, by which its processes are found.
func sleepers(group, n int) (jobs []job, line string) {
	line = fmt.Sprintf("sleep 9%05d", group)
	for i := range n {
		jobs = append(jobs, job{fmt.Sprintf("job-%d-%d", group, i), "exec " + line})
	}
	return jobs, line
}

func awaitCount(line string, n int) {
	eventually(fmt.Sprintf("%d processes run %q", n, line), func() bool { return len(running(line)) == n })
}

// contestant is a supervisor that runs a fleet, and can start and stop one job more.
type contestant struct {
	supervisor
	name      string
	extra     job
	extraLine string
}

// measureFleet has every supervisor run the same number of commands at once.
func measureFleet(l *lab) {
	var all []contestant
	for i, p := range append([]peer{{name: "tend"}}, peers...) {
		jobs, line := sleepers(2*i, l.fleet)
		extra, extraLine := sleepers(2*i+1, 1)
		var s supervisor
		if i == 0 {
			s = l.newTend()
		} else if s = l.bootPeer(p, append(extra, jobs...)); s == nil {
			continue
		}
		s.fill(jobs)
		awaitCount(line, l.fleet)
		all = append(all, contestant{s, p.name, extra[0], extraLine})
	}
	l.compareCommands(all)
	l.compareAtRest(all)
}

// compareCommands times each command line to its exit. A peer's may return
// before the job has started or gone; the rest is not charged to it.
func (l *lab) compareCommands(all []contestant) {
	var trials []trial
	starts, stops := make([]series, len(all)), make([]series, len(all))
	for i, c := range all {
		starts[i].name, stops[i].name = c.name, c.name
		trials = append(trials, trial{c.name, func() time.Duration {
			starts[i].add(c.start(c.extra))
			awaitCount(c.extraLine, 1)
			rest()
			stops[i].add(c.stop(c.extra))
			require(i > 0 || len(running(c.extraLine)) == 0, "tend stop returned before the process had gone")
			awaitCount(c.extraLine, 0)
			c.forget(c.extra)
			rest()
			listed, took := c.list()
			require(strings.Count(listed, "job-") >= l.fleet, "%s did not list every job:\n%s", c.name, listed)
			return took
		}})
	}
	bare := newShell(l.folder())
	lists := interleave(l.commands, append(trials, trial{"tend", func() time.Duration { return second(bare.run(l.binary, "version")) }})...)
	lists, startUp := lists[:len(all)], lists[len(all):]
	for i := range all { // leave out the warm-up round
		starts[i].samples, stops[i].samples = starts[i].samples[1:], stops[i].samples[1:]
	}
	with := fmt.Sprintf(", with %d running", l.fleet)
	l.report(row{key: "cli-start", title: "`tend start`" + with, unit: "ms", series: starts}.fastest())
	l.report(row{key: "cli-stop", title: "`tend stop`" + with, unit: "ms", series: stops}.fastest())
	l.report(row{key: "cli-ps", title: "`tend ps`" + with, unit: "ms", series: lists}.fastest())
	l.report(row{key: "cli-bare", title: "`tend version`, which calls nothing", unit: "ms", series: startUp})
}

// compareAtRest watches the supervisors' own processes while no client is connected.
func (l *lab) compareAtRest(all []contestant) {
	pids, before := make([][]int, len(all)), make([]activity, len(all))
	var busy, rested, anonymous, wakeups, cpu []series
	one := func(c contestant, value float64) series { return series{c.name, []float64{value}} }
	for i, c := range all {
		c.list()
		pids[i] = c.pids()
		busy = append(busy, one(c, memory(pids[i]...)))
	}
	time.Sleep(l.settle)
	for i := range all {
		before[i] = activityOf(pids[i]...)
	}
	time.Sleep(l.idle)
	for i, c := range all {
		used := activityOf(pids[i]...).since(before[i])
		wakeups, cpu = append(wakeups, one(c, float64(used.wakeups))), append(cpu, one(c, used.cpu.Seconds()*1000))
		rested, anonymous = append(rested, one(c, memory(pids[i]...))), append(anonymous, one(c, rollup("Pss_Anon", pids[i])))
	}
	with := fmt.Sprintf(", with %d running", l.fleet)
	l.report(row{key: "memory", title: "memory at rest" + with, unit: "MiB", series: rested}.atMost(30))
	l.report(row{key: "memory-anonymous", title: "of which not mapped from files", unit: "MiB", series: anonymous})
	l.report(row{key: "memory-busy", title: "memory just after a burst of commands", unit: "MiB", series: busy})
	l.report(row{key: "idle", title: fmt.Sprintf("wake-ups in %g idle seconds%s", l.idle.Seconds(), with), unit: "wake-ups", series: wakeups}.atMost(0))
	l.report(row{key: "idle-cpu", title: "CPU time in those seconds", unit: "ms", series: cpu})
}
