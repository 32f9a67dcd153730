package tree

import (
	"errors"

	"golang.org/x/sys/unix"
)

func checkTable() error { return nil }

// Orphans always go to launchd, so every scan reads the whole table.
func adoptOrphans() bool             { return false }
func (*Tracker) descendants() source { return nil }

func forkAside(fork func() (int, error)) (int, error) { return fork() }

func signalProcess(e entry, signals []unix.Signal) { checkAndKill(e, signals) }

// exitWatcher reports the end of processes that aren't our children.
type exitWatcher struct {
	queue int
	ended func(pid int)
}

func newExitWatcher(ended func(pid int)) (*exitWatcher, error) {
	queue, err := unix.Kqueue() // a child never inherits one
	if err != nil {
		return nil, err
	}
	go func() {
		for events := make([]unix.Kevent_t, 16); ; {
			n, err := unix.Kevent(queue, nil, events, nil)
			if err != nil && !errors.Is(err, unix.EINTR) {
				return
			}
			for _, event := range events[:max(n, 0)] {
				ended(int(event.Ident))
			}
		}
	}()
	return &exitWatcher{queue, ended}, nil
}

func (w *exitWatcher) watch(e entry) {
	change := unix.Kevent_t{Ident: uint64(e.pid), Filter: unix.EVFILT_PROC, Flags: unix.EV_ADD | unix.EV_ONESHOT, Fflags: unix.NOTE_EXIT}
	if _, err := unix.Kevent(w.queue, []unix.Kevent_t{change}, nil, nil); errors.Is(err, unix.ESRCH) {
		go w.ended(e.pid)
	}
}
