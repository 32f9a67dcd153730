package caller

import (
	"strings"
	"testing"
)

func FuzzSandboxDifferences(f *testing.F) {
	f.Add("net:[1] mnt:[2] no_new_privs:0", "net:[3] mnt:[2]")
	f.Add("", "net:[1]")
	f.Fuzz(func(t *testing.T, a, b string) {
		for _, name := range SandboxDifferences(a, b) {
			if a == b || !strings.Contains(a, name) || !strings.Contains(b, name+":") {
				t.Errorf("%q and %q are said to differ in %q", a, b, name)
			}
		}
	})
}
