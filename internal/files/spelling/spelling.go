// Package spelling finds how a volume that ignores case, as those of macOS do, spells a path.
package spelling

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
)

// Stored returns an absolute path with each name as its folder lists it.
// A name in a folder that cannot be listed stays as it is.
func Stored(path string) string { return volume{sameFile, names}.stored(path) }

type volume struct {
	sameFile func(a, b string) bool
	names    func(dir string) []string
}

func (v volume) stored(path string) string {
	dir, name := filepath.Dir(path), filepath.Base(path)
	if dir == path {
		return path
	}
	dir = v.stored(dir)
	path = filepath.Join(dir, name)
	// A folder may be large, so it is listed only if the name can have another spelling.
	if other := otherCase(name); isASCII(name) && (other == name || !v.sameFile(path, filepath.Join(dir, other))) {
		return path
	}
	listed := v.names(dir)
	if slices.Contains(listed, name) {
		return path
	}
	for _, entry := range listed {
		// An accent may be part of its letter or follow it, and only the volume knows what it takes for equal.
		alike := strings.EqualFold(entry, name) || !isASCII(entry) && !isASCII(name)
		if alike && v.sameFile(path, filepath.Join(dir, entry)) {
			return filepath.Join(dir, entry)
		}
	}
	return path
}

func otherCase(name string) string {
	if upper := strings.ToUpper(name); upper != name {
		return upper
	}
	return strings.ToLower(name)
}

func isASCII(name string) bool {
	return !strings.ContainsFunc(name, func(r rune) bool { return r > unicode.MaxASCII })
}

func sameFile(a, b string) bool {
	first, errA := os.Lstat(a)
	second, errB := os.Lstat(b)
	return errA == nil && errB == nil && os.SameFile(first, second)
}

func names(dir string) []string {
	file, err := os.Open(dir)
	if err != nil {
		return nil
	}
	defer file.Close()
	listed, _ := file.Readdirnames(0)
	return listed
}
