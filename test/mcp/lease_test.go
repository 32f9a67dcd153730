//go:build linux

package mcp_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/testenv"
)

func TestProcessesEndWithTheirKilledAgentUnlessKept(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	more := w.gate("more")
	a := w.connect("--grace", "0.2")
	a.start("leased", "cat >/dev/null; sleep 300")
	kept := a.start("kept", "echo before; : <more; echo after; cat", object{"keep": true})
	a.start("adopted", "tail -f /dev/null")
	w.tend("keep", "adopted")
	a.kill()

	if p := w.awaitEnd("leased"); p.State != api.Stopped || p.Exit.Reason != api.ReasonLeaseEnded {
		t.Errorf("the leased process is %s: %v", p.State, p.Exit)
	}
	w.wantRunning("cat", 0)
	w.wantRunning("sleep", 0)
	more.open()
	w.awaitLog("kept", "after")
	next := w.connect()
	next.output("kept").has("state: running").prints("before\nafter\n")
	next.output("adopted").has("state: running")
	if pid := w.show("kept").PID; pid != kept.number("pid") {
		t.Errorf("the kept process is now pid %d", pid)
	}
}

func TestNewClientTakesOverAndIsToldOnce(t *testing.T) {
	w, a := connected(t)
	finish := w.gate("finish")
	pid := a.start("web", "echo seen; sleep 300", object{"ready_pattern": "seen"}).get("pid")
	a.start("build", ": <finish; exit 3")
	a.list() // by which time the first reply has been acknowledged
	a.kill()
	ending := func(p api.Process) bool { return p.EndsAt != nil }
	w.await("web", "is ending", ending)
	finish.open()
	w.awaitEnd("build")
	contains(t, w.connect("--owner", "stranger").list().omits("note", "event").text, "Lifetime: lease, ending at ")

	next := w.connect()
	w.await("web", "is taken over with no call made", func(p api.Process) bool { return !ending(p) })
	contains(t, next.output("web").prints("").announces("build", "code 3").notes(), "taken over", "web")
	contains(t, next.list().omits("note", "event").has("   Owner: tester (yours)").text, "(pid "+pid+", alive)")
}

func TestTwoAgentsNeverCleanUpEachOthers(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	leaver, stayer := w.connect("--grace", "0"), w.connect("--grace", "0")
	leaver.start("own", "sleep 300")
	leaver.start("shared", "sleep 301")
	stayer.start("other", "sleep 302")
	stayer.start("shared", "sleep 301", object{"reuse": true}).has("reused: true")

	leaver.kill()
	w.awaitEnd("own")
	stayer.output("other").has("state: running")
	stayer.output("shared").has("state: running")
	stayer.kill()
	w.awaitRunning("sleep", 0)
}

func TestStopBySomeoneElseIsAnEvent(t *testing.T) {
	w, a := connected(t)
	a.start("web", "sleep 300")
	other := w.connect("--owner", "colleague")
	other.stop("web").omits("event")
	a.list().announces("web", "colleague")
}

func TestWorkspacesAreApart(t *testing.T) {
	w, a := connected(t)
	elsewhere := w.sibling().connect()
	id := a.start("web", "sleep 300").get("id")
	elsewhere.list().has("No background processes registered.")
	elsewhere.start("web", "sleep 300", object{"cwd": w.dir})
	a.list().has("Found 1 process(es):")
	for _, tool := range []string{"process_output", "process_kill", "process_restart"} {
		elsewhere.refused(tool, object{"name": id}, id)
	}
	elsewhere.refused("tail_log", object{"path": w.show("web").LogPath, "follow_seconds": 0})
	elsewhere.stop("web")
	a.output(id).has("state: running")
	w.sibling().connect("--workspace", w.dir).output("web").has("state: running")
}

func TestEverySubscriberSeesTheWorkspacesChanges(t *testing.T) {
	w, a := connected(t)
	a.list()
	states := make([]chan api.State, 3)
	for i := range states {
		states[i] = make(chan api.State, 100)
		client := w.observer()
		go func() {
			for change, err := range client.Watch(t.Context(), api.WatchRequest{}) {
				for _, p := range change.Processes {
					if err == nil {
						states[i] <- p.State
					}
				}
			}
		}()
	}
	allSee := func(want api.State) {
		for _, seen := range states {
			testenv.Eventually(t, "a subscriber sees "+string(want), func() bool { return len(seen) > 0 && <-seen == want })
		}
	}
	finish := w.gate("finish")
	a.start("job", ": <finish")
	allSee(api.Running)
	finish.open()
	allSee(api.Exited)
}

func TestCommandGetsItsOwnClientsEnvironment(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	w.env = []string{"ONLY_FIRST=leaked"}
	w.connect().list()

	tool := w.write("bin/second-tool", "#!/bin/sh\necho \"found [$ONLY_FIRST]\"\n")
	w.env = []string{"PATH=" + filepath.Dir(tool) + ":" + os.Getenv("PATH")}
	w.connect().exec("second-tool").has("exit_code: 0").shows("found []\n")
}

func TestAgentsCommandsOpenNoEditorOrPager(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	w.env = []string{"EDITOR=vim", "PAGER=less"}
	a := w.connect()
	const show = "echo $GIT_EDITOR $GIT_SEQUENCE_EDITOR $EDITOR $VISUAL $GIT_TERMINAL_PROMPT $PAGER $GIT_PAGER"
	a.exec(show).shows("\ntrue true true true 0 cat cat\n")
	a.exec(show, object{"env": object{"EDITOR": "ed"}}).shows("\ntrue true ed true 0 cat cat\n")
	if got := w.tend("run", "--", "echo $EDITOR $PAGER"); !strings.Contains(got, "vim less") {
		t.Errorf("the person's command got %q", got)
	}
}

func TestCwdIsRelativeToTheAgentsDirectory(t *testing.T) {
	w, a := connected(t)
	w.write("sub dir/file", "")
	a.exec("pwd", object{"cwd": "sub dir"}).shows(w.dir + "/sub dir\n")
}

func TestWhoeverRestartsAProcessHearsOfItsExit(t *testing.T) {
	w, a := connected(t)
	end := w.gate("end")
	w.tend("start", "--name", "theirs", "--", ": <end; exit 3")
	a.call("process_restart", object{"name": "theirs"})
	end.open()
	w.awaitEnd("theirs")
	a.list().announces("theirs exited with code 3")
}

func TestTheFirstClientsLimitsAndNicenessDoNotLeak(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	const report = "ulimit -f; ulimit -t; nice"
	own, err := exec.Command("sh", "-c", report).Output()
	must(t, err)
	first := w.command("start", "--name", "first", "--", report)
	first.Path, first.Args = "/bin/sh", append([]string{"sh", "-c", `ulimit -S -f 9000; ulimit -S -t 900; exec "$@"`, "sh"}, first.Args...)
	must(t, first.Run())
	w.awaitLog("first", "9000\n900\n")

	w.connect().exec(report).shows(string(own))
	if printed := w.tend("run", "--", "head", "-c", "10000000", "/dev/zero"); len(printed) != 10_000_000 {
		t.Errorf("a log was cut at %d bytes", len(printed))
	}

	nicer := w.command("run", "--", "nice")
	nicer.Path, nicer.Args = "/bin/sh", append([]string{"sh", "-c", `exec nice -n 19 "$@"`, "sh"}, nicer.Args...)
	if out, err := nicer.Output(); err != nil || string(out) != "19\n" {
		t.Errorf("a nice client's command printed %q (%v)", out, err)
	}
}
