//go:build linux

// Package faults tries to break tend's promises. It drives the real binary
// through the public client and the CLI, and judges by /proc and the disk.
package faults

import (
	"bytes"
	"context"
	"database/sql"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	_ "modernc.org/sqlite"

	"github.com/tend/tend"
	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/testenv"
)

func TestMain(m *testing.M) {
	if os.Getenv(serverVariable) != "" {
		fmt.Println(serveRequests())
		os.Exit(1)
	}
	testenv.Main(m)
}

// patience bounds a wait that only a failing test runs out of.
const patience = api.Duration(testenv.Patience)

// echoes is a command that answers each line of its input.
const echoes = `echo up; while read -r line; do echo "got $line"; done`

// rig is one state folder and workspace, with a client. Its helpers fail the test on any error.
type rig struct {
	*tend.Client
	t                  testing.TB
	home, work, binary string
}

// newRig makes the test parallel. Nothing runs until the first call.
func newRig(t *testing.T) *rig {
	t.Helper()
	t.Parallel()
	return rigAt(t, testenv.Home(t), testenv.Binary(t))
}

func rigAt(t testing.TB, home, binary string) *rig {
	t.Helper()
	r := &rig{t: t, home: home, work: tend.ResolveWorkspace(t.TempDir()), binary: binary}
	r.Client = r.client(tend.Options{})
	t.Cleanup(func() {
		ctx, cancel := context.WithTimeout(context.Background(), testenv.Patience)
		defer cancel()
		if err := r.Shutdown(ctx, api.ShutdownRequest{Confirmed: true}); err != nil {
			t.Errorf("cannot shut down: %v", err)
			kill(serving(home)...)
		}
	})
	return r
}

// client returns another client of the rig.
func (r *rig) client(options tend.Options) *tend.Client {
	r.t.Helper()
	options.Home, options.Workspace = r.home, r.work
	if options.Binary == "" {
		options.Binary = r.binary
	}
	options.Origin = &api.Origin{Dir: r.work, Environ: []byte("PATH=" + os.Getenv("PATH") + "\x00")}
	c, err := tend.New(options)
	r.check(err)
	r.t.Cleanup(func() { c.Close() })
	return c
}

// agent returns a rig whose calls are made under a new lease.
func (r *rig) agent() (*rig, *tend.Lease) {
	r.t.Helper()
	return r.agentWithGrace(api.Forever)
}

func (r *rig) agentWithGrace(grace api.Duration) (*rig, *tend.Lease) {
	r.t.Helper()
	lease, err := r.OpenLease(r.ctx(), api.LeaseRequest{Grace: grace, Agent: true})
	r.check(err)
	r.t.Cleanup(func() { lease.Close() })
	leased := *r
	leased.Client = lease.Client
	return &leased, lease
}

// ctx turns a call that hangs into a failure.
func (r *rig) ctx() context.Context {
	ctx, cancel := context.WithTimeout(r.t.Context(), 2*testenv.Patience)
	r.t.Cleanup(cancel)
	return ctx
}

func (r *rig) check(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

// refused checks that err is of a kind, and holds some words.
func (r *rig) refused(err error, kind api.ErrorKind, words ...string) {
	r.t.Helper()
	if api.KindOf(err) != kind {
		r.t.Fatalf("got the error %.300v (%s), want one of kind %s", err, api.KindOf(err), kind)
	}
	r.mentions(err.Error(), words...)
}

func (r *rig) mentions(text string, words ...string) {
	r.t.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			r.t.Errorf("%.500q lacks %q", text, word)
		}
	}
}

func (r *rig) path(name string) string { return filepath.Join(r.home, name) }

func (r *rig) write(path, text string) {
	r.t.Helper()
	r.check(os.WriteFile(path, []byte(text), 0o600))
}

func (r *rig) configure(toml string) { r.write(r.path("config.toml"), toml) }

func (r *rig) status() api.Status {
	r.t.Helper()
	status, err := r.Status(r.ctx())
	r.check(err)
	return status
}

func (r *rig) start(name, command string) api.Process {
	r.t.Helper()
	return r.startSpec(api.Spec{Name: name, Command: command})
}

func (r *rig) startSpec(spec api.Spec) api.Process {
	r.t.Helper()
	res, err := r.Start(r.ctx(), api.StartRequest{Spec: spec})
	r.check(err)
	return res.Process
}

func (r *rig) show(name string) api.Process {
	r.t.Helper()
	detail, err := r.Show(r.ctx(), name)
	r.check(err)
	return detail.Process
}

func (r *rig) list() api.ListResult {
	r.t.Helper()
	list, err := r.List(r.ctx(), api.ListRequest{All: true})
	r.check(err)
	return list
}

func (r *rig) send(name, line string) {
	r.t.Helper()
	_, err := r.Input(r.ctx(), api.InputRequest{Name: name, Text: &line})
	r.check(err)
}

// stop returns once tend says that the whole tree is gone.
func (r *rig) stop(name string) api.Outcome {
	r.t.Helper()
	res, err := r.Stop(r.ctx(), api.StopRequest{Names: []string{name}})
	r.check(err)
	if !res.Stopped[0].Gone {
		r.t.Fatalf("%s left the survivors %v", name, res.Stopped[0].Survivors)
	}
	return res.Stopped[0]
}

// follow returns a process's bytes, and the process, once it has ended.
func (r *rig) follow(name string) (string, api.Process) {
	r.t.Helper()
	return r.logs(api.LogsRequest{Name: name, Format: api.LogRaw, Follow: true})
}

