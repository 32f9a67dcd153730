// Package version says which build of tend this is.
package version

import (
	"runtime/debug"
	"sync"

	"golang.org/x/mod/semver"
)

// stamp is set by the linker for a release.
var stamp string

// String returns the release's version, else the module's, else "dev".
func String() string { return find() }

var find = sync.OnceValue(func() string {
	if stamp != "" {
		return stamp
	}
	if info, ok := debug.ReadBuildInfo(); ok && semver.IsValid(info.Main.Version) {
		return info.Main.Version
	}
	return "dev"
})

// Newer reports whether a is a later version than b. A build with no version is
// neither newer nor older than another, so it replaces nothing and is never replaced.
func Newer(a, b string) bool {
	return semver.IsValid(a) && semver.IsValid(b) && semver.Compare(a, b) > 0
}
