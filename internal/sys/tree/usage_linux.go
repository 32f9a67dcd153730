package tree

import (
	"strconv"
	"strings"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// measure returns a process's CPU time, with its reaped children's, and its resident memory.
func measure(e entry) (cpu time.Duration, memory int64) { return e.cpu, e.memory }

// peakMemory returns the peak of a reaped process or of a child that it reaped, or 0.
// A first process shared our memory until its exec, so the kernel starts its peak at ours.
func peakMemory(used *unix.Rusage, first bool) int64 {
	const slack = 1 << 20            // the kernel's counts of pages are approximate
	peak := int64(used.Maxrss) << 10 //nolint:unconvert // narrower on 32-bit systems
	if first && peak <= ownPeakMemory()+slack {
		return 0
	}
	return peak
}

func ownPeakMemory() int64 {
	var buf [2048]byte
	text, _ := readProc("/proc/self/status", buf[:])
	_, rest, _ := strings.Cut(string(text), "VmHWM:")
	size, _, _ := strings.Cut(rest, "kB")
	kilobytes, _ := strconv.ParseInt(strings.TrimSpace(size), 10, 64)
	return kilobytes << 10
}

// nextZombie returns a child to reap, or 0, and the tree that it was in. An orphan
// that no scan has met is asked now, while the kernel still has its signs.
func (t *Tracker) nextZombie() (pid int, owner *Tree) {
	var info unix.Siginfo
	if unix.Waitid(unix.P_ALL, 0, &info, unix.WEXITED|unix.WNOHANG|unix.WNOWAIT, nil) != nil {
		return 0, nil
	}
	pid = int((*childInfo)(unsafe.Pointer(&info)).pid)
	if owner = t.known[pid].tree; owner != nil || pid == 0 {
		return pid, owner
	}
	if owner = t.byMark[readMark(pid)]; owner == nil {
		session, _ := unix.Getsid(pid)
		owner = t.bySession[session]
	}
	return pid, owner
}

// childInfo is the start of a siginfo_t that tells of a child.
type childInfo struct {
	_   [3]int32
	_   [0]uintptr
	pid int32
}
