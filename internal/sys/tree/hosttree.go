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
	// Stdin names what it reads, such as "pipe:[4121]". It is empty if the system won't say.
	Stdin string
}

// Piped reports whether the process is known to read a pipe or a socket.
func (d Details) Piped() bool {
	return strings.HasPrefix(d.Stdin, "pipe:") || strings.HasPrefix(d.Stdin, "socket:")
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

// IsShell reports whether a program is a shell.
func IsShell(name string) bool {
	return slices.Contains([]string{"sh", "bash", "dash", "ash", "zsh", "ksh", "fish", "csh", "tcsh", "nu", "cmd", "pwsh", "powershell"}, Program(name))
}

// IsLauncher reports whether a program is a shell, or another that only starts the command that it is given.
func IsLauncher(name string) bool {
	return IsShell(name) || slices.Contains([]string{"env", "nice", "nohup", "setsid", "timeout", "direnv", "mise"}, Program(name))
}

// ScriptOf returns the first argument of an interpreter that is no flag, unless that is inline text.
func ScriptOf(args []string) string {
	if i := firstOperand(args); i < len(args) && !HasInlineText(args) {
		return args[i]
	}
	return ""
}

// HasInlineText reports whether a command line has the -c of a shell, alone or as in -lc.
func HasInlineText(args []string) bool {
	return slices.ContainsFunc(args[min(1, len(args)):firstOperand(args)], func(arg string) bool {
		return strings.HasPrefix(arg, "-") && !strings.HasPrefix(arg, "--") && strings.Contains(arg, "c")
	})
}

// IsInteractiveShell reports whether a command line is a shell with nothing to run but what it reads.
func IsInteractiveShell(args []string) bool {
	return len(args) > 0 && IsShell(args[0]) && firstOperand(args) == len(args)
}

func firstOperand(args []string) int {
	for i := 1; i < len(args); i++ {
		if !strings.HasPrefix(args[i], "-") {
			return i
		}
	}
	return len(args)
}

// HostOf returns the nearest ancestor of pid that does more than pass its input on, or 0. For an MCP server or a hook, that is its host.
func HostOf(pid int) int {
	const deepest = 8
	p, ok := describe(pid)
	for range deepest {
		if !ok || p.Parent <= 1 {
			break
		}
		if p, ok = describe(p.Parent); ok && !passesOn(p) {
			return p.PID
		}
	}
	return 0
}

func passesOn(p Process) bool {
	if !IsLauncher(p.Name) {
		return false
	}
	d := Details{Args: arguments(p.PID), Stdin: stdinOf(p.PID)}
	return !IsInteractiveShell(d.Args) && (d.Stdin == "" || d.Piped())
}

// Spares reports whether one of names, as the spare setting writes them, covers a process.
func Spares(names []string, name string, args []string) bool {
	return sparing{names: names}.matches(name, args)
}
