package tree

import (
	"path/filepath"
	"slices"
	"strings"
)

// sparing says which members a stop leaves alone.
type sparing struct {
	names       []string
	attachedToo bool // also those still in the run's session
}

// covers reports whether the rule names a process.
func (s sparing) covers(pid int, name string) bool {
	return len(s.names) > 0 && s.matches(name, arguments(pid))
}

func (s sparing) matches(name string, args []string) bool {
	// Servers retitle themselves: "tmux: server", "ssh: /path [mux]".
	program := func(title string) string {
		title, _, _ = strings.Cut(title, ": ")
		return strings.TrimSuffix(filepath.Base(title), ".exe")
	}
	if slices.Contains(s.names, name) || slices.Contains(s.names, program(name)) {
		return true
	}
	if len(args) > 0 && slices.Contains(s.names, program(args[0])) {
		return true
	}
	return program(name) == "java" && slices.ContainsFunc(args, func(arg string) bool {
		return slices.Contains(s.names, arg[strings.LastIndexByte(arg, '.')+1:])
	})
}
