//go:build linux

package mcp_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/tend/tend"
	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// A workspace is a folder under a state folder of its own, in which agents and a person use the real binary.
type workspace struct {
	t         testing.TB
	home, dir string
	// user, if set, is whom tend runs as.
	user *syscall.Credential
	// env is added to the environment of each tend that is started from now on.
	env []string
}

func newWorkspace(t testing.TB) *workspace {
	return (&workspace{t: t, home: testenv.Home(t)}).sibling()
}

// connected runs the test in parallel, with a workspace and one agent in it.
func connected(t *testing.T) (*workspace, *agent) {
	t.Parallel()
	w := newWorkspace(t)
	return w, w.connect()
}

// sibling returns another workspace of the same daemon.
func (w *workspace) sibling() *workspace {
	dir, err := filepath.EvalSymlinks(w.t.TempDir())
	must(w.t, err)
	return &workspace{t: w.t, home: w.home, dir: dir}
}

func (w *workspace) command(args ...string) *exec.Cmd {
	cmd := exec.Command(testenv.Binary(w.t), args...)
	cmd.Dir = w.dir
	cmd.Env = append(append(os.Environ(), "TEND_HOME="+w.home), w.env...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: w.user}
	return cmd
}

// tend runs the CLI, as the person would.
func (w *workspace) tend(args ...string) string {
	w.t.Helper()
	out, err := w.command(args...).CombinedOutput()
	if err != nil {
		w.t.Fatalf("tend %s: %v\n%s", strings.Join(args, " "), err, out)
	}
	return string(out)
}

// observer looks on with no lease, so it uses up no agent's output or events.
func (w *workspace) observer() *tend.Client {
	client, err := tend.New(tend.Options{Home: w.home, Workspace: w.dir, Owner: "person", Binary: testenv.Binary(w.t)})
	must(w.t, err)
	w.t.Cleanup(func() { client.Close() })
	return client
}

func (w *workspace) processes() []api.Process {
	w.t.Helper()
	client := w.observer()
	defer client.Close()
	list, err := client.List(w.t.Context(), api.ListRequest{All: true})
	must(w.t, err)
	return list.Processes
}

// await returns the newest process of that name, once holds is true of it.
func (w *workspace) await(name, what string, holds func(api.Process) bool) api.Process {
	w.t.Helper()
	client := w.observer()
	var detail api.Detail
	testenv.Eventually(w.t, name+" "+what, func() bool {
		var err error
		detail, err = client.Show(w.t.Context(), name)
		return err == nil && holds(detail.Process)
	})
	return detail.Process
}

func (w *workspace) show(name string) api.Process {
	w.t.Helper()
	return w.await(name, "exists", func(api.Process) bool { return true })
}

func (w *workspace) awaitEnd(name string) api.Process {
	w.t.Helper()
	return w.await(name, "has ended", func(p api.Process) bool { return p.State.Ended() })
}

// awaitLog waits until text is in a process's log, which no read of an agent's tells without using it up.
func (w *workspace) awaitLog(name, text string) {
	w.t.Helper()
	path := w.show(name).LogPath
	testenv.Eventually(w.t, fmt.Sprintf("%s has printed %q", name, text), func() bool {
		log, _ := os.ReadFile(path)
		return strings.Contains(string(log), text)
	})
}

// awaitForeground returns the commands that calls are blocked on, once there are so many.
func (w *workspace) awaitForeground(count int) []api.Process {
	w.t.Helper()
	var found []api.Process
	testenv.Eventually(w.t, "the commands are in the foreground", func() bool {
		found = slices.DeleteFunc(w.processes(), func(p api.Process) bool { return !p.Foreground || p.PID == 0 })
		return len(found) == count
	})
	return found
}

func (w *workspace) status() api.Status {
	w.t.Helper()
	client := w.observer()
	defer client.Close()
	status, err := client.Status(w.t.Context())
	must(w.t, err)
	return status
}

func (w *workspace) killDaemon() {
	w.t.Helper()
	signal(w.t, w.status().DaemonPID, syscall.SIGKILL)
}

// configure writes config.toml, and so comes before the first use of tend.
func (w *workspace) configure(toml string) {
	testenv.Configure(w.t, w.home, toml)
}

func (w *workspace) write(name, content string) string {
	path := filepath.Join(w.dir, name)
	must(w.t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(w.t, os.WriteFile(path, []byte(content), 0o755))
	return path
}

func (w *workspace) read(name string) string {
	w.t.Helper()
	content, err := os.ReadFile(filepath.Join(w.dir, name))
	must(w.t, err)
	return string(content)
}

// running asks the kernel, not tend, which processes of a program live in the workspace's folder.
func (w *workspace) running(program string) []int {
	var pids []int
	folders, _ := filepath.Glob("/proc/[0-9]*")
	for _, folder := range folders {
		cwd, _ := os.Readlink(folder + "/cwd")
		if cwd != w.dir {
			continue
		}
		if name, _ := os.ReadFile(folder + "/comm"); string(name) == program+"\n" {
			pid, _ := strconv.Atoi(filepath.Base(folder))
			pids = append(pids, pid)
		}
	}
	return pids
}

func (w *workspace) awaitRunning(program string, count int) {
	w.t.Helper()
	testenv.Eventually(w.t, fmt.Sprintf("%d of %s run", count, program), func() bool { return len(w.running(program)) == count })
}

func (w *workspace) wantRunning(program string, count int) {
	w.t.Helper()
	if pids := w.running(program); len(pids) != count {
		w.t.Errorf("%s runs as %v; want %d of it", program, pids, count)
	}
}

// A gate holds a command at a known point until the test opens it, without looking like a prompt.
type gate struct {
	t    testing.TB
	path string
}

// gate makes one that the shell text `: <name` waits at.
func (w *workspace) gate(name string) gate {
	path := filepath.Join(w.dir, name)
	must(w.t, syscall.Mkfifo(path, 0o666))
	return gate{w.t, path}
}

func (g gate) open() {
	g.t.Helper()
	testenv.Eventually(g.t, "a command is at the gate "+filepath.Base(g.path), func() bool {
		file, err := os.OpenFile(g.path, os.O_WRONLY|syscall.O_NONBLOCK, 0)
		return err == nil && file.Close() == nil
	})
}

func alive(pid int) bool {
	_, err := os.Readlink(fmt.Sprintf("/proc/%d/cwd", pid)) // a zombie has none
	return err == nil
}

func signal(t testing.TB, pid int, sig syscall.Signal) {
	t.Helper()
	if pid <= 1 {
		t.Fatalf("will not signal pid %d", pid)
	}
	must(t, syscall.Kill(pid, sig))
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// contains fails the test unless text holds every part.
func contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in:\n%.4000s", part, text)
		}
	}
}

// lacks fails the test if text holds any part.
func lacks(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%q is in:\n%.4000s", part, text)
		}
	}
}

// sequence is what seq prints.
func sequence(first, last int) string {
	var b strings.Builder
	for n := first; n <= last; n++ {
		fmt.Fprintln(&b, n)
	}
	return b.String()
}

// webServer is shell text for a server on a port; 0 is any.
func webServer(port int) string {
	return fmt.Sprintf(`node -e 'require("http").createServer((_, r) => r.end("ok")).listen(%d, "127.0.0.1", () => console.log("serving"))'`, port)
}
