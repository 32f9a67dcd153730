package caller

import "golang.org/x/sys/unix"

// Resources lists the limits that are passed on.
var Resources = []Resource{
	{"cpu", unix.RLIMIT_CPU},
	{"nofile", unix.RLIMIT_NOFILE},
	{"nproc", unix.RLIMIT_NPROC},
}

func umask() int { return swapUmask() }

func sandbox() string { return "" }

func nice() int {
	priority, _ := unix.Getpriority(unix.PRIO_PROCESS, 0) // it can't fail for this process
	return priority
}
