//go:build unix

package tree

import "golang.org/x/sys/unix"

func (e entry) export(mark Mark) Entry {
	return Entry{PID: e.pid, Parent: e.parent, Session: e.session, Start: e.start, Age: age(e.start), Name: e.name, Mark: mark}
}

func (e Entry) identity() entry { return entry{pid: e.PID, start: e.Start} }

// Lookup returns a live process.
func Lookup(pid int) (Entry, bool) {
	e, ok := lookup(pid)
	return e.export(readMark(pid)), ok && !e.dead
}

// Scan returns the user's live processes whose mark is wanted. Only those cost more than one system call.
func Scan(wanted func(Mark) bool) []Entry {
	var found []Entry
	for _, pid := range allPIDs() {
		if mark, ours := ownMark(pid); ours && wanted(mark) {
			// Read again: the pid may have changed hands between the first look and the second.
			if e, ok := Lookup(pid); ok && e.Mark == mark {
				found = append(found, e)
			}
		}
	}
	return found
}

// Send signals a process, unless it has ended. A stopped process is continued, so that it can act on the signal.
func Send(e Entry, sig Signal) {
	if e.PID > 1 {
		signalProcess(e.identity(), []unix.Signal{sig.number(), unix.SIGCONT})
	}
}
