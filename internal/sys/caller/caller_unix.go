//go:build unix

package caller

import (
	"sync"

	"golang.org/x/sys/unix"
)

// Resource ties a name in Limits to the system's number for it.
type Resource struct {
	Name   string
	Number int
}

func limits() map[string]uint64 {
	soft := make(map[string]uint64, len(Resources))
	for _, resource := range Resources {
		var limit unix.Rlimit
		if unix.Getrlimit(resource.Number, &limit) == nil {
			soft[resource.Name] = limit.Cur
		}
	}
	if files := inheritedFileLimit(); files > 0 {
		soft["nofile"] = files
	}
	return soft
}

// swapUmask reads the mask the portable way, by setting it. For that instant it
// is one that errs towards privacy.
var swapUmask = sync.OnceValue(func() int {
	mask := unix.Umask(0o077)
	unix.Umask(mask)
	return mask
})
