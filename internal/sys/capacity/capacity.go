// Package capacity reads how much memory and CPU the machine has, and how much of
// that is in use. Inside a container it gives the container's figures, if those are lower.
package capacity

import "time"

// A Reading is the machine at one moment. A figure that the system doesn't give is zero.
type Reading struct {
	Memory int64
	// Available is what programs can take without swapping. It includes caches that can be dropped.
	Available int64
	FreeSwap  int64

	Cores float64
	// Busy is the CPU time that all programs have used, since some fixed moment.
	Busy time.Duration
	// Load is how many threads want to run, for each core.
	Load float64
}
