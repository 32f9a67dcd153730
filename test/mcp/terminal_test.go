//go:build linux

package mcp_test

import (
	"fmt"
	"net"
	"os"
	"strings"
	"testing"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/testenv"
)

// terminal starts a program on a terminal, and waits until it has drawn text and is reading.
func (a *agent) terminal(name, command, text string, more ...object) result {
	a.t.Helper()
	a.start(name, command, merged(object{"terminal": true}, more))
	return a.awaitScreen(name, text)
}

// awaitScreen is for programs that may pause, on a busy machine, before they have answered.
func (a *agent) awaitScreen(name, text string) (r result) {
	a.t.Helper()
	defer func() {
		if a.t.Failed() {
			a.t.Logf("the last reply:\n%s", r.text)
		}
	}()
	testenv.Eventually(a.t, fmt.Sprintf("%s shows %q and waits for input", name, text), func() bool {
		r = a.output(name, object{"screen": true})
		return strings.Contains(r.output(), text) && len(r.all("waiting_for_input")) > 0
	})
	return r
}

func TestPythonKeepsItsVariablesAcrossADaemonCrash(t *testing.T) {
	testenv.Need(t, "python3")
	w, a := connected(t)
	a.terminal("py", "python3 -q", ">>>")
	a.input("py", object{"text": "x = 6 * 7"}).has("woke: input", "waiting_for_input: true")
	w.killDaemon()
	a.input("py", object{"text": "x + 1000"}).has("woke: input").shows("1042\n", ">>>")
	a.input("py", object{"eof": true})
	a.wait("py").has("exit_code: 0")
}

func TestNodeREPL(t *testing.T) {
	w, a := connected(t)
	a.terminal("js", "node", ">", object{"env": object{"HOME": w.dir}})
	r := a.input("js", object{"text": "[1, 2, 3].map(n => n * 111)"}).has("waiting_for_input: true").shows("[ 111, 222, 333 ]")
	lacks(t, r.text, "\x1b")
	a.input("js", object{"keys": []string{"Up", "Enter"}}).shows("[ 111, 222, 333 ]")
	a.input("js", object{"text": ".exit"})
	a.wait("js").has("exit_code: 0")
}

func TestNpmInit(t *testing.T) {
	w, a := connected(t)
	a.terminal("init", "npm init", "package name:", object{"env": object{"HOME": w.dir, "npm_config_update_notifier": false}})
	r := a.input("init", object{"text": "typed-by-agent"})
	for questions := 0; !strings.Contains(r.output(), "Is this OK?"); questions++ {
		if r.has("state: running"); questions > 20 {
			t.Fatalf("still asking:\n%s", r.text)
		}
		r = a.input("init", object{"keys": "Enter"})
	}
	a.input("init", object{"text": "yes"})
	a.wait("init", object{"pattern": "never printed"}).has("exit_code: 0")
	contains(t, w.read("package.json"), `"name": "typed-by-agent"`)
}

func TestGitAddPatch(t *testing.T) {
	testenv.Need(t, "git")
	w, a := connected(t)
	w.write("file", sequence(1, 40))
	a.exec("git init -q . && git add file").has("exit_code: 0")
	w.write("file", "first hunk\n"+sequence(1, 40)+"second hunk\n")

	a.terminal("add", "git add -p", "(1/2) Stage this hunk").shows("+first hunk")
	a.input("add", object{"text": "n"}).has("waiting_for_input: true").shows("+second hunk", "(2/2) Stage this hunk")
	a.input("add", object{"text": "y"})
	a.wait("add").has("exit_code: 0")
	lacks(t, a.exec("git show :file").shows("second hunk").stdout(), "first hunk")
}

func TestLess(t *testing.T) {
	testenv.Need(t, "less")
	w, a := connected(t)
	w.write("long", sequence(1, 500))
	a.terminal("pager", "less long", "1\n2\n3\n", object{"env": object{"LESS": "", "LESSHISTFILE": "-"}})
	r := a.input("pager", object{"keys": "G"}).has("screen: true").shows("499\n500\n", "(END)")
	lacks(t, r.output(), "\n2\n")
	a.input("pager", object{"text": "?^250$"}).shows("250\n251\n")
	a.input("pager", object{"text": "q", "keys": []string{}})
	a.wait("pager").has("exit_code: 0")
}

