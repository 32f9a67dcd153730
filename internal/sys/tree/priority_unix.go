//go:build unix

package tree

// lowNice leaves a tree about a tenth of a processor that a normal program also wants.
const lowNice = 10

// LowerPriority puts a tree behind other programs, for the processors and the
// disks. It can't be undone, and leaves alone a member that is already lower.
func (t *Tracker) LowerPriority(tr *Tree) {
	// A member may fork, or start a thread, between a look and its turn.
	const maxLooks = 4
	for looks, changed := 0, true; changed && looks < maxLooks; looks++ {
		t.mu.Lock()
		source, _ := t.source(t.tablesRead.Load())
		changed = false
		for _, m := range t.scan(source, sparing{}, tr)[tr] {
			changed = !m.dead && lower(m.entry) || changed
		}
		t.mu.Unlock()
	}
}
