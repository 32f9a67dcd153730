package capacity

import (
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	cgroupRoot = "sys/fs/cgroup"
	// tick is the unit of /proc/stat on every architecture that Go supports.
	tick = 10 * time.Millisecond
)

// files reads the kernel's text files. One that is missing reads as empty.
type files struct{ fs.FS }

func (f files) text(name ...string) string {
	text, _ := fs.ReadFile(f.FS, path.Join(name...))
	return string(text)
}

// number returns 0 for "max", and for a file that is missing.
func (f files) number(name ...string) int64 { return nth(strings.Fields(f.text(name...)), 0) }

func nth(words []string, i int) int64 {
	if i >= len(words) {
		return 0
	}
	n, _ := strconv.ParseInt(words[i], 10, 64)
	return n
}

// row returns the words after key, in the line that begins with it.
func row(text, key string) []string {
	for line := range strings.Lines(text) {
		if rest, found := strings.CutPrefix(line, key+" "); found {
			return strings.Fields(rest)
		}
	}
	return nil
}

func value(text, key string) int64 { return nth(row(text, key), 0) }

// readLinux reads the machine under root, of which this process may use the given cores.
func readLinux(root fs.FS, cores int) Reading {
	f := files{root}
	memory, stat := f.text("proc/meminfo"), f.text("proc/stat")
	r := Reading{
		Memory: value(memory, "MemTotal:") << 10, Available: value(memory, "MemAvailable:") << 10,
		FreeSwap: value(memory, "SwapFree:") << 10, Cores: float64(cores),
	}
	if row(memory, "MemAvailable:") == nil {
		r.Available = (value(memory, "MemFree:") + value(memory, "Cached:")) << 10
	}
	// ZFS gives its cache back when asked, but the kernel doesn't count that as available.
	cache := f.text("proc/spl/kstat/zfs/arcstats")
	r.Available = min(r.Memory, r.Available+max(0, nth(row(cache, "size"), 1)-nth(row(cache, "c_min"), 1)))

	all := float64(max(cores, strings.Count(stat, "\ncpu")))
	times := row(stat, "cpu")
	for _, column := range []int{0, 1, 2, 5, 6} { // user, nice, system and the two kinds of interrupt
		r.Busy += time.Duration(float64(nth(times, column))*r.Cores/all) * tick
	}
	r.Load = float64(max(0, value(stat, "procs_running")-1)) / all // less the thread that asks

	for line := range strings.Lines(f.text("proc/self/cgroup")) {
		if parts := strings.SplitN(strings.TrimSpace(line), ":", 3); len(parts) == 3 {
			f.applyHierarchy(&r, parts[1], parts[2])
		}
	}
	return r
}

// applyHierarchy applies the limits of a group and of those above it. In a container
// the group's own path may not exist, since the group is mounted as the root.
func (f files) applyHierarchy(r *Reading, controllers, group string) {
	names := strings.Split(controllers, ",")
	for group = path.Clean("/" + group); ; group = path.Dir(group) {
		switch {
		case controllers == "":
			f.applyV2(r, path.Join(cgroupRoot, group))
		case slices.Contains(names, "memory"):
			f.applyV1Memory(r, path.Join(cgroupRoot, "memory", group))
		case slices.Contains(names, "cpu"):
			dir := path.Join(cgroupRoot, "cpu", group)
			if quota := f.number(dir, "cpu.cfs_quota_us"); quota > 0 {
				r.limitCores(quota, f.number(dir, "cpu.cfs_period_us"), time.Duration(f.number(cgroupRoot, "cpuacct", group, "cpuacct.usage")))
			}
		}
		if group == "/" {
			return
		}
	}
}

func (f files) applyV2(r *Reading, dir string) {
	if limit := f.number(dir, "memory.max"); limit > 0 {
		stat := f.text(dir, "memory.stat")
		r.limitMemory(limit, f.number(dir, "memory.current")-value(stat, "active_file")-value(stat, "inactive_file")-value(stat, "slab_reclaimable"))
		if f.text(dir, "memory.swap.max") != "max\n" {
			r.FreeSwap = max(0, min(r.FreeSwap, f.number(dir, "memory.swap.max")-f.number(dir, "memory.swap.current")))
		}
	}
	if quota := strings.Fields(f.text(dir, "cpu.max")); nth(quota, 0) > 0 {
		r.limitCores(nth(quota, 0), nth(quota, 1), time.Duration(value(f.text(dir, "cpu.stat"), "usage_usec"))*time.Microsecond)
	}
}

func (f files) applyV1Memory(r *Reading, dir string) {
	const unlimited = 1 << 62
	limit := f.number(dir, "memory.limit_in_bytes")
	if limit <= 0 || limit >= unlimited {
		return
	}
	stat, used := f.text(dir, "memory.stat"), f.number(dir, "memory.usage_in_bytes")
	r.limitMemory(limit, used-value(stat, "total_active_file")-value(stat, "total_inactive_file"))
	if withSwap := f.number(dir, "memory.memsw.limit_in_bytes"); withSwap > 0 {
		swapped := f.number(dir, "memory.memsw.usage_in_bytes") - used
		r.FreeSwap = max(0, min(r.FreeSwap, withSwap-limit-swapped))
	}
}

func (r *Reading) limitMemory(limit, used int64) {
	r.Memory, r.Available = min(r.Memory, limit), max(0, min(r.Available, limit-used))
}

// limitCores drops the load: a thread that waits for its quota is not counted in it.
func (r *Reading) limitCores(quota, period int64, busy time.Duration) {
	if cores := float64(quota) / float64(period); cores < r.Cores {
		r.Cores, r.Busy, r.Load = cores, busy, 0
	}
}
