package watch_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/testenv"
)

const check = `cat src/state.txt; echo; ! grep -rq bad src`

func TestCommandIsRerunAndJudgedByItsExit(t *testing.T) {
	t.Parallel()
	p := newProject(t, "", files{"src/state.txt": "good 1", ".gitignore": "*.gen\n"})
	p.start(check, "--watch", "src/**")
	p.expect(api.VerdictPass, "good 1")
	p.save("src/state.txt", "bad 2")
	p.lacks(p.expect(api.VerdictFail, "bad 2").Output, "good 1")
	p.contains(p.tend("ps"), "watching (code 1), verdict fail")

	p.write("src/state.txt", "good 3")
	runs := p.expect(api.VerdictPass, "good 3").Restarts
	for _, name := range []string{"src/a.gen", "src/node_modules/a/index.js", "src/.state.txt.swp", "src/debug.log"} {
		p.write(name, "")
	}
	if a := p.expect(api.VerdictPass, "good 3"); a.Restarts != runs || len(a.Notes) > 0 {
		t.Errorf("files that are no edits led to %d more runs, and the notes %q", a.Restarts-runs, a.Notes)
	}
	p.write("README.md", "")
	p.contains(p.expect(api.VerdictPass, "good 3").notes(), `no rebuild followed the change to "README.md"`)

	p.write("src/new/deep/file", "bad")
	p.expect(api.VerdictFail)
	p.must(os.Rename(p.path("src/new"), p.path("src/moved")))
	p.write("src/moved/deep/file", "fine")
	p.expect(api.VerdictPass)

	p.tend("stop", "w")
	p.write("src/state.txt", "bad 4")
	if a := p.expect(api.VerdictUnknown); a.State != api.Stopped {
		t.Errorf("after a stop and an edit it is %s", a.State)
	}
}

func TestCheckoutOfThousandsOfFiles(t *testing.T) {
	t.Parallel()
	p := newProject(t, "", files{"src/state.txt": "good"})
	const commit = "git add -A; git -c user.name=a -c user.email=a@example.com commit -qm a"
	p.sh(commit + "; git tag small")
	for i := range 3000 {
		p.write(fmt.Sprintf("src/%d/%d/%d.txt", i%10, i%100, i), "fine")
	}
	p.write("src/9/99/last.txt", "bad")
	p.sh(commit + "; git tag large; git checkout -q small")
	p.start(check, "--watch", "*.txt")
	p.expect(api.VerdictPass)
	p.sh("git checkout -q large")
	p.expect(api.VerdictFail)
	p.write("src/9/99/last.txt", "fine")
	p.expect(api.VerdictPass)
	p.sh("git checkout -qf small && git checkout -q large")
	p.expect(api.VerdictFail)
}

func TestCommandThatWritesWhatItWatches(t *testing.T) {
	t.Parallel()
	p := newProject(t, "", files{"src/state.txt": "good 1"})
	p.start("date +%N > stamp; "+check, "--watch", "**/*")
	runs := p.expect(api.VerdictPass).Restarts
	p.write("src/state.txt", "bad 2")
	// It takes one more run to tell, or up to five if the runs are of uneven length.
	if more := p.expect(api.VerdictFail, "bad 2").Restarts - runs; runs > 5 || more != 1 {
		t.Errorf("it was run again %d times at first, and %d times for an edit", runs, more)
	}
}

