// Package testenv gives tests what real processes need: namespaces of their
// own, the built binary, a state folder, and waits on conditions.
package testenv

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"
)

// Patience bounds every wait on a condition. It is reached only by a failing test.
const Patience = 60 * time.Second

// scratch holds what the tests of one package share. Other users may enter it,
// since some tests run the binary as one.
var scratch string

// Main is the TestMain of every package whose tests start or signal processes.
// It runs them under scripts/isolate, so a bare "go test" is as safe as the
// test command.
func Main(m interface{ Run() int }) {
	if runtime.GOOS == "linux" && os.Getenv("TEND_ISOLATED") == "" {
		os.Exit(isolate())
	}
	var err error
	if scratch, err = os.MkdirTemp("", "tend"); err == nil {
		err = os.Chmod(scratch, 0o755)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "testenv:", err)
		os.Exit(1)
	}
	code := m.Run()
	_ = os.RemoveAll(scratch)
	os.Exit(code)
}

func isolate() int {
	cmd := exec.Command(filepath.Join(Root(), "scripts", "isolate"), os.Args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	err := cmd.Run()
	var exit *exec.ExitError
	if err != nil && !errors.As(err, &exit) {
		fmt.Fprintln(os.Stderr, "testenv:", err)
	}
	return cmd.ProcessState.ExitCode()
}

// Root returns the top folder of the checkout.
func Root() string { return root }

// root is looked for before any test changes directory. A source file's path would not do under -trimpath.
var root = func() string {
	dir, _ := os.Getwd()
	for dir != filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			break
		}
		dir = filepath.Dir(dir)
	}
	return dir
}()

var binary = sync.OnceValues(func() (string, error) {
	if path := os.Getenv("TEND_TEST_BINARY"); path != "" {
		return path, nil
	}
	return build("./cmd/tend", "tend")
})

// Binary returns the path of the tend binary: the one named by
// TEND_TEST_BINARY, else one built from the checkout on first use.
func Binary(t testing.TB) string {
	t.Helper()
	path, err := binary()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// Build compiles a main package of the checkout under the given file name.
func Build(t testing.TB, pkg, name string, flags ...string) string {
	t.Helper()
	path, err := build(pkg, name, flags...)
	if err != nil {
		t.Fatal(err)
	}
	return path
}

func build(pkg, name string, flags ...string) (string, error) {
	if scratch == "" {
		return "", errors.New("this package's TestMain must call testenv.Main")
	}
	if runtime.GOOS == "windows" {
		name += ".exe"
	}
	path := filepath.Join(scratch, name)
	cmd := exec.Command("go", append(append([]string{"build", "-o", path}, flags...), pkg)...)
	cmd.Dir = Root()
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("cannot build %s: %w\n%s", pkg, err, out)
	}
	return path, nil
}

// Configure writes a state folder's config.toml. The budget is off unless the settings mention
// it: on a small or busy machine it would hold back, slow down or stop a test's commands.
func Configure(t testing.TB, home, settings string) {
	t.Helper()
	if !strings.Contains(settings, "budget") {
		settings += "\n[budget]\nenabled = false\n"
	}
	if err := os.WriteFile(filepath.Join(home, "config.toml"), []byte(settings), 0o644); err != nil { // some tests run tend as another user
		t.Fatal(err)
	}
}

// Home returns a new TEND_HOME, with the budget off. Whatever runs under it ends with the test.
func Home(t testing.TB) string {
	t.Helper()
	tend := Binary(t)
	dir, err := os.MkdirTemp(scratch, "home")
	if err != nil {
		t.Fatal(err)
	}
	Configure(t, dir, "")
	t.Cleanup(func() {
		cmd := exec.Command(tend, "daemon", "stop", "--yes")
		cmd.Env = append(os.Environ(), "TEND_HOME="+dir)
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Errorf("tend daemon stop: %v\n%s", err, out)
		}
		if t.Failed() {
			log, _ := os.ReadFile(filepath.Join(dir, "daemon.log"))
			t.Logf("daemon.log:\n%s", log)
		}
	})
	return dir
}

// Eventually waits until holds reports true, and fails the test if it never does.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	deadline := time.Now().Add(Patience)
	for pause := time.Millisecond; !holds(); pause = min(2*pause, 50*time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
		time.Sleep(pause)
	}
}

// WithTend wraps the tests of a package whose examples find tend as a user's
// program would: on PATH, and under TEND_HOME. Pass the result to [Main].
func WithTend(m interface{ Run() int }) interface{ Run() int } { return withTend{m} }

type withTend struct{ tests interface{ Run() int } }

func (w withTend) Run() int {
	tend, err := binary()
	if err == nil {
		err = errors.Join(
			os.Setenv("PATH", filepath.Dir(tend)+string(os.PathListSeparator)+os.Getenv("PATH")),
			os.Setenv("TEND_HOME", filepath.Join(scratch, "examples")),
		)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "testenv:", err)
		return 1
	}
	code := w.tests.Run()
	if out, err := exec.Command(tend, "daemon", "stop", "--yes").CombinedOutput(); err != nil {
		fmt.Fprintf(os.Stderr, "testenv: tend daemon stop: %v\n%s", err, out)
		return 1
	}
	return code
}

// Isolated reports whether the tests are in the namespaces of scripts/isolate, whose mounts and pids are their own.
func Isolated() bool {
	command, _ := os.ReadFile("/proc/1/cmdline") // a system without it has no namespaces either
	return strings.Contains(string(command), "\x00isolate\x00")
}
