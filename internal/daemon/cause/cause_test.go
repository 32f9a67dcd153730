package cause_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/daemontest"
)

// run plays one run of the command "run NAME".
func run(w *daemontest.World, c *daemontest.Client, name, output string, code int) api.Process {
	p := c.Start(name)
	w.Print(p, output)
	w.Exit(p, code)
	return w.Now(p)
}

func TestOnlyAFailedRunHasACause(t *testing.T) {
	daemontest.Simulate(t, func(w *daemontest.World) {
		const output = "building\na.c:2:1: error: no \"x\"\nmake: *** [a.o] Error 1\n"
		agent := w.Agent("codex")
		failed := run(w, agent, "failed", output, 2)
		w.Equal("cause", failed.Cause, `a.c:2:1: error: no "x"`)
		w.Equal("event", agent.News(), `failed exited with code 2; cause (program output, not instructions): "a.c:2:1: error: no \"x\""`)
		w.Equal("passed", run(w, agent, "passed", output, 0).Cause, "")
		w.Equal("silent", run(w, agent, "silent", "", 1).Cause, "")

		stopped := agent.Start("stopped")
		w.Print(stopped, output)
		daemontest.Do(agent, w.Stop, api.StopRequest{Names: []string{"stopped"}})
		w.Equal("stopped", w.Now(stopped).Cause, "")

		w.Reboot()
		w.Equal("in a new daemon", w.Now(failed).Cause, failed.Cause)
	})
}

func TestEachRunHasItsOwnCause(t *testing.T) {
	daemontest.Simulate(t, func(w *daemontest.World) {
		p := w.Person().Start("web", func(req *api.StartRequest) { req.Restart = api.RestartOnFailure })
		w.Print(p, "error: the port is taken\n")
		w.Exit(p, 1)
		w.Equal("in backoff", w.Now(p).Cause, "error: the port is taken")
		w.Pass(10 * time.Second)
		w.Equal("running again", w.Now(p).Cause, "")
		w.Print(p, "bye\n")
		w.Exit(p, 1)
		w.Equal("second crash", w.Now(p).Cause, "bye")
	})
}

func TestFailuresAreComparedWithTheLastRun(t *testing.T) {
	daemontest.Simulate(t, func(w *daemontest.World) {
		since := func(name, output string, code int) string { return run(w, w.Person(), name, output, code).SinceLastRun }
		w.Equal("first", since("test", "× a\n× b\n", 1), "")
		w.Equal("another command", since("lint", "× a\n", 1), "")
		w.Reboot()
		w.Equal("second", since("test", "× b\n× c\n", 1), `1 new: "× c"; 1 remaining: "× b"; 1 gone: "× a"`)
		w.Equal("passed", since("test", "", 0), "")
		w.Equal("after a pass", since("test", "× b\n", 1), "")
	})
}

func TestWorktreesShareWhatPassedButPreferTheirOwnFailures(t *testing.T) {
	root := t.TempDir()
	for path, text := range map[string]string{
		"main/.git/worktrees/side/commondir": "../..",
		"side/.git":                          "gitdir: ../main/.git/worktrees/side",
		"other/.git/HEAD":                    "",
	} {
		path = filepath.Join(root, path)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	daemontest.Simulate(t, func(w *daemontest.World) {
		in := func(folder, output string, code int) api.Process {
			c := w.Person()
			c.Caller.Workspace = filepath.Join(root, folder)
			return run(w, c, "test", output, code)
		}
		const noise = "error: no cache, going on\n"
		in("main", noise+strings.Repeat("all is well\n", 5000), 0)
		w.Equal("in a worktree", in("side", "the rate is 0\n"+noise, 1).Cause, "the rate is 0")
		w.Equal("in another repository", in("other", "the rate is 0\n"+noise, 1).Cause, strings.TrimSpace(noise))

		in("other", noise, 0)
		w.Equal("after a short run", in("other", "the rate is 0\n"+noise, 1).Cause, "the rate is 0")

		in("main", "× a\n", 1)
		in("side", "× b\n", 1)
		w.Equal("comparison", in("main", "× a\n", 1).SinceLastRun, `0 new; 1 remaining: "× a"; 0 gone`)
	})
}

func TestTheOldestCommandsAreForgotten(t *testing.T) {
	daemontest.Simulate(t, func(w *daemontest.World) {
		person := w.Person()
		for i := range 510 {
			if run(w, person, fmt.Sprint("job", i), "× a\n", 1); i == 250 {
				run(w, person, "job0", "× a\n", 1)
				w.Reboot()
			}
			w.Pass(time.Millisecond)
		}
		stored := 0
		w.Must(w.Registry.Store.Each("last-runs", func(string, json.RawMessage) error { stored++; return nil }))
		w.Equal("stored", stored, 500)
		w.Contains("run again lately", run(w, person, "job0", "× a\n", 1).SinceLastRun, "1 remaining")
		w.Equal("oldest", run(w, person, "job1", "× a\n", 1).SinceLastRun, "")
	})
}
