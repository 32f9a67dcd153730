package tree

import "errors"

// HasMarks says whether the system keeps marks.
const HasMarks = false

// WatchExits fails, and so no host is adopted: on Windows only a job object can hold a tree.
func WatchExits(func(pid int)) (watch func(Entry), err error) {
	return nil, errors.New("a host cannot be adopted on Windows")
}

// DetailsOf returns the arguments alone.
func DetailsOf(pid int) Details { return Details{Args: arguments(pid), Piped: true} }

// Lookup finds nothing; see [WatchExits].
func Lookup(int) (Entry, bool) { return Entry{}, false }

// Scan finds nothing.
func Scan(func(Mark) bool) []Entry { return nil }

// Remark fails.
func Remark(Entry, Mark) bool { return false }

// Send has nothing to signal.
func Send(Entry, Signal) {}

// SandboxListeners finds nothing.
func SandboxListeners([]int) []Listener { return nil }
