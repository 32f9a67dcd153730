package tree

import (
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// This file and its siblings serve the trees that an agent's host spawns. No keeper
// is their ancestor, so they are found by a look at all of the user's processes.

// Entry is a live process. PID and Start together name it for as long as the machine is up.
type Entry struct {
	PID, Parent, Session int
	Start                int64
	Age                  time.Duration
	Name                 string
	Mark                 Mark
}

// Details is what a process was started with. It costs more to read than its [Entry].
type Details struct {
	Args, Env []string
	Dir       string
	// Piped is set if its stdin is a pipe or a socket, or the system won't say.
	Piped bool
}

// Getenv returns the value of one of the process's variables, or "".
func (d Details) Getenv(name string) string {
	for _, variable := range d.Env {
		if value, ok := strings.CutPrefix(variable, name+"="); ok {
			return value
		}
	}
	return ""
}

// Program returns the name of a program without its folder, its ending or a title that it has added.
func Program(path string) string {
	path, _, _ = strings.Cut(path, ": ")
	return strings.TrimSuffix(strings.TrimPrefix(filepath.Base(path), "-"), ".exe")
}

// IsLauncher reports whether a program is a shell, or another that only starts the command that it is given.
func IsLauncher(name string) bool {
	return slices.Contains([]string{
		"sh", "bash", "dash", "ash", "zsh", "ksh", "fish", "csh", "tcsh", "nu", "cmd", "pwsh", "powershell",
		"env", "nice", "nohup", "setsid", "timeout", "direnv", "mise",
	}, Program(name))
}

// HostOf returns the nearest ancestor of pid that is no launcher, or 0. For an MCP server or a hook, that is its host.
func HostOf(pid int) int {
	const deepest = 8
	p, ok := describe(pid)
	for range deepest {
		if !ok || p.Parent <= 1 {
			break
		}
		if p, ok = describe(p.Parent); ok && !IsLauncher(p.Name) {
			return p.PID
		}
	}
	return 0
}

// Spares reports whether one of names, as the spare setting writes them, covers a process.
func Spares(names []string, name string, args []string) bool {
	return sparing{names: names}.matches(name, args)
}
