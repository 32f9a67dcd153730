package testenv

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

// Need returns the path of something that a table in test/needs names. If it
// is missing, the test is skipped, and scripts/test says so at its end.
func Need(t testing.TB, name string) string {
	t.Helper()
	if runtime.GOOS == "windows" { // which cannot run the script
		path, err := exec.LookPath(name)
		if err != nil {
			t.Skip(err)
		}
		return path
	}
	dir, _ := os.Getwd() // it only labels the test
	pkg, _ := filepath.Rel(Root(), dir)
	var stderr strings.Builder
	cmd := exec.Command(filepath.Join(Root(), "scripts", "needs"), "find", name, pkg+": "+t.Name())
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	text := strings.TrimSpace(string(out))
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == 1 {
		t.Skip(text)
	} else if err != nil {
		t.Fatalf("scripts/needs: %v: %s", err, &stderr)
	}
	return text
}
