//go:build linux

package mcp_test

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

func (r result) within(size int) result {
	r.t.Helper()
	if len(r.text) > size {
		r.t.Errorf("the reply has %d bytes, want at most %d:\n%s", len(r.text), size, r.text)
	}
	return r
}

func TestRepliesAboutManyProcessesKeepToTheirBudget(t *testing.T) {
	const many = 200
	w, a := connected(t)
	for i := range many {
		a.start(fmt.Sprint("job", i), "echo started; exec sleep 300")
	}
	a.start("broken", "echo 'error: no route'; exit 3")
	w.awaitEnd("broken")

	list := a.call("process_list", object{"all": true}).within(8000)
	contains(t, list.text, "Found 201 process(es):\n\n🔴 broken ", "Cause: error: no route", "🟢 job100: running")
	needed := regexp.MustCompile(`max_bytes: (\d+)`).FindStringSubmatch(list.text)
	size, err := strconv.Atoi(needed[1])
	must(t, err)
	if full := a.call("process_list", object{"all": true, "max_bytes": size}); strings.Count(full.text, "Log path: ") != many+1 {
		t.Errorf("%d bytes do not list all in full", size)
	}

	wait := a.call("process_wait", object{"wait_seconds": 0.01, "max_bytes": 500}).within(600)
	contains(t, wait.get("left_out"), " running); process_list")
	a.call("process_wait", object{"wait_seconds": 0.01}).within(8000)

	a.call("process_kill", object{"all": true}).has("stopped: 200", "gone: 200").within(500)
	w.wantRunning("sleep", 0)
}

func TestAWaitForManyPutsTheFailureFirstAndLosesNoOutput(t *testing.T) {
	const many = 100
	w, a := connected(t)
	var names []string
	for i := range many {
		names = append(names, fmt.Sprint("job", i))
		a.start(names[i], fmt.Sprintf("echo result %d; exit %d", i, i/(many-1)))
		w.awaitEnd(names[i])
	}

	wait := a.call("process_wait", object{"names": names, "until": "exit", "min_completed": many, "max_bytes": 500}).within(1000)
	wait.has("name: job99", "exit_code: 1", "cause: result 99")
	contains(t, wait.get("left_out"), " succeeded)")
	for i, name := range names[:many-1] {
		if line := fmt.Sprintf("result %d\n", i); !strings.Contains(wait.text, line) {
			a.output(name).prints(line)
		}
	}
}

func TestManyEventsComeInTurn(t *testing.T) {
	const many = 120
	w, a := connected(t)
	for i := range many {
		a.start(fmt.Sprint("job", i), "exec sleep 300")
	}
	w.tend("stop", "--all")
	first := a.list().within(8000)
	told := len(first.all("event"))
	contains(t, first.get("more_events"), fmt.Sprint(many-told, ", "))
	for range 3 {
		told += len(a.list().within(8000).all("event"))
	}
	if told != many {
		t.Errorf("%d events, want %d", told, many)
	}
}
