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

// reportsForks says that a watcher tells of forks, though not of the child's pid.
const reportsForks = true

// watcher reports the ends of processes, and their forks if that is wanted.
type watcher struct {
	queue int
	ended func(pid int)
}

func newWatcher(ended, forked func(pid int)) (*watcher, error) {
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
				if event.Fflags&unix.NOTE_FORK != 0 && forked != nil {
					forked(int(event.Ident))
				}
				if event.Fflags&unix.NOTE_EXIT != 0 {
					ended(int(event.Ident))
				}
			}
		}
	}()
	return &watcher{queue, ended}, nil
}

func (w *watcher) watch(e entry) {
	change := unix.Kevent_t{Ident: uint64(e.pid), Filter: unix.EVFILT_PROC, Flags: unix.EV_ADD | unix.EV_CLEAR, Fflags: unix.NOTE_EXIT | unix.NOTE_FORK}
	if _, err := unix.Kevent(w.queue, []unix.Kevent_t{change}, nil, nil); errors.Is(err, unix.ESRCH) {
		go w.ended(e.pid)
	}
}
