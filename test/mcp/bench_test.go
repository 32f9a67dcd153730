//go:build linux

package mcp_test

import (
	"fmt"
	"os/exec"
	"slices"
	"testing"
	"time"
)

// BenchmarkStart times a process_start from request to reply, beside a bare
// spawn of the same command. The two take turns, so that both see the same load.
func BenchmarkStart(b *testing.B) {
	a := newWorkspace(b).connect()
	a.list()
	var starts, spawns []time.Duration
	for i := 0; b.Loop(); i++ {
		name := fmt.Sprint("job", i)
		began := time.Now()
		a.start(name, "true")
		starts = append(starts, time.Since(began))
		a.wait(name)

		began = time.Now()
		must(b, exec.Command("/bin/sh", "-c", "true").Run())
		spawns = append(spawns, time.Since(began))
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(medianMicroseconds(starts), "µs/start")
	b.ReportMetric(medianMicroseconds(spawns), "µs/spawn")
}

// BenchmarkEmptyList is what any call costs on its way to the daemon and back.
func BenchmarkEmptyList(b *testing.B) {
	a := newWorkspace(b).connect()
	a.list()
	for b.Loop() {
		a.list()
	}
}

func medianMicroseconds(times []time.Duration) float64 {
	slices.Sort(times)
	return float64(times[len(times)/2].Microseconds())
}
