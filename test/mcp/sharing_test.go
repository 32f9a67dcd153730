//go:build linux

package mcp_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tend/tend/api"
)

// sharing returns a workspace whose budget is on, with an agent in it.
func sharing(t *testing.T, settings string) (*workspace, *agent) {
	t.Parallel()
	w := newWorkspace(t)
	w.configure("[budget]\n" + settings)
	return w, w.connect()
}

// untilGo is a command that ends once there is a file named go.
const untilGo = "until [ -e go ]; do sleep 0.1; done"

func mentions(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in %q", part, text)
		}
	}
}

func TestAJobIsLearnedAndThenWaitsForTheBudget(t *testing.T) {
	w, a := sharing(t, "memory = '100M'\nmin_free = 1\n")
	const job = "dd if=/dev/zero bs=60M count=1 | (head -c 1 >/dev/null; nice; " + untilGo + ")"
	w.write("go", "")
	usual := a.exec(job, object{"name": "lesson"}).has("exit_code: 0").stdout()
	if usage := w.show("lesson").Usage; usage == nil || usage.PeakMemoryBytes < 60<<20 || usage.CPUTime == 0 {
		t.Fatalf("the usage after the end is %+v", usage)
	}
	must(t, os.Remove(filepath.Join(w.dir, "go")))

	a.start("first", job).has("state: running")
	other := w.connect()
	mentions(t, other.exec(job, object{"name": "second", "wait_seconds": 0}).has("state: pending").get("waiting_for"),
		"place 1 in line for the budget", "it needs 6", `behind "first"`, "about ")
	other.exec("echo light").has("exit_code: 0")
	mentions(t, w.tend("start", "persons", "--reserve", "1G", "--", "sleep 600"), "running")
	w.tend("stop", "persons")
	mentions(t, w.tend("queue"), "second", "place 1")

	w.write("go", "")
	if p := w.awaitEnd("second"); !p.Exit.Clean() {
		t.Errorf("it ended with %s", p.Exit)
	}
	if usual = strings.TrimSpace(usual); len(usual) == 1 { // else the tests themselves have a low priority
		mentions(t, w.tend("logs", "second"), "10\n")
	}
}

func TestAQueueKeepsItsOrderThroughACrash(t *testing.T) {
	w, a := connected(t)
	a.start("first", untilGo+"; echo first >>order", object{"queue": "db"})
	for _, name := range []string{"second", "third"} {
		waiting := w.sibling().connect().start(name, "echo "+name+" >>order", object{"queue": "db", "cwd": w.dir})
		mentions(t, waiting.has("state: pending").get("waiting_for"), `in the queue "db"`, "another workspace")
	}
	last := a.block("shell_exec", object{"command": "cat order", "queue": "db", "wait_seconds": 50})
	w.killDaemon()
	w.write("go", "")
	mentions(t, last.result().has("exit_code: 0").stdout(), "first\nsecond\nthird")
}

func TestAJobWithNoEnvironmentStillLendsItsQueue(t *testing.T) {
	w, a := connected(t)
	inner := "env -i TEND_HOME=" + w.home + " GORACE=\"$GORACE\" " + w.command().Path + " run --queue db -- echo inner"
	mentions(t, a.exec(inner, object{"queue": "db"}).has("exit_code: 0").stdout(), "inner")
}

// With min_free above all that the machine has, it counts as out of memory though nothing is filled.
func TestMemoryPressureStopsOnlyAnAgentsJob(t *testing.T) {
	w, a := sharing(t, "min_free = '1000000G'\n")
	const job = "dd if=/dev/zero bs=270M count=1 | sleep 600"
	w.tend("start", "--name", "mine", "--", job)
	w.await("mine", "has its memory", func(p api.Process) bool { return p.Usage != nil && p.Usage.MemoryBytes > 260<<20 })
	mentions(t, a.exec(job, object{"wait_seconds": 50}).has("reason: memory_pressure").get("error"), "it used 2", "the machine had")
	if p := w.show("mine"); p.State != api.Running {
		t.Errorf("the person's process is %s", p.State)
	}
}
