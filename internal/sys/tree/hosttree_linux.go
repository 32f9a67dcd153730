package tree

import (
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// HasMarks says whether the system keeps marks.
const HasMarks = true

func age(start int64) time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_BOOTTIME, &now) // every kernel that Go supports has it
	return time.Duration(now.Nano()) - time.Duration(start)*clockTick
}

// ownMark reads the mark of a process that we may also mark and signal.
func ownMark(pid int) (mark Mark, ours bool) {
	var limit unix.Rlimit
	if err := unix.Prlimit(pid, unix.RLIMIT_LOCKS, nil, &limit); err != nil {
		return 0, false
	}
	if mark = Mark(limit.Cur); mark < exemptMark { // "unlimited" turns negative
		mark = 0
	}
	return mark, true
}

// Remark gives a process, and so the children that it has from now on, another mark or with 0 none.
// It reports false if the process has ended or no longer has the mark that e shows.
func Remark(e Entry, mark Mark) bool {
	if now, ok := Lookup(e.PID); !ok || now.Start != e.Start || now.Mark != e.Mark {
		return false
	}
	limit := unix.Rlimit{Cur: uint64(mark), Max: unix.RLIM_INFINITY}
	if mark == 0 {
		limit.Cur = unix.RLIM_INFINITY
	}
	return unix.Prlimit(e.PID, unix.RLIMIT_LOCKS, &limit, nil) == nil
}

// DetailsOf returns as much as the system shows.
func DetailsOf(pid int) Details {
	environ, _ := readProc(procPath(pid, "environ"), nil)
	d := Details{Args: arguments(pid), Env: strings.FieldsFunc(string(environ), func(r rune) bool { return r == 0 })}
	d.Dir, _ = os.Readlink(procPath(pid, "cwd"))
	d.Stdin = stdinOf(pid)
	return d
}

func stdinOf(pid int) string {
	stdin, _ := os.Readlink(procPath(pid, "fd/0"))
	return stdin
}

// AwaitExit has ended called when a process ends. Nothing is polled meanwhile.
func AwaitExit(e Entry, ended func()) { (&watcher{func(int) { ended() }}).watch(e.identity()) }

// SandboxListeners returns the listening sockets of the network namespaces, other than ours, that pids are in.
func SandboxListeners(pids []int) []Listener {
	ours, _ := os.Readlink("/proc/self/ns/net")
	seen := map[string]bool{ours: true}
	var all []Listener
	for _, pid := range pids {
		if namespace, err := os.Readlink(procPath(pid, "ns/net")); err == nil && !seen[namespace] {
			seen[namespace] = true
			v4, _ := readProc(procPath(pid, "net/tcp"), nil)
			v6, _ := readProc(procPath(pid, "net/tcp6"), nil)
			all = append(all, parseTCPTable(string(v4)+string(v6))...)
		}
	}
	return all
}
