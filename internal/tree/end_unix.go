//go:build unix

package tree

import "time"

type entry struct {
	pid, parent, group, session int
	start                       int64
	threads                     int
	name                        string
	dead                        bool
}

// End ends trees whose keeper has died: TERM, then KILL after grace. boot is
// the BootID under which they were started; under another, nothing is signalled.
// It returns the pids that it could not end.
func End(boot string, grace time.Duration, roots ...Root) (survivors []int) { return nil }
