// Package portable runs tend's main job through its binary, with commands that
// mean the same on every system: this test program plays them all.
package portable

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/sys/tree"
	"github.com/tend/tend/internal/testenv"
)

func TestMain(m *testing.M) {
	roles := map[string]func(){"server": server, "worker": worker, "fail": fail, "--stdio": agent}
	if len(os.Args) == 2 && roles[os.Args[1]] != nil {
		roles[os.Args[1]]()
		return
	}
	testenv.Main(m)
}

// server answers HTTP requests with the pid of a worker that it has started.
func server() {
	child := exec.Command(os.Args[0], "worker")
	up, _ := child.StdoutPipe()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err = errors.Join(err, child.Start()); err != nil {
		panic(err)
	}
	_, _ = up.Read(make([]byte, 1))
	fmt.Printf("listening on http://%s\n", listener.Addr())
	panic(http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintln(os.Stderr, "served", r.URL.Path)
		fmt.Fprint(w, child.Process.Pid)
	})))
}

// worker ignores every polite request to stop.
func worker() {
	signal.Notify(make(chan os.Signal, 1), os.Interrupt, syscall.SIGTERM)
	fmt.Println("up")
	time.Sleep(time.Hour)
}

func fail() {
	fmt.Println("it went wrong")
	os.Exit(7)
}

// agent answers each JSON-RPC call with its parameters.
func agent() {
	for in := json.NewDecoder(os.Stdin); ; {
		var call struct {
			ID, Params json.RawMessage
			Method     string
		}
		if in.Decode(&call) != nil || call.Method == "shutdown" {
			fmt.Fprintln(os.Stderr, "told to", call.Method)
			return
		}
		fmt.Printf(`{"jsonrpc":"2.0","id":%s,"result":%s}`+"\n", call.ID, call.Params)
	}
}

type user struct {
	*testing.T
	home, self string
}

func newUser(t *testing.T) user {
	u := user{T: t, home: testenv.Home(t)}
	var err error
	u.self, err = os.Executable()
	u.must(err)
	return u
}

func (u user) must(err error) {
	u.Helper()
	if err != nil {
		u.Fatal(err)
	}
}

// tend runs a command that must exit with code, and returns what it printed.
func (u user) tend(code int, args ...string) string {
	u.Helper()
	var messages strings.Builder
	cmd := exec.Command(testenv.Binary(u), args...)
	cmd.Env, cmd.Stderr = append(os.Environ(), "TEND_HOME="+u.home), &messages
	out, err := cmd.Output()
	if cmd.ProcessState.ExitCode() != code {
		u.Fatalf("tend %q: %v, want code %d\n%s%s", args, err, code, out, &messages)
	}
	return string(out)
}

func (u user) show(name string) (p api.Process) {
	u.Helper()
	u.must(json.Unmarshal([]byte(u.tend(0, "show", "--json", name)), &p))
	return p
}

func (u user) awaitText(want string, args ...string) {
	u.Helper()
	testenv.Eventually(u, fmt.Sprint("tend ", args, " shows ", want), func() bool { return strings.Contains(u.tend(0, args...), want) })
}

func TestServerFromStartToStop(t *testing.T) {
	u := newUser(t)
	u.tend(0, "start", "--name", "web", "--ready-pattern", "listening on", "--stop-grace", "0.2", "--", `"`+u.self+`" server`)
	started := u.show("web")
	_, address, _ := strings.Cut(strings.TrimSpace(u.tend(0, "logs", "web")), "listening on ")
	if started.State != api.Running || !started.Ready || address == "" {
		t.Fatalf("got %+v, at %q", started, address)
	}
	// Wine doesn't say whose a port is.
	if os.Getenv("WINEPREFIX") == "" && (len(started.Ports) != 1 || !strings.HasSuffix(address, fmt.Sprint(":", started.Ports[0]))) {
		t.Errorf("the ports are %v, for %s", started.Ports, address)
	}

	u.tend(0, "daemon", "restart")
	response, err := http.Get(address + "/page")
	u.must(err)
	defer response.Body.Close()
	var worker int
	_, err = fmt.Fscan(response.Body, &worker)
	u.must(err)
	u.awaitText("served /page", "logs", "web")
	if pid := u.show("web").PID; pid != started.PID || len(tree.Describe([]int{pid, worker})) != 2 {
		t.Fatalf("after the daemon's restart the pid is %d, and was %d", pid, started.PID)
	}

	u.tend(0, "stop", "web")
	if survivors := tree.Describe([]int{started.PID, worker}); len(survivors) > 0 || u.show("web").State != api.Stopped {
		t.Errorf("%+v survive", survivors)
	}
	if conn, err := net.Dial("tcp", strings.TrimPrefix(address, "http://")); err == nil {
		_ = conn.Close()
		t.Error("the port is still open")
	}
}

func TestExitCode(t *testing.T) {
	u := newUser(t)
	if out := u.tend(7, "run", "--", u.self, "fail"); out != "it went wrong\n" {
		t.Errorf("got %q", out)
	}
	u.tend(0, "start", "--name", "job", "--", "exit 3")
	u.tend(3, "wait", "job")
}

func TestAgentFromAManifest(t *testing.T) {
	u := newUser(t)
	folder, name := filepath.Join(u.home, "agents", "echo"), "echo-"+runtime.GOOS
	if runtime.GOOS == "windows" {
		name += ".exe"
	}
	u.must(os.MkdirAll(folder, 0o700))
	u.copySelf(filepath.Join(folder, name))
	const manifest = `{"manifest_version": 1, "agents": [{"id": "echo", "name": "Echo",
		"binaries": {"linux": "echo-linux", "darwin": "echo-darwin", "win32": "echo-windows.exe"}}]}`
	u.must(os.WriteFile(filepath.Join(u.home, "agent-manifest.json"), []byte(manifest), 0o600))

	u.tend(0, "agent", "start", "echo")
	var result struct{ Word string }
	u.must(json.Unmarshal([]byte(u.tend(0, "agent", "call", "echo", "say", `{"word": "héllo"}`)), &result))
	if result.Word != "héllo" {
		t.Errorf("got %+v", result)
	}
	u.tend(0, "agent", "stop", "echo")
	u.awaitText("told to shutdown", "agent", "logs", "echo")
}

func (u user) copySelf(path string) {
	from, err := os.Open(u.self)
	u.must(err)
	defer from.Close()
	to, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o700)
	u.must(err)
	_, err = io.Copy(to, from)
	u.must(errors.Join(err, to.Close()))
}
