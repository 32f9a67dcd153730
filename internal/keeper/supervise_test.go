//go:build unix

package keeper

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/tend/tend/internal/keeper/proto"
	"github.com/tend/tend/internal/sys/tree"
	"github.com/tend/tend/internal/testenv"
)

func findRun(t testing.TB, runs []proto.RunInfo, id string) proto.RunInfo {
	t.Helper()
	i := slices.IndexFunc(runs, func(info proto.RunInfo) bool { return info.Run == id })
	if i < 0 {
		t.Fatalf("%s is not among %+v", id, runs)
	}
	return runs[i]
}

func TestNothingIsLostWhileTheDaemonIsFrozen(t *testing.T) {
	r := startRig(t)
	before := r.Hello()
	server := r.start("cat", openStdin, func(s *proto.Spec) { s.Meta = []byte("\377meta") })
	j := r.start(`until [ -e go ]; do sleep 0.01; done; seq 100000; exit 7`)
	must(t, r.Watch(j.Log, 0))
	must(t, syscall.Kill(r.daemon, syscall.SIGSTOP))
	must(t, os.WriteFile(r.home.Path("go"), nil, 0o600))
	testenv.Eventually(t, "the exit is on disk", func() bool { return len(proto.SavedExits(r.home)) == 1 })
	r.killDaemon()

	hello := r.Hello()
	equal(t, "keeper", fmt.Sprint(hello.Protocol, hello.PID, hello.Life, hello.Version), fmt.Sprint(1, r.process.Process.Pid, before.Life, "test"))
	equal(t, "exit", ending(findRun(t, hello.Runs, j.Run).Exit), "7")
	equal(t, "lines", strings.Count(j.output(), "\n"), 100000)
	info := findRun(t, hello.Runs, server.Run)
	equal(t, "server", fmt.Sprint(info.PID, info.Mark, " ", ending(info.Exit), string(info.Meta)), fmt.Sprint(server.PID, server.Mark, " running", string(server.Meta)))
	server.send("still here")
	server.awaitOutput("still here")
}

func TestHelloHasEveryRunHoweverLarge(t *testing.T) {
	r := startRig(t)
	sizes := []int{0, 1 << 20, 10, 40 << 10, 40 << 10, 1}
	var jobs []*job
	for _, size := range sizes {
		jobs = append(jobs, r.start("true", func(s *proto.Spec) { s.Meta = make([]byte, size) }))
	}
	r.killDaemon()
	runs := r.Hello().Runs
	equal(t, "runs", len(runs), len(jobs))
	for i, j := range jobs {
		equal(t, "size of Meta", len(findRun(t, runs, j.Run).Meta), sizes[i])
	}
}

func TestExitsOutliveTheKeeperUntilReleased(t *testing.T) {
	r := startRig(t)
	kept := r.start("exit 0", func(s *proto.Spec) { s.Meta = []byte("meta") })
	kept.exit()
	for range 200 { // enough for the file to be compacted
		j := r.start("exit 1", func(s *proto.Spec) { s.Meta = bytes.Repeat([]byte("key"), 3000) })
		j.exit()
		must(t, r.Release(j.Run))
	}
	testenv.Eventually(t, "one exit is held", func() bool { return len(proto.SavedExits(r.home)) == 1 })
	if text, _ := os.ReadFile(r.home.Exits()); bytes.Contains(text, []byte("a2V5")) || len(text) > 2*maxBlank { // "key", in base64
		t.Errorf("released runs are still in the %d bytes on disk", len(text))
	}
	life := r.Hello().Life
	must(t, r.process.Process.Kill())
	_ = receive(t, r.ended)

	r.serve()
	r.connect()
	hello := r.Hello()
	info := findRun(t, hello.Runs, kept.Run)
	if len(hello.Runs) != 1 || hello.Life == life || !info.Inherited || ending(info.Exit) != "0" || string(info.Meta) != "meta" {
		t.Errorf("got %+v", hello)
	}
	equal(t, "a stop's exit", ending(kept.stop(0).Exit), "0")
	must(t, r.Release(kept.Run))
	testenv.Eventually(t, "no exit is held", func() bool { return len(proto.SavedExits(r.home)) == 0 })
}

func TestDaemonIsRestartedAnyNumberOfTimes(t *testing.T) {
	r := startRig(t)
	for range 3 * startAttempts {
		r.killDaemon()
	}
	must(t, r.home.SetBinary(r.copyProgram(r.program, "newer")))
	must(t, r.Close()) // the daemon exits with 0
	r.connect()
	equal(t, "the next daemon", tree.Describe([]int{r.daemon})[0].Command, r.home.Path("newer")+" daemon run")
}

func TestGivingUpOnTheDaemon(t *testing.T) {
	r := newRig(t)
	broken := r.home.Path("broken")
	must(t, os.WriteFile(broken, []byte("bad settings"), 0o600))
	equal(t, "launch", fmt.Sprint(r.home.Launch(r.program)), "cannot start tend: bad settings")
	testenv.Eventually(t, "the idle keeper leaves", func() bool { return !r.home.KeeperRunning() })

	must(t, os.Remove(broken))
	r.serve()
	r.connect()
	j := r.start("cat", openStdin)
	testenv.Eventually(t, "the old failure is cleared", func() bool { return r.home.Failure() == nil })
	must(t, os.WriteFile(broken, []byte("worse settings"), 0o600))
	must(t, syscall.Kill(r.daemon, syscall.SIGKILL))
	testenv.Eventually(t, "the keeper gives up", func() bool { return r.home.Failure() != nil })
	equal(t, "launch", fmt.Sprint(r.home.Launch(r.program)), "worse settings")

	must(t, os.Remove(broken))
	must(t, r.home.Launch(r.program))
	r.connect()
	j.send("still here")
	j.awaitOutput("still here")
}