func (p *project) served() string {
	p.t.Helper()
	response, err := http.Get(fmt.Sprintf("http://127.0.0.1:%d/", p.show().Ports[0]))
	p.must(err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	p.must(err)
	return string(body)
}

func TestOldServerServesUntilTheBuildHasPassed(t *testing.T) {
	t.Parallel()
	serving := func(text string) string {
		return fmt.Sprintf("require('http').createServer((_, res) => res.end(%q)).listen(0)", text)
	}
	p := newProject(t, "", files{"src/app.js": "broken(", "tend.toml": `
[processes.w]
command = "node app.js"
build = "while [ -e hold ]; do sleep 0.05; done; node --check src/app.js && cp src/app.js ."
watch = "src/*.js"
ready_port = 0
`})
	if out, status := p.try("start", "w"); status != 1 || !strings.Contains(out, "SyntaxError") {
		t.Fatalf("a start whose build fails exited with %d:\n%s", status, out)
	}
	p.write("src/app.js", serving("one"))
	pid := p.expect(api.VerdictPass).PID

	p.write("src/app.js", "broken(")
	p.contains(p.expect(api.VerdictFail, "SyntaxError").notes(), "the old run goes on")
	p.write("hold", "")
	p.write("src/app.js", serving("two"))
	if out, status := p.try("wait", "--for", "settled", "--timeout", "300ms"); status != 124 || !strings.Contains(out, "its build is still running") {
		t.Fatalf("a wait during the build exited with %d:\n%s", status, out)
	}
	if got := p.served(); got != "one" || p.show().PID != pid {
		t.Fatalf("during the build it serves %q", got)
	}
	p.must(os.Remove(p.path("hold")))
	p.expect(api.VerdictPass)
	p.contains(p.served(), "two")

	p.write("src/app.js", "throw new Error('at the start')")
	p.expect(api.VerdictFail, "at the start")
	p.write("src/app.js", serving("three"))
	p.expect(api.VerdictPass)
	p.tend("restart", "w")
	p.contains(p.served(), "three")
}

func TestStopEndsTheBuild(t *testing.T) {
	t.Parallel()
	p := newProject(t, "", nil)
	p.start("true", "--build", "echo $$ > pid.tmp; mv pid.tmp pid; exec sleep 1000")
	var pid int
	testenv.Eventually(t, "the build runs", func() bool {
		text, _ := os.ReadFile(p.path("pid"))
		_, err := fmt.Sscan(string(text), &pid)
		return err == nil
	})
	p.tend("stop", "w")
	if build, err := os.FindProcess(pid); err == nil && build.Signal(syscall.Signal(0)) == nil {
		t.Error("the build is still alive")
	}
}

// killDaemon makes the edits while the daemon can't notice them, and then has the keeper replace it.
func (p *project) killDaemon(edits func()) {
	var status struct {
		PID int `json:"daemon_pid"`
	}
	p.must(json.Unmarshal([]byte(p.tend("daemon", "status", "--json")), &status))
	if status.PID <= 1 {
		p.t.Fatalf("the daemon's pid is %d", status.PID)
	}
	p.sh(fmt.Sprint("kill -STOP ", status.PID))
	edits()
	p.sh(fmt.Sprint("kill -KILL ", status.PID))
}

func TestEditsWhileNoDaemonRuns(t *testing.T) {
	t.Parallel()
	p := newProject(t, "", files{"src/state.txt": "good 1", "src/other.txt": ""})
	p.start(check+" && test -e src/other.txt", "--watch", "src/*.txt")
	p.expect(api.VerdictPass)
	p.killDaemon(func() { p.save("src/README.md", "") })
	if a := p.expect(api.VerdictPass, "good 1"); a.Restarts != 0 {
		t.Errorf("a new daemon ran it again, though none of its files had changed")
	}
	p.killDaemon(func() { p.write("src/state.txt", "bad 2") })
	p.expect(api.VerdictFail, "bad 2")
	p.write("src/state.txt", "good 3")
	p.expect(api.VerdictPass)
	p.killDaemon(func() { p.must(os.Remove(p.path("src/other.txt"))) })
	p.expect(api.VerdictFail, "good 3")
}

func TestOneWaitCoversAllWatchers(t *testing.T) {
	t.Parallel()
	p := newProject(t, "", files{"src/state.txt": "good"})
	p.tend("start", "plain", "--", "sleep 1000")
	p.tend("start", "always", "--watch", "src", "--", "true")
	p.start(`while :; do now=$(cat src/state.txt); if [ "$now" != "$last" ]; then echo BEGIN; last=$(cat src/state.txt); echo "END $last"; fi; sleep 0.1; done`,
		"--cycle-start", "^BEGIN", "--cycle-pass", "^END good", "--cycle-fail", "^END bad")
	p.lacks(p.tend("wait", "--for", "settled"), "plain")
	p.killDaemon(func() { p.save("src/state.txt", "bad") })
	out, status := p.try("wait", "--for", "settled")
	if want := "w: verdict: fail\nBEGIN\nEND bad\nalways: verdict: pass\n"; status != 1 || out != want {
		t.Errorf("got status %d and %q, want 1 and %q", status, out, want)
	}
}

func TestBadSpecsAreRefused(t *testing.T) {
	t.Parallel()
	p := newProject(t, "", nil)
	for flags, want := range map[string]string{
		"--watch src/[a":   "is malformed",
		"--watch !*.go":    "no file is left",
		"--cycle-start go": "needs all of",
		"--cycle-start a --cycle-pass ( --cycle-fail b": "invalid pattern",
	} {
		out, status := p.try(append(append([]string{"start"}, strings.Fields(flags)...), "--", "true")...)
		if status != 2 || !strings.Contains(out, want) {
			t.Errorf("%s: got status %d and %q, want 2 and %q", flags, status, out, want)
		}
	}
}
