//go:build linux

package mcp_test

import "testing"

func TestWaitUntilSettledGivesOneVerdictForAllWatchers(t *testing.T) {
	w, a := connected(t)
	settled := object{"until": "settled"}
	a.start("plain", "sleep 1000")
	a.refused("process_wait", settled, "nothing of yours is a watcher")

	w.write("state.txt", "good 1")
	a.start("check", "cat state.txt; grep -q good state.txt", object{"watch": "*.txt"})
	a.start("own", `while :; do if [ "$(cat state.txt)" != "$last" ]; then echo BEGIN; last=$(cat state.txt); echo "END fine"; fi; sleep 0.1; done`,
		object{"cycle_start": "^BEGIN", "cycle_pass": "^END fine", "cycle_fail": "^END broken"})
	a.call("process_wait", settled).has("verdict: pass").omits("event").shows("good 1", "END fine")

	w.write("state.txt", "bad 2")
	r := a.call("process_wait", settled).has("verdict: fail", "name: check").shows("bad 2").announces("check now fails")
	contains(t, r.get("also"), "own (verdict: pass")
	lacks(t, r.text, "good 1", "plain")
	contains(t, a.list().text, "verdict fail")
	a.wait("check", settled).has("verdict: fail").prints("bad 2")
	a.wait("own", settled).has("verdict: pass").prints("BEGIN\nEND fine\n")

	w.write("state.txt", "good 3")
	a.wait("check", settled).has("verdict: pass").prints("good 3").announces("check passes again")
	a.refused("process_wait", object{"until": "settled", "pattern": "END"}, "takes no pattern")
}
