package capacity

import (
	"testing"
	"testing/fstest"
	"time"
)

func TestTheLowestLimitCounts(t *testing.T) {
	const gib = 1 << 30
	host := Reading{Memory: 16 * gib, Available: 10 * gib, FreeSwap: 2 * gib, Cores: 4, Busy: 10 * time.Second, Load: 1.5}
	for name, c := range map[string]struct {
		files map[string]string
		want  Reading
	}{
		"no cgroups": {nil, host},
		"a ZFS cache": {map[string]string{"proc/spl/kstat/zfs/arcstats": "c_min     4    1073741824\nsize      4    4294967296\n"},
			Reading{Memory: 16 * gib, Available: 13 * gib, FreeSwap: 2 * gib, Cores: 4, Busy: 10 * time.Second, Load: 1.5}},
		"v2 with no limit": {map[string]string{
			"proc/self/cgroup": "0::/user.slice\n", "sys/fs/cgroup/user.slice/memory.max": "max\n", "sys/fs/cgroup/user.slice/cpu.max": "max 100000\n",
		}, host},
		"v2 with limits on a parent": {map[string]string{
			"proc/self/cgroup":                  "0::/pod/app\n",
			"sys/fs/cgroup/pod/app/memory.max":  "max\n",
			"sys/fs/cgroup/pod/memory.max":      "4294967296\n",
			"sys/fs/cgroup/pod/memory.current":  "3221225472\n",
			"sys/fs/cgroup/pod/memory.stat":     "anon 1073741824\ninactive_file 1073741824\nactive_file 536870912\nslab_reclaimable 536870912\n",
			"sys/fs/cgroup/pod/memory.swap.max": "0\n",
			"sys/fs/cgroup/pod/cpu.max":         "150000 100000\n",
			"sys/fs/cgroup/pod/cpu.stat":        "usage_usec 3000000\n",
		}, Reading{Memory: 4 * gib, Available: 3 * gib, Cores: 1.5, Busy: 3 * time.Second}},
		"v1 with the container's group mounted as the root": {map[string]string{
			"proc/self/cgroup":                           "4:memory:/docker/abc\n2:cpu,cpuacct:/docker/abc\n",
			"sys/fs/cgroup/memory/memory.limit_in_bytes": "2147483648\n",
			"sys/fs/cgroup/memory/memory.usage_in_bytes": "2147483648\n",
			"sys/fs/cgroup/memory/memory.stat":           "inactive_file 5\ntotal_inactive_file 1073741824\n",
			"sys/fs/cgroup/cpu/cpu.cfs_quota_us":         "200000\n",
			"sys/fs/cgroup/cpu/cpu.cfs_period_us":        "100000\n",
			"sys/fs/cgroup/cpuacct/cpuacct.usage":        "7000000000\n",
		}, Reading{Memory: 2 * gib, Available: gib, FreeSwap: 2 * gib, Cores: 2, Busy: 7 * time.Second}},
		"v1 with no limit": {map[string]string{
			"proc/self/cgroup":                           "4:memory:/\n1:cpu:/\n",
			"sys/fs/cgroup/memory/memory.limit_in_bytes": "9223372036854771712\n",
			"sys/fs/cgroup/cpu/cpu.cfs_quota_us":         "-1\n",
		}, host},
	} {
		root := fstest.MapFS{
			"proc/meminfo": {Data: []byte("MemTotal:       16777216 kB\nMemFree:  5 kB\nMemAvailable:   10485760 kB\nSwapFree:        2097152 kB\n")},
			"proc/stat":    {Data: []byte("cpu  500 200 250 9000 70 20 30 0 0 0\ncpu0 1\ncpu1 1\ncpu2 1\ncpu3 1\nprocs_running 7\n")},
		}
		for path, text := range c.files {
			root[path] = &fstest.MapFile{Data: []byte(text)}
		}
		if got := readLinux(root, 4); got != c.want {
			t.Errorf("%s:\n got %+v\nwant %+v", name, got, c.want)
		}
	}
}

func TestThisMachineHasFigures(t *testing.T) {
	if r := Read(); r.Available <= 0 || r.Available > r.Memory || r.Cores <= 0 || r.Busy <= 0 {
		t.Errorf("got %+v", r)
	}
}
