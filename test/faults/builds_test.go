//go:build linux

package faults

import (
	"bytes"
	"fmt"
	"os"
	"runtime/debug"
	"slices"
	"sync"
	"syscall"
	"testing"

	"github.com/tend/tend/internal/testenv"
)

// release returns the version of the nth release. All have one length, so a
// release is made by editing a build rather than by linking again.
func release(n int) string { return fmt.Sprintf("v1.0.%d", 100000+n) }

// racing reports whether the tests run under the race detector. The daemons then do too.
func racing() bool {
	info, _ := debug.ReadBuildInfo()
	return slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

// allowance returns a cap on memory or processor time, with room for what the race detector adds to both.
func allowance[T ~int64](limit T) T {
	if racing() {
		return 3 * limit
	}
	return limit
}

var stamped struct {
	sync.Mutex
	path string
}

// install puts the nth release at path, as a package manager would.
func install(t testing.TB, path string, n int) string {
	t.Helper()
	stamped.Lock()
	defer stamped.Unlock()
	if stamped.path == "" {
		stamped.path = testenv.Build(t, "./cmd/tend", "stamped", fmt.Sprint("-race=", racing()),
			"-ldflags", "-s -w -X github.com/tend/tend/internal/version.stamp="+release(0))
	}
	program, err := os.ReadFile(stamped.path)
	if err != nil {
		t.Fatal(err)
	}
	program = bytes.ReplaceAll(program, []byte(release(0)), []byte(release(n)))

	// A child that was forked while the file is open for writing would make it "busy".
	syscall.ForkLock.RLock()
	err = os.WriteFile(path+".new", program, 0o755)
	syscall.ForkLock.RUnlock()
	if err == nil {
		err = os.Rename(path+".new", path)
	}
	if err != nil {
		t.Fatal(err)
	}
	return path
}
