//go:build linux

package main

import (
	"fmt"
	"syscall"
	"time"

	"github.com/tend/tend/api"
)

// measureScale runs a large fleet and a small one side by side. It calls through
// the Go client, since a command line's fixed cost would hide a slowdown.
func measureScale(l *lab) {
	counts := []int{10 * l.fleet, l.fleet}
	var starts, stops, lists, floors []trial
	var threadCounts []series
	var pids [][]int
	for i, n := range counts {
		t := l.newTend()
		jobs, line := sleepers(i, n)
		t.fill(jobs)
		awaitCount(line, n)
		pids = append(pids, t.pids())
		name := fmt.Sprint("tend with ", n)
		starts = append(starts, trial{name, func() time.Duration { took, _ := t.cycle(); return took }})
		stops = append(stops, trial{name, func() time.Duration { _, took := t.cycle(); return took }})
		lists = append(lists, trial{name, func() time.Duration {
			var list api.ListResult
			took := timed(func() { list = must(t.client.List(t.ctx, api.ListRequest{})) })
			require(len(list.Processes) == n, "%d of %d processes were listed", len(list.Processes), n)
			return took
		}})
		held := descriptors(pids[i][0])
		floors = append(floors, trial{fmt.Sprintf("%s with %d descriptors", floorName, held), l.spawner(held)})
	}

	title := func(verb string) string {
		return fmt.Sprintf("%s with %d running, against %d", verb, counts[0], counts[1])
	}
	slowdown := func(pair []series) float64 { return pair[0].median() / pair[1].median() }
	for _, op := range []struct {
		verb   string
		trials []trial
	}{{"start", starts}, {"stop", stops}} {
		results := interleave(l.calls/4, append(op.trials, floors...)...)
		l.report(row{"scale-" + op.verb, title(op.verb), "ms", results,
			ratioAtMost(1.5, slowdown(results)/slowdown(results[2:]), "the bare spawn's slowdown")})
	}
	l.report(row{key: "scale-list", title: title("list"), unit: "ms", series: interleave(l.commands, lists...)}.within(12))
	for i := range counts {
		threadCounts = append(threadCounts, series{lists[i].name, []float64{float64(len(threads(pids[i]...)))}})
	}
	l.report(row{key: "threads", title: fmt.Sprintf("threads of the keeper and the daemon, with %d running", counts[0]), unit: "threads", series: threadCounts}.atMost(39))
}

// cycle starts one more command and stops it.
func (t *instance) cycle() (start, stop time.Duration) {
	var p api.Process
	start = timed(func() { p = t.launch("extra", "exec sleep 86400") })
	check(syscall.Kill(p.PID, 0))
	rest()
	stop = timed(func() { must(t.client.Stop(t.ctx, api.StopRequest{Names: []string{"extra"}})) })
	require(syscall.Kill(p.PID, 0) == syscall.ESRCH, "pid %d outlived its stop", p.PID)
	return start, stop
}
