package tree

// HasMarks says whether the system keeps marks.
const HasMarks = false

func stdinOf(int) string { return "" }

// AwaitExit has nothing to wait for; see [Lookup].
func AwaitExit(Entry, func()) {}

// DetailsOf returns the arguments alone.
func DetailsOf(pid int) Details { return Details{Args: arguments(pid)} }

// Lookup finds nothing: on Windows only a job object can hold a tree, so no host is adopted.
func Lookup(int) (Entry, bool) { return Entry{}, false }

// Scan finds nothing.
func Scan(func(Mark) bool) []Entry { return nil }

// Remark fails.
func Remark(Entry, Mark) bool { return false }

// Send has nothing to signal.
func Send(Entry, Signal) {}

// SandboxListeners finds nothing.
func SandboxListeners([]int) []Listener { return nil }
