package tree

import (
	"errors"
	"time"

	"golang.org/x/sys/unix"
)

// HasMarks says whether the system keeps marks.
const HasMarks = false

func age(start int64) time.Duration { return time.Since(time.Unix(0, start)) }

func ownMark(pid int) (mark Mark, ours bool) { return 0, unix.Kill(pid, 0) == nil }

func stdinOf(int) string { return "" }

// AwaitExit has ended called when a process ends. Nothing is polled meanwhile, unless descriptors have run out.
func AwaitExit(e Entry, ended func()) {
	alive := func() bool {
		now, ok := Lookup(e.PID)
		return ok && now.Start == e.Start
	}
	go func() {
		defer ended()
		if queue, err := unix.Kqueue(); err == nil {
			defer unix.Close(queue)
			events := []unix.Kevent_t{{Ident: uint64(e.PID), Filter: unix.EVFILT_PROC, Flags: unix.EV_ADD, Fflags: unix.NOTE_EXIT}}
			_, err = unix.Kevent(queue, events, nil, nil)
			for (err == nil || errors.Is(err, unix.EINTR)) && alive() {
				if _, err = unix.Kevent(queue, nil, events, nil); err == nil {
					break
				}
			}
		}
		for alive() {
			time.Sleep(time.Second)
		}
	}()
}

// Remark fails: macOS has no marks.
func Remark(Entry, Mark) bool { return false }

// DetailsOf returns as much as the system shows. Its own programs hide their environment.
func DetailsOf(pid int) Details {
	var d Details
	d.Args, d.Env = readProcArgs(pid)
	d.Dir = d.Getenv("PWD")
	return d
}

// SandboxListeners returns nothing: a sandbox here shares the machine's network.
func SandboxListeners([]int) []Listener { return nil }