func TestDeletedSocketGetsANewDaemon(t *testing.T) {
	r := startRig(t)
	for _, names := range [][]string{{"api.sock"}, {"knock", "api.sock"}} {
		for _, name := range names {
			must(t, os.Remove(r.home.Path(name)))
		}
		testenv.Eventually(t, "there is a socket again", func() bool {
			must(t, r.home.Launch(r.program))
			return !r.home.SocketMissing()
		})
		r.connect()
	}
}

func TestALaunchRightAfterADeletionStartsNoRival(t *testing.T) {
	r := startRig(t)
	j := r.start("cat", openStdin)
	for _, deletion := range []string{`rm -rf "$TEND_HOME"/*`, `rm -rf "$TEND_HOME"`, `rm "$TEND_HOME/keeper.lock"`} {
		must(t, r.command("sh", "-c", deletion).Run())
		must(t, r.home.Launch(r.program))
		r.connect()
		equal(t, deletion+": the keeper", r.Hello().PID, r.process.Process.Pid)
		j.send(deletion)
		j.awaitOutput(deletion)
	}
}

func TestDeletedStateFolder(t *testing.T) {
	r := startRig(t)
	j := r.start("cat", openStdin)
	j.send("before\n")
	j.awaitOutput("before")
	must(t, os.RemoveAll(string(r.home)))
	r.connect()
	equal(t, "the live run's pid", findRun(t, r.Hello().Runs, j.Run).PID, j.PID)
	j.send("after\n")
	j.awaitOutput("<gap>after")

	j.stop(0)
	must(t, os.RemoveAll(string(r.home)))
	must(t, receive(t, r.ended))
	if _, err := os.Stat(string(r.home)); err == nil {
		t.Error("an idle keeper made its folder again")
	}
}

func TestShutdownEndsEverything(t *testing.T) {
	r := startRig(t)
	j := r.start(`(` + sleeper + ` &); ` + sleeper)
	pids := j.pids(2)
	must(t, r.Shutdown())
	equal(t, "alive", len(alive(pids...)), 0)
	if _, err := r.Spawn(r.spec("true")); !errors.Is(err, proto.ErrShuttingDown) {
		t.Errorf("a late start: %v", err)
	}
	must(t, r.Close())
	must(t, receive(t, r.ended))
}

func TestTermEndsEverythingWithoutTheDaemonsHelp(t *testing.T) {
	t.Parallel()
	r := startRig(t)
	pids := append(r.start(sleeper).pids(1), r.daemon)
	must(t, r.process.Process.Signal(syscall.SIGTERM))
	r.notice("the daemon is told", func(n proto.Notice) bool { return n.Kind == proto.Shutdown })
	must(t, receive(t, r.ended))
	equal(t, "alive", len(alive(pids...)), 0)
}

func TestSecondKeeperIsRefused(t *testing.T) {
	t.Parallel()
	r := startRig(t)
	if said, err := r.command(r.program, "serve").CombinedOutput(); err == nil || !strings.Contains(string(said), "already running") {
		t.Errorf("got %v: %s", err, said)
	}
}

func TestTenLaunchesMakeOneDetachedKeeper(t *testing.T) {
	r := newRig(t)
	inherited, held := openWitness(r)
	var launches sync.WaitGroup
	for range 10 {
		launches.Go(func() {
			if said, err := r.command("sh", "-c", `exec "$0" launch 9>"$1"`, r.program, inherited).CombinedOutput(); err != nil {
				t.Errorf("%v: %s", err, said)
			} else if r.home.SocketMissing() {
				t.Error("Launch returned before the daemon listened")
			}
		})
	}
	launches.Wait()
	keeper := r.connectDetached()
	equal(t, "the launcher's descriptor is held", held(), false)
	if group, _ := syscall.Getpgid(keeper); group == syscall.Getpgrp() || tree.Describe([]int{keeper})[0].Parent == os.Getpid() {
		t.Error("the keeper is still attached")
	}
	if log, _ := os.ReadFile(r.home.DaemonLog()); len(log) > 0 {
		t.Errorf("daemon.log has %q", log)
	}
}

func TestInnerKeeperIsInNoOuterTree(t *testing.T) {
	for name, options := range map[string][]func(*rig){"native": nil, "portable": {portable}} {
		t.Run(name, func(t *testing.T) {
			outer, inner := startRig(t, options...), newRig(t)
			j := outer.start(inner.program+" launch && echo launched; sleep 300", func(s *proto.Spec) { s.Env = inner.env })
			j.awaitOutput("launched")
			keeper := inner.connectDetached()
			pids := append(inner.start(sleeper).pids(1), keeper, inner.daemon)
			j.stop(0)
			must(t, outer.Shutdown())
			must(t, outer.Close())
			equal(t, "alive", fmt.Sprint(alive(pids...)), fmt.Sprint(pids))
		})
	}
}

func TestDaemonLogIsBounded(t *testing.T) {
	path := t.TempDir() + "/daemon.log"
	d := openDaemonLog(path, false)
	for i := range 3000 {
		d.printf("%d %s", i, strings.Repeat("x", 1000))
	}
	newer, _ := os.ReadFile(path)
	older, _ := os.ReadFile(path + ".1")
	if total := len(newer) + len(older); total > 2*daemonLogLimit+4096 || total < daemonLogLimit || !strings.Contains(string(newer), " 2999 x") {
		t.Errorf("the files hold %d and %d bytes", len(newer), len(older))
	}
}
