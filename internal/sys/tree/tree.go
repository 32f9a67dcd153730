// Package tree finds every process descended from a run, however it detached,
// and ends those and no others. It also answers questions about processes and
// the ports that they listen on.
package tree

import (
	"math/rand/v2"
	"strings"
	"time"
)

// RunVariable names the environment variable that holds a member's run id.
const RunVariable = "TEND_RUN"

// ShellPrefix begins the shell text of every command. It makes the shell wait
// until the keeper has marked it.
const ShellPrefix = `eval "$TEND_GATE"; `

// Mark is a random value that every member of one tree inherits. On Linux it
// sits in the soft RLIMIT_LOCKS limit, which the kernel no longer enforces and
// which survives setsid, double forks and env -i. Zero is no mark.
type Mark int64

const (
	// minMark is far above any limit that a person would set.
	minMark Mark = 1 << 62
	// exemptMark is borne by a detached keeper, which is in no outer tend's tree.
	exemptMark = minMark - 1
)

// NewMark returns a fresh mark.
func NewMark() Mark { return minMark + rand.N(minMark-1) }

// Root holds all that identifies a tree. PID and StartTime are zero if unknown.
type Root struct {
	Run       string
	Mark      Mark
	PID       int
	StartTime int64
}

// Outcome is the result of a stop.
type Outcome struct {
	Signal    Signal // the last one needed; empty if nothing was alive
	Survivors []int
	Spared    []int
}

// Activity says what a tree's threads are blocked on.
type Activity struct {
	Reading bool // one is blocked in a read of the run's stdin or terminal
	Polling bool // one is blocked in select, poll or epoll on a set that includes it, or reads it beside other work
	Busy    bool // one is runnable, or waits for the disk
	Unknown bool // the system would not say, for at least one
}

// Process describes a live process.
type Process struct {
	PID     int
	Parent  int
	Name    string
	Command string // the command line, with spaces between the arguments
	RSS     int64  // bytes
	CPU     time.Duration
}

// Describe returns those of pids that are alive, in the same order.
func Describe(pids []int) []Process {
	var all []Process
	for _, pid := range pids {
		if p, ok := describe(pid); ok {
			p.Command = strings.Replace(strings.Join(arguments(pid), " "), ShellPrefix, "", 1)
			all = append(all, p)
		}
	}
	return all
}

// Memory returns the resident bytes of pids together, more cheaply than Describe.
func Memory(pids []int) int64 { return Measure(pids).Memory }

// MarkOf returns the signs that put a process in some tend's tree: its mark and
// its TEND_RUN. Either is zero if it has none, or if the system won't say. The
// process is in a run's tree if one of them is that run's.
func MarkOf(pid int) (mark Mark, run string) {
	if mark = readMark(pid); mark == exemptMark {
		return 0, ""
	}
	return mark, readRun(pid)
}

// BootID identifies this boot of the machine. Saved pids mean nothing under another.
func BootID() string { return bootID() }
