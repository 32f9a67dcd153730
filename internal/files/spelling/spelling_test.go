//go:build unix

package spelling

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/unicode/norm"
)

func TestEverySpellingOnAVolumeLikeAPFS(t *testing.T) {
	folders := map[string][]string{
		"/":          {"Users", "locked"},
		"/Users":     {"ada"},
		"/Users/ada": {"Über", "Cafe\u0301", "MyApp", "2026"},
	}
	fold := func(path string) string { return strings.ToLower(norm.NFD.String(path)) }
	apfs := volume{
		sameFile: func(a, b string) bool { return fold(a) == fold(b) },
		names:    func(dir string) []string { return folders[dir] },
	}
	for path, want := range map[string]string{
		"/":                    "/",
		"/Users/ada/MyApp":     "/Users/ada/MyApp",
		"/users/ADA/myapp":     "/Users/ada/MyApp",
		"/USERS/ada/2026":      "/Users/ada/2026",
		"/Users/ada/caf\u00e9": "/Users/ada/Cafe\u0301",
		"/LOCKED/Inside":       "/locked/Inside",
	} {
		if got := apfs.stored(path); got != want {
			t.Errorf("%+q is %+q, want %+q", path, got, want)
		}
	}
}

func TestTwoNamesAreOneFolderOnlyIfThisVolumeSaysSo(t *testing.T) {
	top := t.TempDir()
	first, second := filepath.Join(top, "App"), filepath.Join(top, "app")
	if err := os.Mkdir(first, 0o700); err != nil {
		t.Fatal(err)
	}
	ignoresCase := os.IsExist(os.Mkdir(second, 0o700))
	if a, b := Stored(first), Stored(second); filepath.Base(a) != "App" || (a == b) != ignoresCase {
		t.Errorf("got %s and %s, on a volume where ignoring case is %v", a, b, ignoresCase)
	}
}
