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

// mainSteps returns, in order, the steps by which sig reaches a tree's main processes.
func (t *Tracker) mainSteps(tr *Tree, sig Signal) []mainStep {
	t.mu.Lock()
	defer t.mu.Unlock()
	source, _ := t.source(t.tablesRead.Load())
	members := slices.DeleteFunc(t.scan(source, sparing{}, tr)[tr], func(m member) bool { return m.dead })
	first := slices.IndexFunc(members, func(m member) bool { return m.pid == tr.PID })
	if tr.reaped || first < 0 {
		return nil
	}
	mains := mainProcesses(members[first].entry, members, sig.number())
	// bash catches the signal for a trap on EXIT too, and then dies of it. A trap for
	// the signal itself would have waited for the program in the foreground.
	var orphaned []entry
	for _, e := range mains {
		if foreground, _ := jobsOf(e, members); foreground != nil {
			orphaned = append(orphaned, mainProcesses(*foreground, members, sig.number())...)
		}
	}
	return []mainStep{signalling(mains, sig), signalling(orphaned, sig)}
}

func signalling(processes []entry, sig Signal) mainStep {
	return mainStep{
		signal: func() {
			for _, e := range processes {
				signalProcess(e, []unix.Signal{sig.number(), unix.SIGCONT})
			}
		},
		done: func() bool {
			return !slices.ContainsFunc(processes, func(e entry) bool {
				now, ok := lookup(e.pid)
				return ok && now.start == e.start && !now.dead
			})
		},
	}
}

// mainProcesses returns e, unless that is a shell which would die of sig and pass
// nothing on. It then returns the program that the shell waits for: the first of a
// pipeline, or with only jobs in the background, each of those.
func mainProcesses(e entry, members []member, sig unix.Signal) (mains []entry) {
	// Shells catch INT without being asked to, so that alone shows no trap.
	trapped := e.caught.has(sig) && (sig != unix.SIGINT || e.caught.has(unix.SIGTERM))
	foreground, background := jobsOf(e, members)
	switch {
	case trapped || foreground == nil && len(background) == 0:
		return []entry{e}
	case foreground != nil:
		return mainProcesses(*foreground, members, sig)
	}
	for _, job := range background {
		mains = append(mains, mainProcesses(job, members, sig)...)
	}
	return mains
}

// jobsOf returns a shell's oldest child in the foreground, else its children in the background. Other programs have neither.
func jobsOf(e entry, members []member) (foreground *entry, background []entry) {
	children := slices.DeleteFunc(slices.Clone(members), func(m member) bool { return m.parent != e.pid })
	if len(children) == 0 || !isShell(arguments(e.pid)) {
		return nil, nil
	}
	slices.SortStableFunc(children, func(a, b member) int { return cmp.Compare(a.start, b.start) })
	for _, child := range children {
		// A shell starts a job in the background with these two ignored.
		if !child.ignored.has(unix.SIGINT) && !child.ignored.has(unix.SIGQUIT) {
			return &child.entry, nil
		}
		background = append(background, child.entry)
	}
	return nil, background
}

// isShell goes by the arguments, since the shell of a script bears the script's name.
func isShell(args []string) bool {
	return len(args) > 0 && slices.Contains([]string{"sh", "ash", "bash", "dash", "ksh", "zsh"}, filepath.Base(args[0]))
}