func TestEditorSavesAFile(t *testing.T) {
	testenv.Need(t, "vim")
	w, a := connected(t)
	a.terminal("edit", "vim -u NONE -i NONE -N notes.txt", "~")
	a.input("edit", object{"text": "iwritten by an agent", "keys": "Escape"}).has("screen: true").shows("written by an agent")
	a.input("edit", object{"text": ":wq"})
	a.wait("edit").has("exit_code: 0")
	if saved := w.read("notes.txt"); saved != "written by an agent\n" {
		t.Errorf("saved %q", saved)
	}
}

func TestCtrlCEndsAServer(t *testing.T) {
	_, a := connected(t)
	for _, terminal := range []bool{true, false} {
		port := a.start("web", "exec "+webServer(0), object{"terminal": terminal, "ready_port": 0}).has("ready: true").get("ports")
		a.input("web", object{"keys": "C-c"})
		a.wait("web").has("state: exited", "signal: SIGINT")
		if conn, err := net.Dial("tcp", "127.0.0.1:"+port); err == nil {
			conn.Close()
			t.Errorf("port %s is still open", port)
		}
	}
}

func TestPromptIsToldFromAPause(t *testing.T) {
	_, a := connected(t)
	for _, terminal := range []bool{true, false} {
		a.start("pause", "printf 'loading ... '; sleep 300", object{"terminal": terminal}).omits("waiting_for_input")
		a.wait("pause", object{"until": "input", "wait_seconds": 1.5}).has("woke: timeout").omits("waiting_for_input")
		a.stop("pause")

		a.start("ask", `printf 'go? '; read x; echo "got $x"`, object{"terminal": terminal})
		a.wait("ask", object{"until": "input"}).has("woke: input", "waiting_for_input: true")
		contains(t, a.list().text, "waiting for input")
		a.input("ask", object{"text": "yes"}).shows("got yes\n")
		a.wait("ask").has("exit_code: 0")
	}
}

func TestPromptEndsAWaitForTheExit(t *testing.T) {
	w, a := connected(t)
	ask := w.gate("ask")
	a.start("job", `: <ask; printf 'overwrite? '; read x`, object{"terminal": true})
	wait := a.begin("process_wait", object{"wait_seconds": 300})
	ask.open()
	wait.result().has("woke: input", "waiting_for_input: true").shows("overwrite?")
}

func TestPromptThatNobodyWaitedForIsAnnouncedOnce(t *testing.T) {
	w, a := connected(t)
	ask := w.gate("ask")
	a.start("job", `: <ask; printf 'overwrite? '; read x`)
	ask.open()
	var r result
	testenv.Eventually(t, "a reply has an event", func() bool {
		r = a.exec("true")
		return len(r.all("event")) > 0
	})
	r.announces("job", "overwrite?")
	a.exec("true").omits("event")
}

func TestPasswordIsLeftToThePerson(t *testing.T) {
	w, a := connected(t)
	const password = "typed-in-private"
	path := a.start("login", `stty -echo; printf 'Password: '; read p; stty echo; echo "${#p} characters"`, object{"terminal": true}).get("log_path")
	prompt := a.wait("login", object{"until": "input"}).has("waiting_for_input: true", "hidden_input: true")
	contains(t, prompt.notes(), "tend attach login")

	_, err := w.observer().Input(t.Context(), api.InputRequest{Name: "login", Data: []byte(password + "\r")})
	must(t, err)
	w.awaitEnd("login")
	log, err := os.ReadFile(path)
	must(t, err)
	lacks(t, a.output("login").shows("16 characters").text+string(log)+w.tend("events"), password)
}

func TestPagerNeedsNoHelp(t *testing.T) {
	_, a := connected(t)
	a.start("job", "seq 500 | ${PAGER:-less}", object{"terminal": true})
	a.wait("job").has("woke: exit", "exit_code: 0")
}

