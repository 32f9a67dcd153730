package api

import (
	"maps"
	"slices"
	"strings"
)

// Environ is an environment: KEY=value entries, each ended by a NUL. It is bytes since it need not be UTF-8.
type Environ []byte

// NewEnviron joins entries such as those of [os.Environ].
func NewEnviron(entries []string) Environ {
	size := len(entries)
	for _, entry := range entries {
		size += len(entry)
	}
	e := make(Environ, 0, size)
	for _, entry := range entries {
		e = append(append(e, entry...), 0)
	}
	return e
}

// Entries returns the KEY=value entries, in order.
func (e Environ) Entries() []string {
	return slices.DeleteFunc(strings.Split(string(e), "\x00"), func(entry string) bool { return entry == "" })
}

// Map returns the variables by name. Of two with one name, the later counts.
func (e Environ) Map() map[string]string {
	variables := map[string]string{}
	for _, entry := range e.Entries() {
		if name, value, ok := strings.Cut(entry, "="); ok {
			variables[name] = value
		}
	}
	return variables
}

// With returns a copy in which the given variables are set.
func (e Environ) With(set map[string]string) Environ {
	entries := slices.DeleteFunc(e.Entries(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		_, replaced := set[name]
		return replaced
	})
	for _, name := range slices.Sorted(maps.Keys(set)) {
		entries = append(entries, name+"="+set[name])
	}
	return NewEnviron(entries)
}
