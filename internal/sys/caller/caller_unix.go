//go:build unix

package caller

import (
	"sync"
	"syscall"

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

// inheritedFileLimit returns the limit on open files from before the Go runtime
// raised it. The runtime keeps that to itself, but puts it back ahead of an
// exec, even one that is bound to fail. It then forgets it, so children that
// this program starts later get the raised limit.
var inheritedFileLimit = sync.OnceValue(func() uint64 {
	var raised, inherited unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_NOFILE, &raised) != nil {
		return 0
	}
	_ = syscall.Exec("", []string{""}, nil)
	if unix.Getrlimit(unix.RLIMIT_NOFILE, &inherited) == nil && inherited != raised {
		_ = unix.Setrlimit(unix.RLIMIT_NOFILE, &raised)
	}
	return inherited.Cur
})

// swapUmask reads the mask the portable way, by setting it. For that instant it
// is one that errs towards privacy.
var swapUmask = sync.OnceValue(func() int {
	mask := unix.Umask(0o077)
	unix.Umask(mask)
	return mask
})
