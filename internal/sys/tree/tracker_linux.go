package tree

import (
	"errors"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// checkTable refuses a /proc whose pids aren't the ones that our signals would reach.
func checkTable() error {
	if self, _ := os.Readlink("/proc/self"); self != strconv.Itoa(os.Getpid()) {
		return errors.New("/proc is missing, or shows another PID namespace; mount one for this namespace, as `unshare --mount-proc` does")
	}
	return nil
}

// adoptOrphans makes this process a subreaper, if the kernel can list its children.
func adoptOrphans() bool {
	_, err := readProc(childrenPath(os.Getpid(), os.Getpid()), nil)
	return err == nil && unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == nil
}

// forkAside calls fork on any thread but the first. The kernel lists children by
// thread and gives orphans to the first, whose list so stays short however many runs there are.
func forkAside(fork func() (int, error)) (pid int, err error) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if unix.Gettid() != os.Getpid() {
		return fork()
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		pid, err = fork()
	}()
	<-done
	return pid, err
}

func childrenPath(pid, thread int) string {
	return procPath(pid, "task/"+strconv.Itoa(thread)+"/children")
}

func threadChildren(pid, thread int) []int {
	var buf [256]byte
	text, _ := readProc(childrenPath(pid, thread), buf[:])
	return numbers(strings.Fields(string(text)))
}

// descendants reads our own descendants from /proc, as they are asked for.
type descendants struct{ *Tracker }

func (t *Tracker) descendants() source { return descendants{t} }

func (d descendants) tops(wanted []*Tree) []int {
	var tops []int
	for _, tr := range wanted {
		if !tr.reaped && tr != d.strays {
			tops = append(tops, tr.PID)
		}
	}
	return append(tops, slices.DeleteFunc(threadChildren(d.self, d.self), d.leads)...)
}

func (descendants) lookup(pid int) (entry, bool) { return lookup(pid) }

func (descendants) children(parent entry) []int { return childrenOf(parent) }

func childrenOf(parent entry) []int {
	if parent.dead {
		return nil
	}
	var all []int
	for _, thread := range threadsOf(parent) {
		all = append(all, threadChildren(parent.pid, thread)...)
	}
	return all
}

func threadsOf(e entry) []int {
	if e.threads == 1 {
		return []int{e.pid}
	}
	return numberedEntries(procPath(e.pid, "task"))
}

// openProcess returns a pidfd for the very process that e describes.
func openProcess(e entry) (int, error) {
	fd, err := unix.PidfdOpen(e.pid, 0)
	if err != nil {
		return -1, err
	}
	if now, ok := lookup(e.pid); !ok || now.start != e.start {
		_ = unix.Close(fd)
		return -1, unix.ESRCH
	}
	return fd, nil
}

func signalProcess(e entry, signals []unix.Signal) {
	fd, err := openProcess(e)
	if err != nil {
		checkAndKill(e, signals) // an old kernel, or no descriptor to spare
		return
	}
	defer unix.Close(fd)
	for _, sig := range signals {
		_ = unix.PidfdSendSignal(fd, sig, nil, 0)
	}
}

// reportsForks is false: only a privileged process is told of them here, and a subreaper has no need.
const reportsForks = false

// watcher reports the end of processes that aren't our children.
type watcher struct{ ended func(pid int) }

func newWatcher(ended, _ func(pid int)) (*watcher, error) { return &watcher{ended}, nil }

func (w *watcher) watch(e entry) {
	gone := func(uintptr) bool {
		now, ok := lookup(e.pid)
		return !ok || now.start != e.start || now.dead
	}
	go func() {
		defer w.ended(e.pid)
		if awaitPidfd(e, gone) != nil {
			for !gone(0) {
				time.Sleep(time.Second)
			}
		}
	}()
}

func awaitPidfd(e entry, gone func(uintptr) bool) error {
	fd, err := openProcess(e)
	if err != nil {
		return err
	}
	err = unix.SetNonblock(fd, true)
	file := os.NewFile(uintptr(fd), "pidfd")
	defer file.Close()
	raw, failed := file.SyscallConn()
	if err = errors.Join(err, failed); err != nil {
		return err
	}
	return raw.Read(gone)
}
