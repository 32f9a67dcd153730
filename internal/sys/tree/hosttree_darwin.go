package tree

import "time"

// HasMarks says whether the system keeps marks.
const HasMarks = false

func age(start int64) time.Duration { return time.Since(time.Unix(0, start)) }

func ownMark(int) (mark Mark, ours bool) { return 0, true }

// Remark fails: macOS has no marks.
func Remark(Entry, Mark) bool { return false }

// DetailsOf returns as much as the system shows. Its own programs hide their environment.
func DetailsOf(pid int) Details {
	d := Details{Piped: true}
	d.Args, d.Env = readProcArgs(pid)
	d.Dir = d.Getenv("PWD")
	return d
}

// SandboxListeners returns nothing: a sandbox here shares the machine's network.
func SandboxListeners([]int) []Listener { return nil }
