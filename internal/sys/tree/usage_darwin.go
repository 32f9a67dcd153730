package tree

import (
	"sync"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// tick is the unit of CPU times in nanoseconds, which isn't 1 on Apple's processors.
var tick = sync.OnceValue(func() float64 {
	if hertz, err := unix.SysctlUint64("hw.tbfrequency"); err == nil && hertz > 0 {
		return 1e9 / float64(hertz)
	}
	return 1
})

func readRusageInfo(pid int) rusageInfo {
	// This call returns no size, and leaves the zeros if it fails.
	var info [rusageInfoSize]byte
	_, _, _ = syscall.Syscall6(syscall.SYS_PROC_INFO, callPIDRusage, uintptr(pid), flavorRusageV2, 0, uintptr(unsafe.Pointer(&info)), 0)
	return parseRusageInfo(info, tick())
}

// measure returns a process's CPU time, with its reaped children's, and its footprint.
func measure(e entry) (cpu time.Duration, memory int64) {
	info := readRusageInfo(e.pid)
	if e.dead {
		info.footprint = 0 // a zombie keeps its last figure
	}
	return info.cpu + info.childrenCPU, info.footprint
}

// peakMemory is in bytes here, where Linux has kilobytes.
func peakMemory(used *unix.Rusage, _ bool) int64 { return used.Maxrss }

// nextZombie leaves the choice to wait4: every child is a first process, and so known.
func (*Tracker) nextZombie() (pid int, owner *Tree) { return -1, nil }
