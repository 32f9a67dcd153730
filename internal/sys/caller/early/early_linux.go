package early

import _ "unsafe" // for go:linkname

// rlimitNofile is RLIMIT_NOFILE on every processor that tend is built for.
const rlimitNofile = 7

type rlimit struct{ soft, _ uint64 }

// Package syscall keeps this name for golang.org/x/sys.
//
//go:linkname prlimit syscall.prlimit
func prlimit(pid, resource int, set, old *rlimit) error

// FileLimit is the soft limit that the program started with, or 0.
var FileLimit = func() uint64 {
	var limit rlimit
	_ = prlimit(0, rlimitNofile, nil, &limit)
	return limit.soft
}()
