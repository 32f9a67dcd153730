package testenv

import (
	"errors"
	"fmt"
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
	var stderr strings.Builder
	cmd := exec.Command(filepath.Join(Root(), "scripts", "needs"), "find", name, label(t))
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

// Skip skips a test that this user or system may not run, and has scripts/test report it as it does a missing need.
func Skip(t testing.TB, why string) {
	t.Helper()
	if path := os.Getenv("TEND_TEST_SKIPS"); path != "" {
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
		if err == nil {
			_, err = fmt.Fprintf(file, "%s\t%s\n", why, label(t))
			err = errors.Join(err, file.Close())
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	t.Skip(why)
}

func label(t testing.TB) string {
	dir, _ := os.Getwd() // failing that, the test's name is enough
	pkg, _ := filepath.Rel(Root(), dir)
	return pkg + ": " + t.Name()
}
