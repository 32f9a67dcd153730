package adopt

import (
	"slices"
	"sync"

	"github.com/tend/tend/internal/sys/tree"
)

// lineage keeps marks for a system that has none, as macOS. A process has the mark that it
// had at the last scan, else its parent's, else that of the host whose session it names.
// So it loses one that is orphaned between two scans and has no such variable.
type lineage struct {
	Machine
	markOfSession func(tree.Details) tree.Mark

	mu    sync.Mutex
	marks map[identity]tree.Mark
}

func newLineage(m Machine, markOfSession func(tree.Details) tree.Mark) *lineage {
	return &lineage{Machine: m, markOfSession: markOfSession, marks: map[identity]tree.Mark{}}
}

func (l *lineage) remember(id identity, mark tree.Mark) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.marks[id] = mark
}

func (l *lineage) Remark(e tree.Entry, mark tree.Mark) bool {
	l.remember(identify(e), mark)
	return true
}

func (l *lineage) Scan(wanted func(tree.Mark) bool) []tree.Entry {
	l.mu.Lock()
	known := l.marks
	l.mu.Unlock()

	all := parentsFirst(l.Machine.Scan(func(tree.Mark) bool { return true }))
	byPID, marks := map[int]tree.Mark{}, map[identity]tree.Mark{}
	for i, e := range all {
		mark, seen := known[identify(e)]
		if !seen && (byPID[e.Parent] != 0 || e.Parent <= 1) {
			mark = l.inherit(byPID[e.Parent], e)
		}
		all[i].Mark, byPID[e.PID], marks[identify(e)] = mark, mark, mark
	}

	l.mu.Lock()
	l.marks = marks
	l.mu.Unlock()
	return slices.DeleteFunc(all, func(e tree.Entry) bool { return !wanted(e.Mark) })
}

// inherit returns the mark of a process that is new to us.
func (l *lineage) inherit(parents tree.Mark, e tree.Entry) tree.Mark {
	switch d := l.DetailsOf(e.PID); {
	case d.Getenv(tree.RunVariable) != "" || isTendServer(d.Args):
		return 0 // it has the session's variables, but is in a keeper's care
	case parents != 0:
		return parents
	default:
		return l.markOfSession(d)
	}
}
