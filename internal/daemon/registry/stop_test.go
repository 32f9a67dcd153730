package registry_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/daemontest"
	"github.com/tend/tend/internal/daemon/lifecycle"
	"github.com/tend/tend/internal/daemon/registry"
)

func stopsBy(command string) func(*api.StartRequest) {
	return func(req *api.StartRequest) { req.StopCommand = command }
}

func stop(w *daemontest.World, name string) api.Outcome {
	return daemontest.Do(w.Person(), w.Stop, api.StopRequest{Names: []string{name}}).Stopped[0]
}

func TestTheStopCommandRunsOnceHoweverTheRunEnds(t *testing.T) {
	for name, end := range map[string]func(*daemontest.World, api.Process){
		"a crash": func(w *daemontest.World, p api.Process) { w.Exit(p, 3) },
		"the memory limit": func(w *daemontest.World, p api.Process) {
			w.Play(p, func(run *daemontest.Run) { run.Memory = 1 << 30 })
		},
		"the timeout": func(w *daemontest.World, _ api.Process) { w.Pass(time.Hour) },
	} {
		t.Run(name, func(t *testing.T) {
			daemontest.Simulate(t, func(w *daemontest.World) {
				p := w.Person().Start("db", stopsBy("true"), func(req *api.StartRequest) { req.MemoryLimit, req.Timeout = 100<<20, api.Seconds(600) })
				end(w, p)
				w.Pass(time.Second)
				w.Reboot()
				stop(w, "db")
				stop(w, "db")
				w.Equal("what ran", w.Spawned(), []string{"run db", "true"})
			})
		})
	}
}

func TestAStopCommandIsNotRunAgainByANewDaemon(t *testing.T) {
	daemontest.Simulate(t, func(w *daemontest.World) {
		p := w.Person().Start("db", stopsBy("slow"))
		w.Registry.Update(func(tx *registry.Tx) {
			tx.RequestStop(tx.ByID(p.ID), "", lifecycle.StopRequested{Reason: api.ReasonRequested})
		})
		w.Pass(time.Second)
		w.Reboot()
		w.Pass(time.Second)
		w.Equal("while it runs", w.State(p), "stopping")
		w.Pass(time.Minute)
		w.Equal("in the end", fmt.Sprint(w.Now(p).State, w.Spawned()), "stopped[run db slow]")
	})
}

func TestAStopThatFailsSaysSo(t *testing.T) {
	daemontest.Simulate(t, func(w *daemontest.World) {
		p := w.Person().Start("web")
		w.Play(p, func(run *daemontest.Run) { run.StopError = errors.New("cannot scan") })
		outcome := stop(w, "web")
		w.Equal("the outcome", fmt.Sprint(outcome.Gone, " ", outcome.Error), "false cannot scan")
		w.Play(p, func(run *daemontest.Run) { run.StopError = nil })
		w.Equal("the next try", stop(w, "web").Gone, true)
	})
}

func TestATimeoutBindsLeftovers(t *testing.T) {
	daemontest.Simulate(t, func(w *daemontest.World) {
		p := w.Person().Start("job", func(req *api.StartRequest) { req.Timeout = api.Seconds(60) })
		w.Exit(p, 0, 77)
		w.Reboot()
		w.Pass(59 * time.Second)
		w.Equal("before", w.Now(p).Leftovers, []int{77})
		w.Pass(2 * time.Second)
		w.Equal("after", w.Now(p).Leftovers, []int{})
	})
}

func TestACleanExitIsPacedAndNoCrash(t *testing.T) {
	daemontest.Simulate(t, func(w *daemontest.World) {
		agent := w.Agent("codex")
		p := agent.Start("poll", func(req *api.StartRequest) { req.Restart = api.RestartAlways })
		for range 20 {
			w.Pass(1500 * time.Millisecond)
			w.Exit(p, 0)
			for w.Now(p).State == api.Backoff {
				w.Pass(100 * time.Millisecond)
			}
		}
		w.Equal("after twenty", fmt.Sprint(w.State(p), " ", w.Now(p).Restarts, agent.News()), "running 20")

		w.Person().Start("spin", func(req *api.StartRequest) { req.Command, req.Restart = "true", api.RestartAlways })
		w.Pass(time.Minute)
		if runs := strings.Count(fmt.Sprint(w.Spawned()), "true"); runs < 3 || runs > 125 {
			t.Errorf("a command that ends at once ran %d times in a minute", runs)
		}
	})
}

func TestAnEndedLeaseHoldsNothing(t *testing.T) {
	daemontest.Simulate(t, func(w *daemontest.World) {
		agent, holder := w.Agent("codex"), w.Agent("claude")
		agent.Start("mine")
		shared := holder.Start("shared")
		agent.Leave()
		w.Pass(2 * daemontest.Grace)
		_, reuse := daemontest.Try(agent, w.Start, api.StartRequest{Spec: api.Spec{Name: "shared", Command: "run shared"}, Reuse: true})
		_, restart := daemontest.Try(agent, w.Restart, api.RestartRequest{Name: "mine"})
		_, monitor := daemontest.Try(agent, w.Monitor, api.MonitorRequest{Name: "shared", MonitorSpec: api.MonitorSpec{Filter: "x"}})
		for _, err := range []error{reuse, restart, monitor} {
			w.Contains("the refusal", fmt.Sprint(err), "the lease is not open")
		}
		holder.Leave()
		w.Pass(2 * daemontest.Grace)
		w.Equal("once its real holder has gone", w.Now(shared).State, api.Stopped)
	})
}

func TestARestartThatLosesToAPruneLeavesNoGhost(t *testing.T) {
	daemontest.Simulate(t, func(w *daemontest.World) {
		p := w.Person().Start("job")
		w.Exit(p, 0)
		found, err := w.Find(w.Person().Caller, "job")
		w.Must(err)
		daemontest.Do(w.Person(), w.Prune, api.PruneRequest{})
		w.Registry.Update(func(tx *registry.Tx) { tx.RequestStop(found, "", lifecycle.StopRequested{Again: true}) })
		w.Pass(time.Second)
		w.Equal("runs", len(w.Spawned()), 1)
		w.Equal("the name is free", w.State(w.Person().Start("job")), "running")
	})
}
