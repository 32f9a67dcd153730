//go:build linux

package mcp_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/testenv"
)

func TestStopEndsNestedBackgroundChildren(t *testing.T) {
	w, a := connected(t)
	a.start("job", `sh -c 'sleep 300 & sleep 300 & wait' & wait`)
	w.awaitRunning("sleep", 2)
	a.stop("job").has("exited: true")
	w.wantRunning("sleep", 0)
	w.wantRunning("sh", 0)
}

func stopsADetachedChildThatIgnoresTerm(w *workspace) {
	a := w.connect()
	a.start("job", `(env -i setsid /bin/sh -c 'trap "" TERM; exec /bin/sleep 300' &); sleep 300`, object{"stop_grace_seconds": 0.2})
	w.awaitRunning("sleep", 2)
	a.stop("job").has("exited: true", "signal: SIGKILL")
	w.wantRunning("sleep", 0)
}

func TestStopEndsADetachedChildThatIgnoresTerm(t *testing.T) {
	t.Parallel()
	stopsADetachedChildThatIgnoresTerm(newWorkspace(t))
}

func TestStopNeedsNoPrivilege(t *testing.T) {
	t.Parallel()
	const nobody = 65534
	dir, err := os.MkdirTemp("", "nobody")
	must(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	if os.Chown(dir, nobody, nobody) != nil {
		t.Skip("we are not root, so every other test runs with no privilege")
	}
	w := &workspace{t: t, home: filepath.Join(dir, "state"), dir: dir, user: &syscall.Credential{Uid: nobody, Gid: nobody}}
	t.Cleanup(func() { w.tend("daemon", "stop", "--yes") })
	stopsADetachedChildThatIgnoresTerm(w)
}

func TestForeignSignalIsNoExitCode(t *testing.T) {
	_, a := connected(t)
	a.start("job", "echo working; kill -KILL $$")
	a.wait("job").has("woke: exit", "state: exited", "signal: SIGKILL").omits("exit_code", "reason", "by").prints("working\n")
}

func TestRequestedStopIsNoFailure(t *testing.T) {
	w, a := connected(t)
	a.start("job", "sleep 300", object{"restart": "always"})
	a.start("other", "tail -f /dev/null")
	a.stop("job").omits("event")
	a.output("job").has("state: stopped", "reason: requested", "by: tester", "signal: SIGTERM").omits("exit_code", "restarts", "event")
	a.wait("other", object{"until": "event", "wait_seconds": 1}).has("woke: timeout").omits("event")
	w.wantRunning("sleep", 0)
}

func TestLeftoverHoldsNothingUpAndCanBeStopped(t *testing.T) {
	w, a := connected(t)
	r := a.exec("setsid sleep 300 & echo done").has("exit_code: 0").shows("done\n")
	if leftover := r.number("leftovers"); !alive(leftover) {
		t.Fatalf("the leftover %d is not alive", leftover)
	}
	a.list().has("   Leftovers: " + r.get("leftovers"))
	a.stop(r.get("name")).has("exited: true")
	if alive(r.number("leftovers")) {
		t.Error("the leftover outlived the stop")
	}
	w.wantRunning("sleep", 0)
}

// bystander starts a sleep that tend knows nothing of.
func bystander(w *workspace) *exec.Cmd {
	cmd := exec.Command("sleep", "300")
	cmd.Dir = w.dir
	must(w.t, cmd.Start())
	w.t.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	return cmd
}

func TestStopTouchesOnlyTheOneNamed(t *testing.T) {
	w, a := connected(t)
	outside := bystander(w).Process.Pid
	first, second := a.start("first", "exec sleep 300").number("pid"), a.start("second", "exec sleep 300").number("pid")
	a.stop("first")
	if alive(first) || !alive(second) || !alive(outside) {
		t.Errorf("alive: first %v, second %v, the one outside %v", alive(first), alive(second), alive(outside))
	}
}

// It runs alone, since it chooses the next pid of the tests' own namespace.
func TestStopSparesWhoeverNowHasTheSavedPID(t *testing.T) {
	if !testenv.Isolated() {
		t.Skip("pids can be chosen only in a PID namespace of our own")
	}
	w := newWorkspace(t)
	a := w.connect()
	pid := a.start("job", "true").number("pid")
	a.wait("job").has("exit_code: 0")
	w.killDaemon()
	a.list()

	testenv.Eventually(t, "a bystander has the same pid", func() bool {
		if err := os.WriteFile("/proc/sys/kernel/ns_last_pid", []byte(strconv.Itoa(pid-1)), 0); err != nil {
			t.Skipf("this system does not let us choose a pid: %v", err)
		}
		return bystander(w).Process.Pid == pid
	})
	a.stop("job", object{"force": true}).has("exited: true", "signal: none")
	if !alive(pid) {
		t.Error("the bystander was killed")
	}
}

func TestMemoryLimitEndsOnlyThatTree(t *testing.T) {
	testenv.Need(t, "python3")
	w, a := connected(t)
	neighbour := a.start("neighbour", "sleep 300").number("pid")
	a.start("hog", `python3 -c 'import time; held = b"x" * (200 << 20); time.sleep(300)' & wait`, object{"memory_limit_mb": 50})
	a.wait("hog").has("state: stopped", "reason: memory_limit")
	w.wantRunning("python3", 0)
	if !alive(neighbour) {
		t.Error("the neighbour ended too")
	}
}

func TestTimeoutBelongsToItsRun(t *testing.T) {
	_, a := connected(t)
	a.start("job", "sleep 300", object{"timeout_seconds": 2})
	a.stop("job")
	a.start("job", "sleep 300")
	// By the time that this later timeout has struck, so would the first have.
	a.start("clock", "echo begun; sleep 300", object{"timeout_seconds": 3})
	a.wait("clock").has("state: stopped", "reason: timeout").prints("begun\n")
	a.output("job").has("state: running")
}

func TestStopSignalAndStopCommand(t *testing.T) {
	w, a := connected(t)
	a.start("job", `trap 'echo interrupted >>order; exit' INT; echo armed; while :; do sleep 1; done`,
		object{"ready_pattern": "armed", "stop_signal": "INT", "stop_command": "echo asked >>order", "stop_grace_seconds": 30})
	a.stop("job").has("signal: SIGINT", "exited: true")
	if order := w.read("order"); order != "asked\ninterrupted\n" {
		t.Errorf("got %q", order)
	}
}

func TestBulkStopsReachOnlyTheCallersOwn(t *testing.T) {
	w, a := connected(t)
	other := w.connect()
	other.start("theirs", "sleep 300", object{"capability": "watch"})
	for i := range 2 {
		a.start(fmt.Sprint("watcher", i), "sleep 300", object{"capability": "watch"})
	}
	a.start("server", "sleep 300")

	a.call("process_kill", object{"capability": "watch"}).has("stopped: 2", "name: watcher0", "name: watcher1")
	a.call("process_kill", object{"all": true}).has("stopped: 1", "name: server")
	a.call("process_kill", object{"all": true}).has("stopped: 0")
	if state := w.show("theirs").State; state != api.Running {
		t.Errorf("the other agent's process is %s", state)
	}
}

func TestBulkStopIsParallel(t *testing.T) {
	w, a := connected(t)
	w.gate("meeting")
	// Neither can end before the other has been asked to.
	for name, meet := range map[string]string{"reader": ": <meeting", "writer": ": >meeting"} {
		a.start(name, "trap '"+meet+"; exit' TERM; echo armed; sleep 300 & wait", object{"ready_pattern": "armed", "stop_grace_seconds": 30})
	}
	lacks(t, a.call("process_kill", object{"all": true}).has("stopped: 2").text, "SIGKILL")
}

func TestReuseOfWhatIsBeingStoppedStartsAnother(t *testing.T) {
	w, a := connected(t)
	slow := w.gate("slow")
	old := a.start("web", "sleep 300", object{"stop_command": ": <slow"})
	stopped := a.begin("process_kill", object{"name": "web"})
	w.await("web", "is stopping", func(p api.Process) bool { return p.State == api.Stopping })

	again := a.block("process_start", object{"name": "web", "command": "sleep 300", "reuse": true})
	slow.open()
	stopped.result().has("exited: true")
	if fresh := again.result().has("state: running").omits("reused"); fresh.get("id") == old.get("id") {
		t.Error("it returned the process that was being stopped")
	}
}

func TestForceEndsTheStopCommandToo(t *testing.T) {
	w, a := connected(t)
	a.start("web", "sleep 300", object{"stop_command": "exec tail -f /dev/null"})
	polite := a.block("process_kill", object{"name": "web"})
	w.awaitRunning("tail", 1)

	a.stop("web", object{"force": true}).has("exited: true").omits("note")
	w.wantRunning("tail", 0)
	polite.result().has("exited: true")
}

func TestLeftoversBehindAReusedNameAreStoppedByIt(t *testing.T) {
	w, a := connected(t)
	a.start("job", "tail -f /dev/null & echo done")
	w.awaitEnd("job")
	w.awaitRunning("tail", 1)
	a.start("job", "sleep 300")

	a.stop("job").has("exited: true")
	w.wantRunning("tail", 1)
	a.stop("job").has("exited: true", "signal: SIGTERM")
	w.wantRunning("tail", 0)
}

func TestAStopOfLeftoversNamesItsSignal(t *testing.T) {
	w, a := connected(t)
	for range 20 {
		a.start("job", "sleep 300 & echo done")
		w.awaitEnd("job")
		a.stop("job").has("exited: true", "signal: SIGTERM")
	}
}
