//go:build unix

package cli_test

import (
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/tend/tend/internal/testenv"
)

func TestMain(m *testing.M) {
	if filepath.Base(os.Args[0]) == "webserver" {
		webserver(os.Args[1])
	}
	testenv.Main(m)
}

// webserver is what the scripts run in place of a dev server.
func webserver(port string) {
	listener, err := net.Listen("tcp", "127.0.0.1:"+port)
	if err == nil {
		fmt.Println("listening on", listener.Addr())
		err = http.Serve(listener, http.NotFoundHandler())
	}
	fmt.Println(err)
	os.Exit(1)
}

// TestScripts runs testdata/script against the real binary, each script with a
// daemon of its own. Besides testscript's own commands, they have:
//
//	[!] tend ARGS...           run tend
//	exits N PROGRAM ARGS...    run a program that must exit with N
//	until RE PROGRAM ARGS...   run a program again until its stdout matches
//	capture VAR RE             set VAR to the first group of RE in stdout
//	[!] alive PID              the process must exist now
//	gone PID                   wait until it does not
//	freeport VAR               set VAR to a port that nothing listens on
//	need NAME...               skip the script without these of test/needs, else put them on PATH
//
// and those of terminalCommands and sshCommands.
func TestScripts(t *testing.T) {
	commands := map[string]scriptCommand{
		"tend":     runTend,
		"exits":    exits,
		"until":    until,
		"capture":  capture,
		"alive":    alive,
		"gone":     gone,
		"freeport": freePort,
		"need":     need,
	}
	maps.Copy(commands, terminalCommands())
	maps.Copy(commands, sshCommands())
	bin := programs(t)
	testscript.Run(t, testscript.Params{
		Dir:  "testdata/script",
		Cmds: commands,
		Condition: func(name string) (bool, error) {
			if name != "namespaces" {
				return false, fmt.Errorf("unknown condition %q", name)
			}
			return exec.Command("unshare", "--pid", "--fork", "--mount-proc", "true").Run() == nil, nil
		},
		Setup: func(env *testscript.Env) error {
			t := env.T().(testing.TB)
			env.Values[testKey{}] = t
			env.Setenv("PATH", bin+string(os.PathListSeparator)+env.Getenv("PATH"))
			env.Setenv("TEND_HOME", testenv.Home(t))
			env.Setenv("USER", "ada")
			env.Setenv("LANG", "C.UTF-8")
			return nil
		},
	})
}

type scriptCommand = func(ts *testscript.TestScript, negated bool, args []string)

type testKey struct{}

// programs returns a folder that holds tend and webserver.
func programs(t *testing.T) string {
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	bin := t.TempDir()
	for name, target := range map[string]string{"tend": testenv.Binary(t), "webserver": self} {
		if err := os.Symlink(target, filepath.Join(bin, name)); err != nil {
			t.Fatal(err)
		}
	}
	return bin
}

func need(ts *testscript.TestScript, _ bool, names []string) {
	for _, name := range names {
		path := testenv.Need(ts.Value(testKey{}).(testing.TB), name)
		ts.Setenv("PATH", ts.Getenv("PATH")+string(os.PathListSeparator)+filepath.Dir(path))
	}
}

func runTend(ts *testscript.TestScript, negated bool, args []string) {
	if err := ts.Exec("tend", args...); (err != nil) != negated {
		ts.Fatalf("tend gave %v", err)
	}
}

func exits(ts *testscript.TestScript, _ bool, args []string) {
	status := 0
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		status, err = exit.ExitCode(), nil
	}
	ts.Check(err)
	if strconv.Itoa(status) != args[0] {
		ts.Fatalf("exit status %d, want %s", status, args[0])
	}
}

// eventually fails the script, with what look saw last, unless that comes to match.
func eventually(ts *testscript.TestScript, pattern string, want bool, look func() string) {
	re, err := regexp.Compile("(?m)" + pattern)
	ts.Check(err)
	deadline := time.Now().Add(testenv.Patience)
	for pause := time.Millisecond; ; pause = min(2*pause, 200*time.Millisecond) {
		seen := look()
		if re.MatchString(seen) == want {
			return
		}
		if time.Now().After(deadline) {
			ts.Fatalf("gave up waiting on %#q; last saw:\n%s", pattern, seen)
		}
		time.Sleep(pause)
	}
}

func until(ts *testscript.TestScript, _ bool, args []string) {
	eventually(ts, args[0], true, func() string {
		_ = ts.Exec(args[1], args[2:]...) // it may fail until then
		return ts.ReadFile("stdout")
	})
}

func capture(ts *testscript.TestScript, _ bool, args []string) {
	match := regexp.MustCompile("(?m)" + args[1]).FindStringSubmatch(ts.ReadFile("stdout"))
	if match == nil {
		ts.Fatalf("no match for %#q in stdout", args[1])
	}
	ts.Setenv(args[0], match[1])
}

// exists is false for a zombie too, which PID 1 may take its time to reap.
func exists(ts *testscript.TestScript, text string) bool {
	pid, err := strconv.Atoi(text)
	if err != nil || pid <= 1 {
		ts.Fatalf("%q is not a pid", text)
	}
	stat, _ := os.ReadFile("/proc/" + text + "/stat")
	return syscall.Kill(pid, 0) == nil && !strings.Contains(string(stat), ") Z ")
}

func alive(ts *testscript.TestScript, negated bool, args []string) {
	if got := exists(ts, args[0]); got == negated {
		ts.Fatalf("process %s exists: %v", args[0], got)
	}
}

func gone(ts *testscript.TestScript, _ bool, args []string) {
	eventually(ts, "gone", true, func() string {
		return map[bool]string{true: "alive", false: "gone"}[exists(ts, args[0])]
	})
}

func freePort(ts *testscript.TestScript, _ bool, args []string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	ts.Check(err)
	defer listener.Close()
	ts.Setenv(args[0], strconv.Itoa(listener.Addr().(*net.TCPAddr).Port))
}
