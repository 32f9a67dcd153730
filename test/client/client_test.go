package client_test

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"go.uber.org/goleak"

	"github.com/tend/tend"
	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/testenv"
)

const long = api.Duration(testenv.Patience)

func options(t *testing.T) tend.Options {
	return tend.Options{Home: testenv.Home(t), Binary: testenv.Binary(t), Workspace: t.TempDir()}
}

func connect(t *testing.T, options tend.Options) *tend.Client {
	t.Helper()
	c, err := tend.New(options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { c.Close() })
	return c
}

// ok returns a result, and fails the test by a panic if there is an error instead.
func ok[T any](result T, err error) T {
	if err != nil {
		panic(err)
	}
	return result
}

func run(name, command string) api.StartRequest {
	return api.StartRequest{Spec: api.Spec{Name: name, Command: command}}
}

func killDaemon(t *testing.T, c *tend.Client) {
	t.Helper()
	pid := ok(c.Status(t.Context())).DaemonPID
	if pid <= 1 {
		t.Fatalf("the daemon's pid is %d", pid)
	}
	if err := ok(os.FindProcess(pid)).Kill(); err != nil {
		t.Fatal(err)
	}
}

func TestTenClientsAfterAKillFindOneDaemon(t *testing.T) {
	o, ctx := options(t), t.Context()
	c := connect(t, o)
	server := ok(c.Start(ctx, run("server", "sleep 300"))).Process
	ok(c.Start(ctx, run("job", "read go; seq 1000; exit 7")))
	ok(c.Input(ctx, api.InputRequest{Name: "job", Text: new("")}))
	old := ok(c.Status(ctx))
	killDaemon(t, c)

	var clients sync.WaitGroup
	views := make([]string, 10)
	for i := range views {
		c := connect(t, o)
		clients.Go(func() {
			job := ok(c.Wait(ctx, api.WaitRequest{Names: []string{"job"}, Wait: long})).Reports[0]
			list, status := ok(c.List(ctx, api.ListRequest{})).Processes, ok(c.Status(ctx))
			views[i] = fmt.Sprint(status.DaemonPID, status.KeeperPID, len(list), list[0].PID, job.Process.Exit, strings.Count(job.Output.Text, "\n"))
		})
	}
	clients.Wait()
	now := ok(c.Status(ctx))
	for _, view := range views {
		if want := fmt.Sprint(now.DaemonPID, old.KeeperPID, 2, server.PID, " code 7 ", 1000); view != want || now.DaemonPID == old.DaemonPID {
			t.Errorf("a client saw %q, want %q from a new daemon", view, want)
		}
	}
}

