// Package caller captures what a command would have inherited had the client
// started it itself: the umask, the soft limits, the priority and the sandbox.
package caller

import (
	"slices"
	"strings"
)

// Umask returns this process's file mode mask.
func Umask() int { return umask() }

// Limits returns this process's soft resource limits by name, such as "nofile".
func Limits() map[string]uint64 { return limits() }

// Nice returns this process's scheduling priority, as nice(1) gives it.
func Nice() int { return nice() }

// Sandbox identifies what a child inherits and can't be given or spared: the
// namespaces and the no-new-privileges flag. It is empty where there are none.
func Sandbox() string { return sandbox() }

// SandboxDifferences names the parts in which two results of Sandbox differ,
// such as "net" or "no_new_privs". A part that either side lacks doesn't count.
func SandboxDifferences(a, b string) []string {
	if a == b {
		return nil
	}
	var names []string
	others := strings.Fields(b)
	for part := range strings.FieldsSeq(a) {
		name, _, _ := strings.Cut(part, ":")
		if slices.ContainsFunc(others, func(other string) bool { return other != part && strings.HasPrefix(other, name+":") }) {
			names = append(names, name)
		}
	}
	return names
}
