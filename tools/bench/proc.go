//go:build linux

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"time"
)

// procField returns the value after "key:" in a file of /proc.
func procField(path, key string) string {
	for line := range strings.Lines(string(must(os.ReadFile(path)))) {
		if name, value, _ := strings.Cut(line, ":"); strings.TrimSpace(name) == key {
			return strings.TrimSpace(value)
		}
	}
	return ""
}

func procNumber(path, key string) int {
	return must(strconv.Atoi(strings.TrimSuffix(procField(path, key), " kB")))
}

// memory returns the proportional set size of processes in MiB: a page that
// several processes share is divided among them.
func memory(pids ...int) float64 { return rollup("Pss", pids) }

func rollup(key string, pids []int) (mib float64) {
	for _, pid := range pids {
		mib += float64(procNumber(fmt.Sprintf("/proc/%d/smaps_rollup", pid), key)) / 1024
	}
	return mib
}

func threads(pids ...int) (folders []string) {
	for _, pid := range pids {
		folders = append(folders, must(filepath.Glob(fmt.Sprintf("/proc/%d/task/*", pid)))...)
	}
	return folders
}

func descriptors(pid int) int { return len(must(os.ReadDir(fmt.Sprintf("/proc/%d/fd", pid)))) }

// activity holds, for each thread, the scheduler's account of it so far.
type activity map[string]usage

type usage struct {
	cpu     time.Duration
	wakeups int
}

func activityOf(pids ...int) activity {
	a := activity{}
	for _, thread := range threads(pids...) {
		var u usage
		var queued int64
		if text, err := os.ReadFile(filepath.Join(thread, "schedstat")); err == nil { // else it has just ended
			must(fmt.Sscan(string(text), &u.cpu, &queued, &u.wakeups))
			a[thread] = u
		}
	}
	return a
}

func (a activity) since(before activity) (total usage) {
	for thread, u := range a {
		total.cpu += u.cpu - before[thread].cpu
		total.wakeups += u.wakeups - before[thread].wakeups
	}
	return total
}

// commandLines returns the arguments of every live process, joined by spaces, by pid.
func commandLines() map[int]string {
	lines := map[int]string{}
	for _, entry := range must(os.ReadDir("/proc")) {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			if text, _ := os.ReadFile("/proc/" + entry.Name() + "/cmdline"); len(text) > 0 { // a zombie has none
				lines[pid] = strings.TrimSpace(strings.ReplaceAll(string(text), "\x00", " "))
			}
		}
	}
	return lines
}

// running returns the processes whose command line begins with prefix.
func running(prefix string) (pids []int) {
	for pid, line := range commandLines() {
		if strings.HasPrefix(line, prefix) {
			pids = append(pids, pid)
		}
	}
	return pids
}

func describeMachine() string {
	release := strings.TrimSpace(string(must(os.ReadFile("/proc/sys/kernel/osrelease"))))
	release, _, _ = strings.Cut(release, "-")
	return fmt.Sprintf("%d cores (%s), %d GiB, Linux %s, %s", runtime.NumCPU(), procField("/proc/cpuinfo", "model name"),
		(procNumber("/proc/meminfo", "MemTotal")+1<<19)>>20, release, runtime.Version())
}
