//go:build linux

package faults

import (
	"flag"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/testenv"
)

var soak = flag.Duration("soak", 0, "how long the soak lasts; without it there is none")

const (
	soakAgents = 10
	// soakRounds is how often the agents leave, tend is measured, and ten new ones come.
	soakRounds = 12
)

// A gauge is something that must not grow with the work done.
type gauge struct {
	name string
	read func() int64
	// slack is the growth that is allowed beyond a tenth.
	slack int64
}

// TestSoak has ten agents do the storm's jobs under one daemon, with no faults.
func TestSoak(t *testing.T) {
	if *soak == 0 {
		t.Skip("give it a time, as in -soak 30m")
	}
	s := newStorm(t, testenv.Binary(t))
	s.grace = api.Seconds(1)
	first := s.status()
	gauges := []gauge{
		{"the daemon's KiB", func() int64 { return memory(first.DaemonPID, "RssAnon") >> 10 }, 1 << 10},
		{"the keeper's KiB", func() int64 { return memory(first.KeeperPID, "RssAnon") >> 10 }, 1 << 10},
		{"the daemon's descriptors", func() int64 { return int64(descriptors(first.DaemonPID)) }, 2},
		{"the keeper's descriptors", func() int64 { return int64(descriptors(first.KeeperPID)) }, 2},
		{"the daemon's goroutines", func() int64 { return int64(s.status().Goroutines) }, 2},
		{"the state folder's KiB", func() int64 { _, bytes := weigh(s.home); return bytes >> 10 }, 2 << 10},
		{"the state folder's files", func() int64 { files, _ := weigh(s.home); return files }, 20},
	}
	readings := make([][]int64, len(gauges))
	for round := range soakRounds {
		s.during(t, fmt.Sprint("round", round, "."), soakAgents, func(busy func() bool) {
			for end := time.Now().Add(*soak / soakRounds); busy() && time.Now().Before(end); {
				time.Sleep(10 * time.Millisecond)
			}
		})
		if t.Failed() {
			return
		}
		testenv.Eventually(t, "no lease or watch is left", func() bool { return !watchesFiles(first.DaemonPID) && s.status().Leases == 0 })
		for i, g := range gauges {
			readings[i] = append(readings[i], lowest(g.read))
			t.Logf("%s: %v", g.name, readings[i])
		}
	}

	if last := s.status(); last.DaemonPID != first.DaemonPID || last.Live != first.Live {
		t.Errorf("tend began as %+v, and ended as %+v", first, last)
	}
	t.Logf("%d jobs, %d calls", s.jobs.Load(), s.calls.Load())
	for i, g := range gauges {
		// In the first third, the records, events and caches fill up to their limits.
		const third = soakRounds / 3
		if middle, end := median(readings[i][third:2*third]), median(readings[i][2*third:]); end > middle+middle/10+g.slack {
			t.Errorf("%s grew from %d to %d", g.name, middle, end)
		}
	}
}

// lowest reads a gauge a few times, since connections and clean-up take a moment to end.
func lowest(read func() int64) int64 {
	least := read()
	for range 5 {
		time.Sleep(10 * time.Millisecond)
		least = min(least, read())
	}
	return least
}

func median(values []int64) int64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

func weigh(folder string) (files, bytes int64) {
	_ = filepath.WalkDir(folder, func(path string, _ fs.DirEntry, _ error) error { // a file may go meanwhile
		files, bytes = files+1, bytes+max(size(path), 0)
		return nil
	})
	return files, bytes
}
