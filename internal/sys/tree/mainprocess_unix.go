//go:build unix

package tree

import (
	"cmp"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"
)

// signalSet has a bit for each of the signals up to 31.
type signalSet uint32

func (s signalSet) has(sig unix.Signal) bool { return sig > 0 && s>>(sig-1)&1 != 0 }

// signalMain sends sig to a tree's main processes, and returns a function that
// reports whether one of them is still alive. It returns nil if there is none.
func (t *Tracker) signalMain(tr *Tree, sig Signal) (alive func() bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	source, _ := t.source(t.tablesRead.Load())
	members := slices.DeleteFunc(t.scan(source, sparing{}, tr)[tr], func(m member) bool { return m.dead })
	first := slices.IndexFunc(members, func(m member) bool { return m.pid == tr.PID })
	if tr.reaped || first < 0 {
		return nil
	}
	mains := mainProcesses(members[first].entry, members, sig.number())
	tr.sent(sig)
	for _, e := range mains {
		signalProcess(e, []unix.Signal{sig.number(), unix.SIGCONT})
	}
	return func() bool {
		return slices.ContainsFunc(mains, func(e entry) bool {
			now, ok := lookup(e.pid)
			return ok && now.start == e.start && !now.dead
		})
	}
}

// mainProcesses returns e, unless that is a shell which would die of sig and pass
// nothing on. It then returns the program that the shell waits for: the first of a
// pipeline, or with only jobs in the background, each of those.
func mainProcesses(e entry, members []member, sig unix.Signal) []entry {
	// Shells catch INT without being asked to, so that alone shows no trap.
	trapped := e.caught.has(sig) && (sig != unix.SIGINT || e.caught.has(unix.SIGTERM))
	children := slices.DeleteFunc(slices.Clone(members), func(m member) bool { return m.parent != e.pid })
	if trapped || len(children) == 0 || !isShell(arguments(e.pid)) {
		return []entry{e}
	}
	slices.SortStableFunc(children, func(a, b member) int { return cmp.Compare(a.start, b.start) })
	var mains []entry
	for _, child := range children {
		found := mainProcesses(child.entry, members, sig)
		// A shell starts a job in the background with these two ignored.
		if !child.ignored.has(unix.SIGINT) && !child.ignored.has(unix.SIGQUIT) {
			return found
		}
		mains = append(mains, found...)
	}
	return mains
}

// isShell goes by the arguments, since the shell of a script bears the script's name.
func isShell(args []string) bool {
	return len(args) > 0 && slices.Contains([]string{"sh", "ash", "bash", "dash", "ksh", "zsh"}, filepath.Base(args[0]))
}
