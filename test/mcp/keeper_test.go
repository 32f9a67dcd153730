//go:build linux

package mcp_test

import (
	"testing"

	"github.com/tend/tend/internal/testenv"
)

func TestStopModeMainSignalsOnlyTheMainProcess(t *testing.T) {
	_, a := connected(t)
	a.start("job", `trap 'kill -KILL $!; echo master; exit' TERM; (trap 'echo worker signalled; exit' TERM; sleep 300 & echo armed; wait) & wait`,
		object{"ready_pattern": "armed", "stop_mode": "main", "stop_grace_seconds": 30})
	a.stop("job").has("exited: true")
	lacks(t, a.output("job").shows("master").output(), "worker signalled")
	a.refused("process_start", object{"command": "true", "stop_mode": "gently"}, "stop_mode", "main")
}

func TestAnOrphanThatFitsNoTreeIsListed(t *testing.T) {
	w, a := connected(t)
	testenv.Need(t, "prlimit")
	w.write("stray", "echo 50000 >/proc/$$/timerslack_ns; exec /bin/sleep 300")
	var stopped result
	testenv.Eventually(t, "one has got away before tend first looked at its tree", func() bool {
		a.start("job", `(env -i setsid prlimit --locks=unlimited /bin/sh stray &); echo forked; exec cat`)
		w.awaitLog("job", "forked")
		w.awaitRunning("sleep", 1)
		stopped = a.stop("job")
		return len(w.running("sleep")) == 1
	})
	contains(t, stopped.notes(), "(/bin/sleep 300) was left running")
	contains(t, a.list().notes(), "(/bin/sleep 300) is an orphan")
}
