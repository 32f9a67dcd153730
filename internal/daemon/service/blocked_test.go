package service_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/daemontest"
)

func listening(req *api.StartRequest) { req.Ready.Pattern = "listening" }

func TestAStartShowsTheDependencyThatHoldsItBack(t *testing.T) {
	for _, exits := range []bool{false, true} {
		daemontest.Simulate(t, func(w *daemontest.World) {
			agent := w.Agent("codex")
			db := agent.Start("db", listening)
			agent.Start("api", needs("db"))
			result := daemontest.Meanwhile(func() api.Result {
				spec := api.Spec{Name: "web", Command: "web", DependsOn: []string{"api"}, Ready: api.Readiness{Port: new(0)}}
				return daemontest.Do(agent, w.Start, api.StartRequest{Spec: spec, Wait: api.Seconds(45)})
			})
			w.Print(db, "FATAL: lock file exists\n")
			want := api.StartNotYet
			if exits {
				w.Exit(db, 1)
				want = api.StartFailed
			}
			res := result()
			w.Equal("the outcome", res.Outcome, want)
			w.Equal("the output", res.Output.Text, "FATAL: lock file exists\n")
			w.Contains("the notes", strings.Join(res.Notes, "\n"), `its dependency "db"`)
		})
	}
}

func TestACycleThroughAnEndedNameIsRefused(t *testing.T) {
	daemontest.Simulate(t, func(w *daemontest.World) {
		person := w.Person()
		w.Exit(person.Start("b"), 0)
		person.Start("slow", listening)
		person.Start("a", needs("b", "slow"))
		_, err := daemontest.Try(person, w.Start, api.StartRequest{Spec: api.Spec{Name: "b", Command: "b", DependsOn: []string{"a"}}})
		w.Contains("the refusal", fmt.Sprint(err), "cycle (b -> a -> b)")
	})
}

func TestQuietCountsFromTheCall(t *testing.T) {
	daemontest.Simulate(t, func(w *daemontest.World) {
		agent := w.Agent("codex")
		p := agent.Start("build")
		w.Print(p, "built\n")
		w.Pass(time.Hour)
		began, result := time.Now(), agent.Waiting(api.WaitRequest{Until: api.WokeQuiet})
		w.Pass(time.Second)
		w.Print(p, "rebuilt\n")
		w.Equal("the wait", summary(result()), `quiet build:"built\nrebuilt\n"`)
		w.Equal("its length", time.Since(began).Round(time.Second), 3*time.Second)
	})
}

func TestWhetherAStartCameUp(t *testing.T) {
	for name, c := range map[string]struct {
		ready api.Readiness
		play  func(*daemontest.World, api.Process)
		want  api.StartOutcome
	}{
		"ready":                 {api.Readiness{Port: new(0)}, func(w *daemontest.World, p api.Process) { w.Listen(p, 80) }, api.StartUp},
		"another's port":        {api.Readiness{Port: new(80)}, func(w *daemontest.World, _ api.Process) { w.Listen(w.Person().Start("other"), 80) }, api.StartNotYet},
		"a server that exits":   {api.Readiness{Port: new(0)}, func(w *daemontest.World, p api.Process) { w.Exit(p, 0) }, api.StartFailed},
		"a task that succeeds":  {api.Readiness{Exit: true}, func(w *daemontest.World, p api.Process) { w.Exit(p, 0) }, api.StartUp},
		"a task that fails":     {api.Readiness{Exit: true}, func(w *daemontest.World, p api.Process) { w.Exit(p, 1) }, api.StartFailed},
		"a server that prompts": {api.Readiness{Port: new(0)}, prompt, api.StartNeedsInput},
	} {
		t.Run(name, func(t *testing.T) {
			daemontest.Simulate(t, func(w *daemontest.World) {
				person := w.Person()
				result := daemontest.Meanwhile(func() api.Result {
					return daemontest.Do(person, w.Start, api.StartRequest{Spec: api.Spec{Name: "it", Command: "it", Ready: c.ready}, Wait: api.Seconds(45)})
				})
				c.play(w, daemontest.Do(person, w.Show, api.Target{Name: "it"}).Process)
				w.Equal("the outcome", result().Outcome, c.want)
			})
		})
	}
}

func prompt(w *daemontest.World, p api.Process) {
	w.Play(p, func(run *daemontest.Run) { run.Activity.Reading = true })
	w.Print(p, "go? ")
}

func TestAPromptOutranksReady(t *testing.T) {
	daemontest.Simulate(t, func(w *daemontest.World) {
		p := w.Person().Start("web", listening)
		w.Print(p, "listening\n")
		w.Equal("at first", w.Now(p).Status, api.StatusReady)
		prompt(w, p)
		w.Pass(time.Second)
		w.Equal("at a prompt", w.Now(p).Status, api.StatusNeedsInput)
	})
}

func TestANoisyMonitorFillsNoInbox(t *testing.T) {
	daemontest.Simulate(t, func(w *daemontest.World) {
		agent := w.Agent("codex")
		p := agent.Start("loud", func(req *api.StartRequest) { req.Monitor = &api.MonitorSpec{Filter: "x", CooldownMS: new(1)} })
		for range 40 {
			w.Print(p, strings.Repeat(strings.Repeat("x", 1000)+"\n", 50))
			w.Pass(time.Second)
		}
		waiting, err := w.Registry.Store.Inbox(agent.Caller.Lease)
		w.Must(err)
		if len(waiting) < 10 || len(waiting) > 21 {
			t.Errorf("%d events of 50 KB wait", len(waiting))
		}
	})
}
