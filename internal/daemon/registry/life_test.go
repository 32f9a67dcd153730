package registry_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/daemontest"
)

func onFailure(req *api.StartRequest) { req.Restart = api.RestartOnFailure }

func TestSlowCrashLoopGivesUpWithItsFirstError(t *testing.T) {
	daemontest.Simulate(t, func(w *daemontest.World) {
		agent := w.Agent("codex")
		p := agent.Start("flaky", onFailure)
		for run, delay := range []time.Duration{500 * time.Millisecond, time.Second, 2 * time.Second, 4 * time.Second} {
			w.Pass(25 * time.Second)
			w.Print(p, fmt.Sprintf("fatal: cause %d\nbye\n", run))
			w.Exit(p, 1)
			w.Pass(delay - time.Millisecond)
			w.Equal("during the delay", w.State(p), "backoff: code 1")
			w.Pass(time.Millisecond)
			w.Equal("after it", w.State(p), "running")
		}
		w.Exit(p, 1)
		w.Pass(time.Hour)
		w.Equal("in the end", w.State(p), "failed: crash_loop, code 1: fatal: cause 0")
		news := agent.News()
		w.Equal("crashes announced", strings.Count(news, "flaky crashed"), 4)
		w.Contains("events", news, "will not be restarted (crash_loop, code 1: fatal: cause 0)")
	})
}

func TestTimeoutBelongsToItsRun(t *testing.T) {
	daemontest.Simulate(t, func(w *daemontest.World) {
		person := w.Person()
		minute := func(req *api.StartRequest) { req.Timeout = api.Seconds(60) }
		person.Start("job", minute)
		w.Pass(50 * time.Second)
		daemontest.Do(person, w.Stop, api.StopRequest{Names: []string{"job"}})
		second := person.Start("job", minute)
		w.Pass(30 * time.Second)
		w.Reboot()
		w.Pass(29 * time.Second)
		w.Equal("past the first one's time", w.State(second), "running")
		w.Pass(time.Second)
		w.Equal("at its own", w.State(second), "stopped: timeout, SIGTERM")
	})
}

func TestStopCommandIsOwedAfterAHandOff(t *testing.T) {
	daemontest.Simulate(t, func(w *daemontest.World) {
		agent := w.Agent("codex")
		p := agent.Start("compose", func(req *api.StartRequest) { req.StopCommand = "true" })
		w.Exit(p, 0)
		w.Reboot()
		w.Equal("runs before", len(w.Spawned()), 1)
		w.Pass(daemontest.Grace)
		w.Equal("runs after the lease's end", len(w.Spawned()), 2)
		w.Equal("the second", w.Spawned()[1], "true")
	})
}
