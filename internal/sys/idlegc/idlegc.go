// Package idlegc gives memory back to the system when a long-lived process comes to rest.
//
// Go's collector runs only when the heap grows, so a process that falls idle
// would keep the garbage of its last burst of work for minutes.
package idlegc

import (
	"runtime"
	"runtime/debug"
	"sync"
	"time"
)

const (
	// quiet is how long there must be no work before the process counts as at rest.
	quiet = 2 * time.Second
	// worthwhile is how much must have been allocated since the last release.
	// With less, the page faults of the next call would cost more than it saves.
	worthwhile = 1 << 20
)

// Releaser releases memory once after each burst of work. At rest it has no timer.
// Its zero value is ready, and it is safe for concurrent use.
type Releaser struct {
	mu        sync.Mutex
	last      time.Time // of work; zero at rest
	allocated uint64    // in all, at the last release
}

// NoteWork notes that there has been work.
func (r *Releaser) NoteWork() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.last.IsZero() {
		time.AfterFunc(quiet, r.settle)
	}
	r.last = time.Now()
}

func (r *Releaser) settle() {
	if r.due() {
		runtime.GC() // what a sync.Pool holds outlives one collection
		debug.FreeOSMemory()
	}
}

// due reports whether to release memory now. If work has gone on, it looks again later.
func (r *Releaser) due() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if left := quiet - time.Since(r.last); left > 0 {
		time.AfterFunc(left, r.settle)
		return false
	}
	r.last = time.Time{}
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats) // not runtime/metrics, whose initialisation every command line would pay for
	if stats.TotalAlloc-r.allocated < worthwhile {
		return false
	}
	r.allocated = stats.TotalAlloc
	return true
}
