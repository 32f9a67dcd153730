//go:build unix

package tree

// Foreground returns those of pids, which come parents first, that a terminal's user is
// waiting for: its foreground process group, and what they run other than in a background,
// as sudo does on a second terminal. If the group has none of pids, it returns them all.
func Foreground(pids []int, group int) []int {
	var found []int
	below := map[int]bool{}
	for _, pid := range pids {
		if e, ok := lookup(pid); ok && (e.group == group || below[e.parent]) {
			if below[pid] = true; !e.background {
				found = append(found, pid)
			}
		}
	}
	if len(found) == 0 {
		return pids
	}
	return found
}
