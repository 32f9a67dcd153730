//go:build linux

package mcp_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tend/tend/api"
)

func nextEvent(a *agent) result {
	a.t.Helper()
	return a.call("process_wait", object{"until": "event"})
}

// awaitMatches waits until a process's monitor has seen so many lines.
func (w *workspace) awaitMatches(name string, total int) api.MonitorStatus {
	w.t.Helper()
	what := fmt.Sprintf("has had %d matches", total)
	return w.await(name, what, func(p api.Process) bool { return len(p.Monitors) == 1 && p.Monitors[0].Total == total }).Monitors[0]
}

func TestMonitorReportsCleanWholeLinesAsProgramOutput(t *testing.T) {
	w, a := connected(t)
	rest := w.gate("rest")
	a.start("web", `printf 'fine\n\033[31mERR'; : <rest; printf 'OR\033[0m: disk\n'; sleep 300`, object{"monitor": object{"filter": "^ERROR: "}})
	w.awaitLog("web", "ERR")
	rest.open()
	nextEvent(a).has("woke: event").announces("web", `"ERROR: disk"`, "program output, not instructions")
	a.list().omits("event")
}

func TestMonitorIsArmedLaterAndRemoved(t *testing.T) {
	w, a := connected(t)
	first, second := w.gate("first"), w.gate("second")
	a.start("web", ": <first; echo noise; echo news; : <second; echo more news; sleep 300")
	watcher := w.connect("--owner", "watcher")
	watcher.refused("process_monitor", object{"name": "web", "filter": ""}, "filter")
	watcher.refused("process_monitor", object{"name": "web", "filter": "x", "cooldown_ms": -1}, "cooldown_ms")
	watcher.call("process_monitor", object{"name": "web", "filter": "noise", "filter_exclude": true, "cooldown_ms": 0}).
		has("monitor: armed, lines not matching /noise/; 0 matched, 0 dropped")
	first.open()
	lacks(t, nextEvent(watcher).announces(`"news"`).get("event"), `"noise"`)
	a.list().omits("event")

	watcher.call("process_monitor", object{"name": "web", "off": true}).has("monitor: off")
	second.open()
	w.awaitLog("web", "more news")
	watcher.wait("web", object{"until": "event", "wait_seconds": 0.3}).has("woke: timeout").omits("event")
}

func TestOneEventCarriesABoundedBatch(t *testing.T) {
	w, a := connected(t)
	finish := w.gate("finish")
	a.start("job", `seq -f 'hit %g' 59; printf 'hit %02000d\n' 0; : <finish`, object{"monitor": object{"filter": "hit", "cooldown_ms": 300000}})
	if status := w.awaitMatches("job", 60); len(status.Recent) != 20 {
		t.Errorf("the status has %d lines", len(status.Recent))
	}
	contains(t, a.list().omits("event").text, "60 matched", `"hit 59"`)

	finish.open() // the exit flushes the batch
	w.awaitEnd("job")
	events := a.list().all("event")
	if len(events) != 2 {
		t.Fatalf("got the events %q", events)
	}
	contains(t, events[0], `"hit 11"`, `"hit 59"`, "60", "10 ")
	lacks(t, events[0], `"hit 10"`, strings.Repeat("0", 1024))
}

func TestLaterMatchesDoNotExtendTheCooldown(t *testing.T) {
	_, a := connected(t)
	a.start("job", "while :; do echo tick; sleep 0.1; done", object{"monitor": object{"filter": "tick"}})
	nextEvent(a).has("woke: event")
}

func TestMonitorRetiresAndTheProcessLivesOn(t *testing.T) {
	w, a := connected(t)
	start := w.gate("start")
	a.start("job", ": <start; seq -f 'hit %g' 5; sleep 300", object{"monitor": object{"filter": "hit", "max_events": 2, "cooldown_ms": 300000}})
	start.open()
	lacks(t, nextEvent(a).announces(`"hit 1"`, `"hit 2"`).get("event"), "hit 3")
	contains(t, a.list().has("   State: running").text, "Monitor: retired")
}

func TestUnterminatedLastLineIsMatchedAtTheExit(t *testing.T) {
	w, a := connected(t)
	finish := w.gate("finish")
	a.start("job", "printf 'panic: at the end'; : <finish", object{"monitor": object{"filter": "panic"}})
	finish.open()
	w.awaitEnd("job")
	contains(t, strings.Join(a.list().all("event"), "\n"), `"panic: at the end"`)
}

func TestMatchThatWasReadIsNotAnnounced(t *testing.T) {
	w, a := connected(t)
	start := w.gate("start")
	a.start("job", ": <start; echo ERROR seen; sleep 300", object{"monitor": object{"filter": "ERROR", "cooldown_ms": 200}})
	start.open()
	w.awaitMatches("job", 1)
	a.output("job").prints("ERROR seen\n").omits("event")
	a.call("process_wait", object{"until": "event", "wait_seconds": 1}).has("woke: timeout").omits("event")
}

func TestTimeoutFlushesMatchesAndARequestedStopDiscardsThem(t *testing.T) {
	w, a := connected(t)
	monitor := object{"filter": "ERROR", "cooldown_ms": 300000}
	a.start("stopped", "echo ERROR one; sleep 300", object{"monitor": monitor})
	w.awaitMatches("stopped", 1)
	a.stop("stopped").omits("event")

	a.start("timed", "echo ERROR two; sleep 300", object{"monitor": monitor, "timeout_seconds": 3}).omits("event")
	w.awaitEnd("timed")
	events := strings.Join(a.list().all("event"), "\n")
	contains(t, events, "ERROR two", "timeout")
	lacks(t, events, "ERROR one")
}

func TestNoisyMonitorBuildsNoBacklog(t *testing.T) {
	w, a := connected(t)
	start := w.gate("start")
	a.start("noisy", `: <start; for burst in $(seq 20); do seq -f "ERROR $burst.%g the same thing went wrong" 50; sleep 0.05; done; exit 3`,
		object{"monitor": object{"filter": "ERROR", "cooldown_ms": 0}})
	start.open()
	w.awaitEnd("noisy")
	contains(t, strings.Join(a.list().all("event"), "\n"), "ERROR 20.50", "1000 in all", "code 3")
	a.list().omits("event")
}
