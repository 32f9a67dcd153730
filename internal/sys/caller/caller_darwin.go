package caller

import (
	"os/exec"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

// Resources lists the limits that are passed on.
var Resources = []Resource{
	{"cpu", unix.RLIMIT_CPU},
	{"nofile", unix.RLIMIT_NOFILE},
	{"nproc", unix.RLIMIT_NPROC},
}

// inheritedFileLimit returns the limit on open files that Go gives back to this program's
// children, or 0. Go raises its own and keeps the old one to itself, so a child is asked.
var inheritedFileLimit = sync.OnceValue(func() uint64 {
	said, _ := exec.Command("/bin/sh", "-c", "ulimit -Sn").Output()
	limit, _ := strconv.ParseUint(strings.TrimSpace(string(said)), 10, 64)
	return limit
})

func umask() int { return swapUmask() }

func sandbox() string { return "" }

func nice() int {
	priority, _ := unix.Getpriority(unix.PRIO_PROCESS, 0) // it can't fail for this process
	return priority
}