func (r *rig) logs(req api.LogsRequest) (string, api.Process) {
	r.t.Helper()
	var text strings.Builder
	var last api.Process
	for chunk, err := range r.Logs(r.ctx(), req) {
		r.check(err)
		text.Write(chunk.Data)
		if chunk.Process != nil {
			last = *chunk.Process
		}
	}
	return text.String(), last
}

// awaitText returns once a process has printed text, at any time in its life.
func (r *rig) awaitText(name, text string) {
	r.t.Helper()
	var seen []byte
	for chunk, err := range r.Logs(r.ctx(), api.LogsRequest{Name: name, Format: api.LogRaw, Follow: true}) {
		if err != nil {
			r.t.Fatalf("%s has printed %q, and not %q: %v", name, seen, text, err)
		}
		if seen = append(seen, chunk.Data...); bytes.Contains(seen, []byte(text)) {
			return
		}
	}
	r.t.Fatalf("%s ended with %q, and never printed %q", name, seen, text)
}

// answers checks that a process which runs [echoes] is the one it was, and still takes input and is heard.
func (r *rig) answers(p api.Process, word string) {
	r.t.Helper()
	if now := r.show(p.Name); now.State != api.Running || now.ID != p.ID || now.PID != p.PID {
		r.t.Fatalf("%s was %s with pid %d, and is now %s with pid %d, %s", p.Name, p.ID, p.PID, now.ID, now.PID, now.State)
	}
	r.send(p.Name, word)
	r.awaitText(p.Name, "got "+word+"\n")
}

// exitedWith checks that a process ended by itself, with a code.
func (r *rig) exitedWith(p api.Process, code int) {
	r.t.Helper()
	if p.State != api.Exited || p.Exit.Code == nil || *p.Exit.Code != code {
		r.t.Fatalf("%s is %s (%v), want exited with code %d", p.Name, p.State, p.Exit, code)
	}
}

// works checks that a new command runs, and that its output and exit are kept.
func (r *rig) works() {
	r.t.Helper()
	text, p := r.follow(r.start("", "echo fine; exit 4").ID)
	if r.exitedWith(p, 4); text != "fine\n" {
		r.t.Fatalf("a new command printed %q", text)
	}
}

// command prepares the CLI, or a program that will run it.
func (r *rig) command(program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(r.ctx(), program, args...)
	cmd.Dir, cmd.Env = r.work, append(os.Environ(), "TEND_HOME="+r.home, "PWD="+r.work)
	return cmd
}

// cli returns all that the CLI printed, and its exit status.
func (r *rig) cli(args ...string) (string, int) {
	cmd := r.command(r.binary, args...)
	out, _ := cmd.CombinedOutput()
	return string(out), cmd.ProcessState.ExitCode()
}

// serve runs "tend serve" under a wrapper such as prlimit, and returns once it answers.
func (r *rig) serve(wrapper ...string) *exec.Cmd {
	r.t.Helper()
	words := append(wrapper, r.binary, "serve")
	cmd := exec.Command(words[0], words[1:]...)
	cmd.Env = append(os.Environ(), "TEND_HOME="+r.home)
	r.check(cmd.Start())
	go func() { _, _ = cmd.Process.Wait() }()
	onlooker := r.client(tend.Options{NoStart: true})
	testenv.Eventually(r.t, "tend serve answers", func() bool {
		_, err := onlooker.Status(r.ctx())
		return err == nil
	})
	return cmd
}

// killDaemon returns once the daemon is dead. The keeper starts another.
func (r *rig) killDaemon() {
	r.t.Helper()
	pid := r.status().DaemonPID
	kill(pid)
	r.awaitDeath(pid)
}

// killBoth gives neither the daemon nor the keeper the time to notice the other's death.
func (r *rig) killBoth() {
	r.t.Helper()
	status := r.status()
	r.freeze(status.DaemonPID)
	kill(status.KeeperPID, status.DaemonPID)
	r.awaitDeath(status.KeeperPID, status.DaemonPID)
}

// betweenDaemons kills the daemon, and calls change before there is another.
func (r *rig) betweenDaemons(change func()) {
	r.t.Helper()
	status := r.status()
	r.freeze(status.KeeperPID)
	defer thaw(status.KeeperPID)
	kill(status.DaemonPID)
	r.awaitDeath(status.DaemonPID)
	change()
}

func (r *rig) freeze(pid int) {
	r.t.Helper()
	r.check(syscall.Kill(pid, syscall.SIGSTOP))
	testenv.Eventually(r.t, fmt.Sprint(pid, " is frozen"), func() bool { return frozen(pid) })
}

func (r *rig) awaitDeath(pids ...int) {
	r.t.Helper()
	for _, pid := range pids {
		testenv.Eventually(r.t, fmt.Sprint(pid, " has died"), func() bool { return !alive(pid) })
	}
}

// editStore runs a statement that must change something. No daemon may be running.
func (r *rig) editStore(statement string, args ...any) {
	r.t.Helper()
	db, err := sql.Open("sqlite", r.path("tend.db"))
	r.check(err)
	defer db.Close()
	result, err := db.Exec(statement, args...)
	r.check(err)
	if n, _ := result.RowsAffected(); n == 0 && !strings.HasPrefix(statement, "PRAGMA") {
		r.t.Fatalf("%s changed nothing", statement)
	}
}
