//go:build linux

package mcp_test

import (
	"fmt"
	"regexp"
	"testing"
)

func TestPatternMatchesOnceAcrossWrites(t *testing.T) {
	w, a := connected(t)
	rest := w.gate("rest")
	a.start("job", "printf REA; : <rest; echo DY; sleep 300")
	wait := a.block("process_wait", object{"names": "job", "pattern": "READY"})
	rest.open()
	wait.result().has("woke: pattern", "state: running").prints("READY\n")
	a.wait("job", object{"pattern": "READY", "wait_seconds": 0.2}).has("woke: timeout")
	a.wait("job", object{"pattern": "READY", "cursor": 0}).has("woke: pattern")
}

func TestPatternSeesUnreadOutputUnlessToldFromNow(t *testing.T) {
	w, a := connected(t)
	a.start("job", "echo READY; sleep 300")
	w.awaitLog("job", "READY\n")
	a.wait("job", object{"pattern": "READY", "cursor": -1, "wait_seconds": 0.2}).has("woke: timeout")
	a.wait("job", object{"pattern": "READY"}).has("woke: pattern").prints("READY\n")
}

func TestExitEndsAWaitThatItMakesPointless(t *testing.T) {
	_, a := connected(t)
	a.start("job", "echo giving up; exit 2")
	a.wait("job", object{"pattern": "never", "wait_seconds": 300}).has("woke: exit", "exit_code: 2").prints("giving up\n")
}

func TestWaitThatRunsOutShowsTheRepeatedErrorAndUsesNothingUp(t *testing.T) {
	w, a := connected(t)
	a.start("job", "echo first; while :; do no_such_tool; sleep 1; done")
	w.awaitLog("job", "not found")
	r := a.wait("job", object{"wait_seconds": 1.5}).has("woke: timeout", "state: running").shows("no_such_tool")
	if !regexp.MustCompile(`output.*\d`).MatchString(r.notes()) {
		t.Errorf("the time since the last output is not in:\n%s", r.text)
	}
	a.output("job").shows("first\n")
}

func TestWaitForSeveral(t *testing.T) {
	w, a := connected(t)
	gates := map[string]gate{}
	for i, name := range []string{"a", "b", "c"} {
		gates[name] = w.gate(name)
		a.start(name, fmt.Sprintf(": <%s; echo %[1]s done; exit %d", name, i))
	}
	w.connect().start("theirs", "true")

	wait := a.block("process_wait", nil)
	gates["b"].open()
	wait.result().has("woke: exit", "name: b", "exit_code: 1").shows("b done\n").omits("event")

	wait = a.block("process_wait", object{"names": []string{"a", "c"}, "min_completed": 2})
	gates["a"].open()
	w.awaitEnd("a")
	gates["c"].open()
	wait.result().has("name: a", "exit_code: 0", "also: c (state: exited; exit_code: 2; cause: c done; cursor: 7)").
		shows("--- output ---\na done\n--- output of c ---\nc done\n").omits("event")
	a.refused("process_wait", object{"names": []string{"a", "nobody"}}, "nobody")
}

func TestWaitForQuiet(t *testing.T) {
	w, a := connected(t)
	a.start("job", "seq 3; sleep 300")
	w.awaitLog("job", "3\n")
	a.wait("job", object{"until": "quiet"}).has("woke: quiet").prints("1\n2\n3\n")
}

func TestPendingWaitsHoldNothingUp(t *testing.T) {
	_, a := connected(t)
	a.start("job", "sleep 300")
	var waits []pending
	for range 50 {
		waits = append(waits, a.begin("process_wait", object{"name": "job", "wait_seconds": 300}))
	}
	a.exec("echo hi").shows("hi\n")
	for _, wait := range waits {
		if len(wait.answer) > 0 {
			t.Fatalf("a wait ended early: %s", wait.value())
		}
	}
	a.stop("job")
	for _, wait := range waits {
		wait.result().has("woke: exit", "state: stopped")
	}
}

func TestExitThatNobodyWaitedForIsAnnouncedOnce(t *testing.T) {
	w, a := connected(t)
	other := w.connect()
	finish := w.gate("finish")
	a.start("job", ": <finish; exit 3")
	finish.open()
	w.awaitEnd("job")
	other.list().omits("event")

	var calls []pending
	for range 10 {
		calls = append(calls, a.begin("process_list", nil))
	}
	var events []string
	for _, call := range calls {
		events = append(events, call.result().all("event")...)
	}
	if len(events) != 1 {
		t.Fatalf("ten calls at once got the events %q", events)
	}
	contains(t, events[0], "job", "code 3")
	a.exec("true").omits("event")
}

func TestCrashWakesAWaitForEvents(t *testing.T) {
	w, a := connected(t)
	crash := w.gate("crash")
	a.start("web", ": <crash; echo fatal; exit 1", object{"restart": "on-failure"})
	wait := a.begin("process_wait", object{"until": "event"})
	crash.open()
	wait.result().has("woke: event").announces("web", "code 1")
}
