package keeper

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/tend/tend/internal/keeper/proto"
	"github.com/tend/tend/internal/sys/home"
	"github.com/tend/tend/internal/sys/logfile"
	"github.com/tend/tend/internal/sys/tree"
	"github.com/tend/tend/internal/testenv"
)

// The test binary is also the keeper, its daemon and a few odd commands.
func TestMain(m *testing.M) {
	roles := map[string]func() error{
		"serve": func() error {
			dir, _ := home.Find()
			return Main(Options{Home: dir, Version: "test", Detached: slices.Contains(os.Args, "--detached")})
		},
		"daemon": relayDaemon,
		"launch": func() error {
			dir, _ := home.Find()
			return dir.Launch(os.Args[0])
		},
	}
	maps.Copy(roles, commandRoles)
	if len(os.Args) < 2 || roles[os.Args[1]] == nil {
		testenv.Main(m)
	}
	if err := roles[os.Args[1]](); err != nil {
		fmt.Fprintln(os.Stderr, "tend:", err)
		os.Exit(1)
	}
}

// relayDaemon lends its link to the first test that connects and says a byte,
// and exits when that test hangs up. It fails to start while a file "broken" exists.
func relayDaemon() error {
	dir, _ := home.Find()
	if reason, err := os.ReadFile(dir.Path("broken")); err == nil {
		return errors.New(string(reason))
	}
	link, err := proto.InheritedLink()
	if err != nil {
		return err
	}
	listener, err := dir.Listen()
	if err != nil {
		return err
	}
	if err := proto.NewWire(link).Send(proto.Request{Op: proto.OpUp}); err != nil {
		return err
	}
	var test atomic.Pointer[net.Conn]
	go func() {
		for buf := make([]byte, 64<<10); ; {
			n, err := link.Read(buf)
			if err != nil {
				os.Exit(0)
			}
			_, _ = (*test.Load()).Write(buf[:n])
		}
	}()
	for {
		conn, err := listener.Accept()
		if err != nil {
			return err
		}
		if n, _ := conn.Read(make([]byte, 1)); n == 1 {
			_ = listener.Close()
			test.Store(&conn)
			_ = binary.Write(conn, binary.BigEndian, int64(os.Getpid()))
			_, _ = io.Copy(link, conn)
			return nil
		}
	}
}

// forever is a grace time that only a failing test sits through.
const forever = 2 * testenv.Patience

// rig is a keeper under test.
type rig struct {
	*proto.Client
	t       testing.TB
	home    home.Dir
	program string
	env     []string
	attr    *syscall.SysProcAttr
	process *exec.Cmd
	ended   chan error
	daemon  int
	runs    atomic.Int64

	mu      sync.Mutex
	notices []proto.Notice
}

func newRig(t testing.TB, options ...func(*rig)) *rig {
	dir, err := os.MkdirTemp(tempFolder, "keeper")
	must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	r := &rig{t: t, home: home.Dir(dir), env: append(os.Environ(), home.Variable+"="+dir)}
	r.program, err = os.Executable()
	must(t, err)
	for _, option := range options {
		option(r)
	}
	return r
}

func startRig(t testing.TB, options ...func(*rig)) *rig {
	r := newRig(t, options...)
	r.serve()
	r.connect()
	return r
}

func (r *rig) command(name string, args ...string) *exec.Cmd {
	cmd := exec.Command(name, args...)
	cmd.Env, cmd.Dir, cmd.SysProcAttr = r.env, "/", r.attr
	return cmd
}

func (r *rig) serve() { r.serveWith(r.command(r.program, "serve")) }

func (r *rig) serveWith(cmd *exec.Cmd) {
	var said strings.Builder
	cmd.Stderr, cmd.WaitDelay = &said, time.Second
	must(r.t, cmd.Start())
	ended := make(chan error, 1)
	go func() {
		if err := cmd.Wait(); err != nil {
			ended <- fmt.Errorf("%w: %s", err, &said)
		}
		close(ended)
	}()
	r.process, r.ended = cmd, ended
	r.t.Cleanup(func() {
		r.dismiss(cmd.Process)
		if err := receive(r.t, ended); err != nil {
			r.t.Errorf("the keeper failed: %v", err)
		}
	})
}

// connect takes the link of a daemon that has not yet lent it.
func (r *rig) connect() {
	r.t.Helper()
	testenv.Eventually(r.t, "a new daemon listens", func() bool {
		conn, err := r.dial()
		if err != nil {
			return false
		}
		var pid int64
		if _, _ = conn.Write([]byte{0}); binary.Read(conn, binary.BigEndian, &pid) != nil {
			_ = conn.Close()
			return false
		}
		r.daemon = int(pid)
		r.Client, err = proto.NewClient(conn)
		return err == nil
	})
	go func(notices <-chan proto.Notice) {
		for notice := range notices {
			r.mu.Lock()
			r.notices = append(r.notices, notice)
			r.mu.Unlock()
		}
	}(r.Notices())
}

