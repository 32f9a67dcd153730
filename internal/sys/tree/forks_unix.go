//go:build unix

package tree

import "slices"

// memberForked remembers a member's new children while they still have their parent. macOS hides
// the environment of its own programs, so one that then left its session would have no sign.
func (t *Tracker) memberForked(pid int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	seen := t.known[pid]
	if e, ok := lookup(pid); ok && seen.tree != nil && seen.start == e.start {
		t.noteChildren(seen.tree, e)
	}
}

func (t *Tracker) noteChildren(tr *Tree, parent entry) {
	if isDetachedKeeper(parent) {
		return
	}
	for _, pid := range childrenOf(parent) {
		if seen := t.known[pid]; seen.tree == tr && seen.watched {
			continue
		}
		if child, ok := lookup(pid); ok && child.parent == parent.pid && !child.dead {
			tr.members = append(tr.members, pid)
			t.known[pid] = knownMember{tree: tr, start: child.start, watched: true}
			t.watcher.watch(child)
			t.noteChildren(tr, child) // it may have forked before the watch began
		}
	}
}

// memberEnded forgets the member at once, since a build can go through thousands between two scans.
func (t *Tracker) memberEnded(pid int) {
	t.mu.Lock()
	seen := t.known[pid]
	if now, ok := lookup(pid); seen.tree != nil && !t.leads(pid) && (!ok || now.dead || now.start != seen.start) {
		delete(t.known, pid)
		seen.tree.members = slices.DeleteFunc(seen.tree.members, func(member int) bool { return member == pid })
	}
	t.mu.Unlock()
	if seen.tree != nil {
		seen.tree.ended(nil)
	}
}

// isDetachedKeeper stands in for exemptMark where there are no marks.
func isDetachedKeeper(e entry) bool {
	if e.pid != e.session {
		return false
	}
	args := arguments(e.pid)
	return len(args) > 0 && slices.Equal(args[1:], []string{"serve", "--detached"})
}
