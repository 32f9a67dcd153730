package tree

import "golang.org/x/sys/unix"

// lower lowers a process, and reports whether that changed anything. The disks are left
// out: their only setting for another process would also bar it from the fast cores.
func lower(e entry) (changed bool) {
	nice, err := unix.Getpriority(unix.PRIO_PROCESS, e.pid)
	return err == nil && nice < lowNice && unix.Setpriority(unix.PRIO_PROCESS, e.pid, lowNice) == nil
}
