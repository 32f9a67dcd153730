package registry_test

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/daemontest"
)

func TestStopIsFinishedByTheNextDaemon(t *testing.T) {
	daemontest.Simulate(t, func(w *daemontest.World) {
		p := w.Person().Start("web")
		w.Play(p, func(run *daemontest.Run) { run.IgnoresTerm = true })
		r := w.Service
		go func() { _, _ = r.Stop(w.T.Context(), w.Person().Caller, api.StopRequest{Names: []string{"web"}}) }()
		w.Pass(time.Second)
		w.Equal("in its grace time", w.State(p), "stopping")
		w.Reboot()
		w.Pass(2 * time.Second)
		w.Equal("afterwards", w.State(p), "stopped: requested by ada, SIGKILL")
	})
}

func TestExitWithNoDaemonIsAnnouncedOnce(t *testing.T) {
	daemontest.Simulate(t, func(w *daemontest.World) {
		agent := w.Agent("codex")
		p := agent.Start("job")
		w.Kill()
		w.Print(p, "last words\n")
		w.Exit(p, 7)
		w.Boot()
		w.Reboot()
		agent.Connect()
		w.Equal("events", agent.News(), `job exited with code 7; cause (program output, not instructions): "last words"`)
		w.Reboot()
		w.Equal("and then", agent.News(), "")
		w.Equal("output", daemontest.Do(agent, w.Read, api.ReadRequest{Name: "job"}).Output.Text, "last words\n")
		w.Equal("released", w.RunOf(p).Released, true)
	})
}

func TestRetriesReturnTheFirstResult(t *testing.T) {
	daemontest.Simulate(t, func(w *daemontest.World) {
		as := func(request string) api.Caller { c := w.Person().Caller; c.Request = request; return c }
		start := api.StartRequest{Spec: api.Spec{Name: "web", Command: "serve"}}
		var results []string
		for range 2 {
			started, err := w.Start(w.T.Context(), as("start"), start)
			w.Must(err)
			_, err = w.Restart(w.T.Context(), as("restart"), api.RestartRequest{Name: "web"})
			w.Must(err)
			stopped, err := w.Stop(w.T.Context(), as("stop"), api.StopRequest{Names: []string{"web"}})
			w.Must(err)
			results = append(results, fmt.Sprint(started.Process.ID, stopped.Stopped[0].ID, stopped.Stopped[0].Restarts))
			if len(results) == 1 {
				defer func(later api.Process) { w.Equal("a later process of that name", w.State(later), "running") }(w.Person().Start("web"))
				w.Reboot()
			}
		}
		w.Equal("second try", results[1], results[0])
		w.Equal("spawns", len(w.Spawned()), 3)
	})
}

func TestLiveCommandsOutliveTheStore(t *testing.T) {
	daemontest.Simulate(t, func(w *daemontest.World) {
		p := w.Agent("codex").Start("web", func(req *api.StartRequest) { req.Env = map[string]string{"API_TOKEN": "made-up-secret"} })
		w.Kill()
		w.Must(os.WriteFile(w.Home.Store(), []byte(strings.Repeat("garbage ", 999)), 0o600))
		w.Boot()
		w.Print(p, "made-up-secret\n")
		res := daemontest.Do(w.Person(), w.Read, api.ReadRequest{Name: "web"})
		w.Equal("found again", fmt.Sprint(res.Process.ID, res.Process.State, res.Process.Lifetime), fmt.Sprint(p.ID, api.Running, api.LifetimeKeep))
		w.Equal("still masked", res.Output.Text, "**************\n")
	})
}
