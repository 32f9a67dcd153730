//go:build linux

package mcp_test

import (
	"fmt"
	"testing"

	"github.com/tend/tend/api"
)

func TestLongCommandMovesToTheBackground(t *testing.T) {
	w, a := connected(t)
	finish := w.gate("finish")
	r := a.exec("echo up; : <finish; echo down >&2; exit 4", object{"wait_seconds": 3}).has("state: running").omits("exit_code").shows("up\n")
	contains(t, a.list().text, fmt.Sprintf("%s  (pid %s, alive)", r.get("name"), r.get("pid")))
	finish.open()
	a.call("process_wait", object{"names": r.get("name")}).has("exit_code: 4").prints("down\n")
}

func TestPersonMovesOneOfSeveralCommandsToTheBackground(t *testing.T) {
	w, a := connected(t)
	rest, finishOther := w.gate("rest"), w.gate("other")
	other := a.begin("shell_exec", object{"command": ": <other; echo stayed", "wait_seconds": 300})
	w.awaitForeground(1)
	moved := a.begin("shell_exec", object{"command": "seq 100; : <rest; seq 101 200", "timeout_seconds": 10})
	p := w.awaitForeground(2)[1]
	w.awaitLog(p.Name, "100\n")

	w.tend("background", p.Name)
	before := moved.result().has("state: running", "woke: interrupted", "name: seq-100", fmt.Sprint("pid: ", p.PID)).stdout()
	finishOther.open()
	other.result().has("exit_code: 0").shows("stayed\n")

	// Its timeout would have struck before this one.
	a.exec("sleep 300", object{"timeout_seconds": 10}).has("reason: timeout")
	rest.open()
	if after := a.wait(p.Name).has("exit_code: 0").output(); before+after != sequence(1, 200) {
		t.Errorf("before the move:\n%s\nafter it:\n%s", before, after)
	}
}

func TestInterruptReleasesOnlyTheCallsBlockedNow(t *testing.T) {
	w, a := connected(t)
	elsewhere := w.sibling().connect()
	elsewhere.start("job", "sleep 300")
	unrelated := elsewhere.begin("process_wait", object{"wait_seconds": 300})
	a.start("job", "echo unread; sleep 300")
	exec := a.begin("shell_exec", object{"command": "sleep 300", "wait_seconds": 300})
	read := a.begin("process_output", object{"name": "job", "filter": "never", "wait_seconds": 300})
	wait := a.block("process_wait", object{"names": "job", "wait_seconds": 300})

	w.tend("interrupt")
	for _, call := range []pending{exec, read, wait} {
		call.result().has("woke: interrupted", "state: running")
	}
	a.wait("job", object{"wait_seconds": 0.1}).has("woke: timeout")
	a.output("job").prints("unread\n")
	if len(unrelated.answer) > 0 {
		t.Errorf("another workspace's wait ended: %s", unrelated.value())
	}
}

func TestQueuedMessageReleasesEveryCallUntilCleared(t *testing.T) {
	w, a := connected(t)
	a.start("job", "echo unread; sleep 300")
	w.awaitLog("job", "unread")
	w.tend("interrupt", "--hold")
	w.killDaemon()
	a.wait("job", object{"wait_seconds": 300}).has("woke: interrupted")
	a.exec("sleep 300", object{"wait_seconds": 300}).has("woke: interrupted", "state: running")

	held := func() bool {
		flag, err := w.observer().Interrupt(t.Context(), api.InterruptRequest{Action: api.InterruptStatus})
		must(t, err)
		return flag.Held
	}
	before := held()
	w.tend("interrupt", "--clear")
	if after := held(); !before || after {
		t.Errorf("the flag read %v, and once cleared %v", before, after)
	}
	a.wait("job", object{"wait_seconds": 0.1}).has("woke: timeout")
	a.output("job").prints("unread\n")
}