func TestCrashLoopGivesUp(t *testing.T) {
	o := options(t)
	if err := os.WriteFile(filepath.Join(o.Home, "config.toml"), []byte("[restart]\ndelay = \"1ms\"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	c := connect(t, o)
	req := run("flaky", "if [ -e ran ]; then echo 'error: stale lock'; else : >ran; echo fatal; fi; exit 1")
	req.Cwd, req.Restart = o.Workspace, api.RestartOnFailure
	ok(c.Start(t.Context(), req))
	p := ok(c.Wait(t.Context(), api.WaitRequest{Wait: long, Names: []string{"flaky"}})).Reports[0].Process
	if got, want := fmt.Sprint(p.State, " ", p.Restarts, " ", p.Exit), "failed 4 crash_loop, code 1: fatal"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestLogStreamResumesAcrossKills(t *testing.T) {
	c, ctx := connect(t, options(t)), t.Context()
	ok(c.Start(ctx, run("echo", "cat")))
	var got, want bytes.Buffer
	for chunk, err := range c.Logs(ctx, api.LogsRequest{Name: "echo", Follow: true, Format: api.LogRaw}) {
		got.Write(ok(chunk, err).Data)
		if turns := strings.Count(want.String(), "\n"); got.Len() == want.Len() && turns < 5 {
			killDaemon(t, c)
			line := fmt.Sprintf("line %d \xff\x00\n", turns)
			want.WriteString(line)
			ok(c.Input(ctx, api.InputRequest{Name: "echo", Data: []byte(line), EOF: turns == 4}))
		}
	}
	if got.String() != want.String() || strings.Count(got.String(), "\n") != 5 {
		t.Errorf("got %q, want %q", &got, &want)
	}
}

func TestLeaseDeliversOnlyWhatIsAcknowledged(t *testing.T) {
	c, ctx := connect(t, options(t)), t.Context()
	lease := ok(c.OpenLease(ctx, api.LeaseRequest{Grace: long}))
	defer lease.Close()
	ok(lease.Start(ctx, run("job", "read go; echo once; exit 3")))
	ok(c.Input(ctx, api.InputRequest{Name: "job", EOF: true}))
	ok(c.Wait(ctx, api.WaitRequest{Names: []string{"job"}, Wait: long}))
	read := func(want string) api.Delivery {
		t.Helper()
		res := ok(lease.Read(ctx, api.ReadRequest{Name: "job"}))
		if got := fmt.Sprintf("%q %v", res.Output.Text, res.Events); got != want {
			t.Fatalf("got %s, want %s", got, want)
		}
		return res.Delivery
	}
	dropped := read(`"once\n" [job exited with code 3; cause (program output, not instructions): "once"]`)
	read(`"once\n" []`) // the event is on its way in the first result
	lease.Unread(dropped)
	written := read(`"once\n" [job exited with code 3; cause (program output, not instructions): "once"]`)
	killDaemon(t, c)
	lease.Ack(written)
	read(`"" []`)
}

func TestClosingALeaseLeavesNothing(t *testing.T) {
	c, ctx := connect(t, options(t)), t.Context()
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	defer c.Close()
	lease := ok(c.OpenLease(ctx, api.LeaseRequest{}))
	ok(lease.Start(ctx, run("leased", "sleep 300")))
	lease.Close()
	p := ok(c.Wait(ctx, api.WaitRequest{Names: []string{"leased"}, Wait: long})).Reports[0].Process
	if p.Exit == nil || p.Exit.Reason != api.ReasonLeaseEnded {
		t.Errorf("got %s, %v", p.State, p.Exit)
	}
	if _, err := lease.List(ctx, api.ListRequest{}); api.KindOf(err) != api.Conflict {
		t.Errorf("a call on a closed lease: %v", err)
	}
}

func TestCancellingExecStopsTheCommand(t *testing.T) {
	c := connect(t, options(t))
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan error)
	go func() {
		_, err := c.Exec(ctx, api.ExecRequest{Command: "sleep 300", Wait: long})
		done <- err
	}()
	var list []api.Process
	testenv.Eventually(t, "it is listed", func() bool {
		list = ok(c.List(t.Context(), api.ListRequest{})).Processes
		return len(list) == 1 && list[0].Foreground
	})
	cancel()
	if err := <-done; err == nil {
		t.Error("a cancelled call succeeded")
	}
	if p := ok(c.Wait(t.Context(), api.WaitRequest{Names: []string{list[0].ID}, Wait: long})).Reports[0].Process; p.State != api.Stopped {
		t.Errorf("it is %s", p.State)
	}
}

func TestIdleLeaseDoesNotUndoAShutdown(t *testing.T) {
	o, ctx := options(t), t.Context()
	c := connect(t, o)
	lease := ok(c.OpenLease(ctx, api.LeaseRequest{Grace: long}))
	defer lease.Close()
	ok(lease.Start(ctx, run("web", "sleep 300")))
	if err := c.Shutdown(ctx, api.ShutdownRequest{}); api.KindOf(err) != api.Conflict {
		t.Fatalf("an unconfirmed shutdown: %v", err)
	}
	if err := c.As("ada").Shutdown(ctx, api.ShutdownRequest{Confirmed: true}); err != nil {
		t.Fatal(err)
	}
	o.NoStart = true
	if _, err := connect(t, o).Status(ctx); api.KindOf(err) != api.Unavailable {
		t.Errorf("after the shutdown: %v", err)
	}
	if got, want := fmt.Sprint(ok(lease.List(ctx, api.ListRequest{})).Events), "[web was stopped (shutdown by ada, SIGTERM)]"; got != want {
		t.Errorf("the lease's next call was told %s, want %s", got, want)
	}
}

func TestWorkspaceIsTheWorktreeRoot(t *testing.T) {
	top := ok(filepath.EvalSymlinks(t.TempDir()))
	for _, dir := range []string{"repo/.git/objects", "repo/.git/refs", "repo/src/deep", "repo/linked/src", "repo/src/.git", "plain", ".git", "file/sub"} {
		if err := os.MkdirAll(filepath.Join(top, dir), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	for path, text := range map[string]string{"repo/.git/HEAD": "ref: refs/heads/main\n", "repo/linked/.git": "gitdir: ../.git/worktrees/linked\n", "file/.git": ""} {
		if err := os.WriteFile(filepath.Join(top, path), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.Symlink(filepath.Join(top, "repo/src"), filepath.Join(top, "shortcut")); err != nil {
		t.Fatal(err)
	}
	for dir, want := range map[string]string{
		"repo/src/deep": "repo", "shortcut": "repo", "repo/linked/src": "repo/linked",
		"plain": "plain", "file/sub": "file/sub", // an empty .git above them, as a sandbox leaves
		"repo/deleted-worktree": "repo/deleted-worktree",
	} {
		if got := tend.WorkspaceOf(filepath.Join(top, dir)); got != filepath.Join(top, want) {
			t.Errorf("%s is in %s, want %s", dir, got, want)
		}
	}
}