func TestBufferedOutputShowsOnATerminalAndIsExplainedWithout(t *testing.T) {
	_, a := connected(t)
	const command = "(echo ready; sleep 300) | sed s/r/R/"
	a.start("terminal", command, object{"terminal": true, "ready_pattern": "Ready"}).has("ready: true")
	contains(t, a.start("pipe", command, object{"ready_pattern": "Ready", "wait_seconds": 1}).has("ready: false").notes(), "terminal")
	contains(t, a.wait("pipe", object{"pattern": "Ready", "wait_seconds": 1}).has("woke: timeout").notes(), "terminal")
}

func TestInputToAPipeAndItsEnd(t *testing.T) {
	_, a := connected(t)
	a.start("sort", "sort")
	a.input("sort", object{"text": "b\na", "wait_seconds": 0})
	a.input("sort", object{"eof": true, "wait_seconds": 0})
	a.wait("sort").has("exit_code: 0").prints("a\nb\n")
	a.refused("process_input", object{"name": "sort", "text": "late"}, "sort")
}

func TestInputThatCannotBeDeliveredWholeIsRefused(t *testing.T) {
	_, a := connected(t)
	a.terminal("reader", `printf '> '; read x; echo "${#x} characters"`, ">")
	a.refused("process_input", object{"name": "reader", "text": strings.Repeat("x", 5000)}, "line")
	a.refused("process_input", object{"name": "reader", "text": "abc", "keys": "Hyper-Q"}, "Hyper-Q")
	a.input("reader", object{"text": "12345"}).shows("5 characters")
}

func TestProgramThatReadsNothingBlocksNothing(t *testing.T) {
	_, a := connected(t)
	a.start("deaf", "sleep 300")
	a.input("deaf", object{"text": strings.Repeat("x", 256<<10), "wait_seconds": 0})
	testenv.Eventually(t, "a reply says that the input is unread", func() bool {
		return strings.Contains(a.input("deaf", object{"text": "more", "wait_seconds": 1}).notes(), "has not read")
	})
	a.exec("echo hi").shows("hi\n")
}

func TestTerminalAnswersQueries(t *testing.T) {
	testenv.Need(t, "bash")
	_, a := connected(t)
	a.start("query", `bash -c 'printf "ab"; IFS="[" read -rsdR -p "$(printf "\033[6n")" _ at; echo " at $at"'`, object{"terminal": true, "ready_pattern": "at 1;3"}).
		shows("at 1;3")
}

// The query comes after so much output that the terminal reaches it long after the program has begun to read.
func TestAQueryToTheTerminalIsNoPrompt(t *testing.T) {
	testenv.Need(t, "bash")
	_, a := connected(t)
	a.start("query", `bash -c 'seq 30000; read -rsdR -p "ab$(printf "\033[6n")"; echo " heard"; sleep 300'`, object{"terminal": true, "ready_pattern": "ab heard"}).
		has("woke: ready")
}

func TestTerminalsLeakNothing(t *testing.T) {
	w, a := connected(t)
	run := func(times int) {
		for range times {
			a.start("job", "true", object{"terminal": true, "wait_seconds": 0})
			a.wait("job").has("exit_code: 0")
		}
	}
	held := func() (descriptors, threads, goroutines int) {
		status := w.status()
		for _, pid := range []int{status.KeeperPID, status.DaemonPID} {
			open, _ := os.ReadDir(fmt.Sprintf("/proc/%d/fd", pid))
			tasks, _ := os.ReadDir(fmt.Sprintf("/proc/%d/task", pid))
			descriptors, threads = descriptors+len(open), threads+len(tasks)
		}
		return descriptors, threads, status.Goroutines
	}
	run(10)
	descriptors, threads, goroutines := held()
	run(500)
	// The slack is for idle connections, and for threads, which Go never ends.
	testenv.Eventually(t, fmt.Sprintf("%d descriptors, %d threads and %d goroutines are held again", descriptors, threads, goroutines), func() bool {
		d, th, g := held()
		return d <= descriptors+4 && th <= threads+12 && g <= goroutines+4
	})
}
