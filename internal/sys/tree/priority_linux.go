package tree

import (
	"errors"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// From linux/ioprio.h.
const (
	ioThread = 1
	// ioLow is the last level of the best-effort class. The idle class, which is above it in number, can starve.
	ioLow = 2<<13 | 7
)

// lower lowers a process, and reports whether that changed a nice value. Each thread has its own here.
func lower(e entry) (changed bool) {
	for _, thread := range threadsOf(e) {
		// The system call returns 20 less the nice value.
		if priority, err := unix.Getpriority(unix.PRIO_PROCESS, thread); err == nil && 20-priority < lowNice {
			changed = unix.Setpriority(unix.PRIO_PROCESS, thread, lowNice) == nil || changed
		}
		if level, _, errno := unix.Syscall(unix.SYS_IOPRIO_GET, ioThread, uintptr(thread), 0); errno == 0 && level < ioLow {
			_, _, _ = unix.Syscall(unix.SYS_IOPRIO_SET, ioThread, uintptr(thread), ioLow)
		}
	}
	if e.pid == e.session {
		go lowerSession(e)
	}
	return changed
}

// lowerSession is for kernels that share the processors out by session first (autogroups).
// A nice value there counts only within its session, and every run has its own.
func lowerSession(leader entry) {
	const tries = 100
	path := procPath(leader.pid, "autogroup")
	for range tries {
		text, _ := readProc(path, nil)
		_, value, _ := strings.Cut(strings.TrimSpace(string(text)), " nice ")
		if nice, err := strconv.Atoi(value); err != nil || nice >= lowNice {
			return
		}
		if now, ok := lookup(leader.pid); !ok || now.start != leader.start || !errors.Is(writeProc(path, lowNice), unix.EAGAIN) {
			return
		}
		time.Sleep(100 * time.Millisecond) // the kernel takes ten changes a second from all users together
	}
}