// connectDetached takes over a keeper that Launch started.
func (r *rig) connectDetached() (pid int) {
	r.connect()
	r.t.Cleanup(func() {
		must(r.t, errors.Join(r.Shutdown(), r.Close()))
		testenv.Eventually(r.t, "the keeper leaves", func() bool { return !r.home.KeeperRunning() })
	})
	return r.Hello().PID
}

func (r *rig) killDaemon() {
	daemon, err := os.FindProcess(r.daemon)
	must(r.t, err)
	must(r.t, daemon.Kill())
	r.connect()
}

// job is a run under test.
type job struct {
	proto.Spec
	proto.Started
	rig *rig
}

func (r *rig) spec(command string, options ...func(*proto.Spec)) proto.Spec {
	id := fmt.Sprintf("%s-%d", filepath.Base(string(r.home)), r.runs.Add(1))
	spec := proto.Spec{
		Run: id, Mark: tree.NewMark(), Command: command, Dir: string(r.home), Umask: 0o022,
		Env: []string{"PATH=" + os.Getenv("PATH")}, Log: filepath.Join(r.home.Logs(), id+".log"),
	}
	for _, option := range options {
		option(&spec)
	}
	return spec
}

func openStdin(s *proto.Spec)  { s.Stdin = true }
func onTerminal(s *proto.Spec) { s.Terminal = &proto.Size{Cols: 80, Rows: 24} }

func (r *rig) start(command string, options ...func(*proto.Spec)) *job {
	r.t.Helper()
	spec := r.spec(command, options...)
	started, err := r.Spawn(spec)
	must(r.t, err)
	return &job{spec, started, r}
}

// notice waits for the first notice that matches, and consumes it.
func (r *rig) notice(what string, matches func(proto.Notice) bool) (found proto.Notice) {
	r.t.Helper()
	testenv.Eventually(r.t, what, func() bool {
		r.mu.Lock()
		defer r.mu.Unlock()
		i := slices.IndexFunc(r.notices, matches)
		if i >= 0 {
			found = r.notices[i]
			r.notices = slices.Delete(r.notices, i, i+1)
		}
		return i >= 0
	})
	return found
}

func (j *job) exit() proto.Notice {
	j.rig.t.Helper()
	return j.rig.notice(j.Command+" exits", func(n proto.Notice) bool { return n.Kind == proto.Exited && n.Run == j.Run })
}

func (j *job) output() string { return readLog(j.rig.t, j.Log) }

func (j *job) awaitOutput(text string) {
	j.rig.t.Helper()
	testenv.Eventually(j.rig.t, j.Command+" prints "+text, func() bool { return strings.Contains(j.output(), text) })
}

// pids waits until the job has printed count lines "pid N".
func (j *job) pids(count int) (pids []int) {
	j.rig.t.Helper()
	testenv.Eventually(j.rig.t, j.Command+" prints its pids", func() bool {
		pids = nil
		for line := range strings.Lines(j.output()) {
			if number, ok := strings.CutPrefix(line, "pid "); ok {
				pid, _ := strconv.Atoi(strings.TrimSpace(number))
				pids = append(pids, pid)
			}
		}
		return len(pids) >= count
	})
	return pids
}

func (j *job) stop(grace time.Duration, spare ...string) proto.Stopped {
	j.rig.t.Helper()
	stopped, err := j.rig.Stop(j.Run, tree.Term, grace, spare)
	must(j.rig.t, err)
	return stopped
}

func (j *job) send(text string) proto.Typed {
	j.rig.t.Helper()
	typed, err := j.rig.Input(j.Run, "", []byte(text), false)
	must(j.rig.t, err)
	return typed
}

func (j *job) awaitProbe(what string, holds func(proto.Probe) bool) (p proto.Probe) {
	j.rig.t.Helper()
	testenv.Eventually(j.rig.t, j.Command+" "+what, func() bool {
		probes, err := j.rig.Probe(j.Run)
		must(j.rig.t, err)
		p = probes[j.Run]
		return holds(p)
	})
	return p
}

func readLog(t testing.TB, path string) string {
	reader := logfile.Open(path)
	defer reader.Close()
	return readSource(t, reader)
}

// readSource returns all that is retained, with <gap> where something is not.
func readSource(t testing.TB, source logfile.Source) string {
	var text strings.Builder
	buf := make([]byte, 64<<10)
	for off := int64(0); ; {
		n, at, err := source.Read(buf, off)
		must(t, err)
		if at > off {
			text.WriteString("<gap>")
		}
		if n == 0 {
			return text.String()
		}
		text.Write(buf[:n])
		off = at + int64(n)
	}
}

func alive(pids ...int) []int {
	var found []int
	for _, p := range tree.Describe(pids) {
		found = append(found, p.PID)
	}
	return found
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %#v, want %#v", what, got, want)
	}
}

func receive[T any](t testing.TB, c <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-c:
	case <-time.After(testenv.Patience):
		t.Fatal("gave up waiting")
	}
	return value
}

// ending says how a run ended, as "7" or "KILL".
func ending(e *proto.Exit) string {
	switch {
	case e == nil:
		return "running"
	case e.Code != nil:
		return strconv.Itoa(*e.Code) + string(e.Signal)
	}
	return string(e.Signal)
}
