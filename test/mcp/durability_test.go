//go:build linux

package mcp_test

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/tend/tend/internal/testenv"
)

func TestNothingIsLostWhenAFrozenDaemonIsKilled(t *testing.T) {
	w, a := connected(t)
	release := w.gate("release")
	server := a.start("server", "sleep 300").number("pid")
	job := a.start("job", ": <release; seq 1000; exit 7").number("pid")

	daemon := w.status().DaemonPID
	signal(t, daemon, syscall.SIGSTOP)
	release.open()
	testenv.Eventually(t, "the job has exited", func() bool { return !alive(job) })
	signal(t, daemon, syscall.SIGKILL)

	a.wait("job").has("state: exited", "exit_code: 7").prints(sequence(1, 1000))
	contains(t, a.list().text, fmt.Sprintf("server  (pid %d, alive)", server))
	a.stop("server").has("exited: true")
}

func TestBlockedCallsRideOutADaemonCrash(t *testing.T) {
	w, a := connected(t)
	finish, finishExec := w.gate("finish"), w.gate("finish-exec")
	a.start("job", "echo one; : <finish; echo two; exit 5")
	exec := a.begin("shell_exec", object{"command": "echo once >>runs; : <finish-exec; echo done", "wait_seconds": 300})
	wait := a.block("process_wait", object{"names": "job", "wait_seconds": 300})
	w.killDaemon()
	finish.open()
	wait.result().has("woke: exit", "exit_code: 5").prints("one\ntwo\n")
	finishExec.open()
	exec.result().has("exit_code: 0").shows("done\n")
	if runs := w.read("runs"); runs != "once\n" {
		t.Errorf("the command ran %q", runs)
	}
}

func TestCursorsMonitorsAndEventsOutliveTheDaemon(t *testing.T) {
	w, a := connected(t)
	more, finish := w.gate("more"), w.gate("finish")
	a.start("web", "echo up; : <more; echo ERROR late; sleep 300", object{"ready_pattern": "up", "monitor": object{"filter": "ERROR", "cooldown_ms": 0}})
	a.start("build", ": <finish; exit 3")
	finish.open()
	w.awaitEnd("build")

	w.killDaemon()
	a.list().announces("build", "code 3")
	w.killDaemon()
	a.list().omits("event")
	more.open()
	a.call("process_wait", object{"until": "event"}).has("woke: event").announces("ERROR late")
	lacks(t, a.output("web").output(), "up")
}

func TestQuickFailureNeverLosesItsOutput(t *testing.T) {
	_, a := connected(t)
	for i := 0; i < 200 && !t.Failed(); i++ {
		if i%2 == 0 {
			a.exec("echo boom >&2; exit 1").has("exit_code: 1").shows("--- stderr ---\nboom\n")
		} else {
			a.start("job", "echo boom >&2; exit 1")
			a.wait("job").has("exit_code: 1").prints("boom\n")
		}
	}
}

func TestFloodStaysBounded(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	w.configure("[limits]\nlog = \"10M\"\n")
	a := w.connect()
	a.start("flood", "echo START; yes | head -c 300000000; echo END")
	r := a.wait("flood", object{"wait_seconds": 300}).has("exit_code: 0").shows("START\n", "END\n")
	if !regexp.MustCompile(`gone|dropped|lost`).MatchString(r.text) {
		t.Errorf("the gap is not stated in:\n%s", r.text)
	}

	var disk int64
	must(t, filepath.Walk(filepath.Join(w.home, "logs"), func(_ string, info fs.FileInfo, err error) error {
		if err == nil {
			disk += info.Size()
		}
		return err
	}))
	if disk > 11<<20 {
		t.Errorf("the logs take %d bytes", disk)
	}
	status := w.status()
	for _, pid := range []int{status.KeeperPID, status.DaemonPID, a.cmd.Process.Pid} {
		if peak := peakMemoryKiB(t, pid); peak > 150<<10 {
			t.Errorf("pid %d took %d KiB", pid, peak)
		}
	}
}

func peakMemoryKiB(t *testing.T, pid int) int {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	must(t, err)
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	peak, err := strconv.Atoi(strings.Fields(rest)[0])
	must(t, err)
	return peak
}

func TestAgentCarriesOnAfterThePersonStopsEverything(t *testing.T) {
	w, a := connected(t)
	a.start("web", "sleep 300")
	w.tend("daemon", "stop", "--yes")
	w.wantRunning("sleep", 0)
	a.output("web").has("state: stopped", "reason: shutdown")
	a.exec("echo hi").shows("hi\n")
}

func TestAnExecWhoseKeeperDiedSaysSo(t *testing.T) {
	w, a := connected(t)
	blocked := a.block("shell_exec", object{"command": "sleep 300"})
	w.awaitRunning("sleep", 1)
	signal(t, w.status().KeeperPID, syscall.SIGKILL)
	blocked.result().has("exit_code: -1", "state: lost")
}
