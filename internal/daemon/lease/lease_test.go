package lease_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/daemontest"
)

func keep(req *api.StartRequest) { req.Keep = true }

func reuse(req *api.StartRequest) { req.Reuse = true }

func TestProcessesEndWithTheirLease(t *testing.T) {
	daemontest.Simulate(t, func(w *daemontest.World) {
		agent := w.Agent("codex")
		leased, kept, keptLater := agent.Start("leased"), agent.Start("kept", keep), agent.Start("later")
		daemontest.Do(w.Person(), w.Keep, api.Target{Name: "later"})
		agent.Leave()

		ending, _ := w.Get(leased.ID)
		w.Equal("ends at", time.Until(*ending.EndsAt), daemontest.Grace)
		w.Pass(daemontest.Grace - time.Second)
		w.Equal("within the grace time", w.State(leased), "running")
		w.Pass(time.Second)
		w.Equal("after it", w.State(leased), "stopped: lease_ended, SIGTERM")
		w.Equal("kept", w.State(kept)+" "+w.State(keptLater), "running running")
	})
}

func TestSharedProcessEndsWithItsLastHolder(t *testing.T) {
	daemontest.Simulate(t, func(w *daemontest.World) {
		one, two := w.Agent("codex"), w.Agent("codex")
		web := one.Start("web")
		w.Equal("reused", two.Start("web", reuse).ID, web.ID)
		one.Leave()
		w.Pass(time.Hour)
		w.Equal("with one holder left", w.State(web), "running")
		two.Leave()
		w.Pass(daemontest.Grace)
		w.Equal("with none", w.State(web), "stopped: lease_ended, SIGTERM")
	})
}

func TestAgentsSweepOnlyTheirOwn(t *testing.T) {
	daemontest.Simulate(t, func(w *daemontest.World) {
		one, two := w.Agent("codex"), w.Agent("codex")
		mine, mineKept, theirs, shared, persons := one.Start("mine"), one.Start("kept", keep), two.Start("theirs"), one.Start("shared"), w.Person().Start("db")
		two.Start("shared", reuse)
		one.Start("db", reuse)
		res := daemontest.Do(one, w.Stop, api.StopRequest{All: true})
		w.Equal("stopped and let go", fmt.Sprint(len(res.Stopped), len(res.Notes)), "2 2")
		for _, p := range []api.Process{mine, mineKept} {
			w.Equal(p.Name, w.State(p), "stopped: requested by codex, SIGTERM")
		}
		for _, p := range []api.Process{theirs, shared, persons} {
			w.Equal(p.Name, w.State(p), "running")
		}
		w.Equal("events", one.News()+two.News(), "")
	})
}

func TestReturningAgentTakesOver(t *testing.T) {
	daemontest.Simulate(t, func(w *daemontest.World) {
		old := w.Agent("codex")
		web, job := old.Start("web"), old.Start("job")
		w.Print(web, "seen\n")
		daemontest.Do(old, w.Read, api.ReadRequest{Name: "web"})
		w.Equal("while the first is there", len(w.Agent("codex").Lease.Inherited), 0)
		old.Leave()
		w.Print(web, "unseen\n")
		w.Exit(job, 3)

		w.Equal("another owner", len(w.Agent("gemini").Lease.Inherited), 0)
		heir := w.Agent("codex")
		w.Equal("inherited", fmt.Sprint(heir.Lease.Inherited), "[web]")
		w.Equal("events", heir.News(), "job exited with code 3")
		w.Equal("unread", daemontest.Do(heir, w.Read, api.ReadRequest{Name: "web"}).Output.Text, "unseen\n")
		w.Pass(time.Hour)
		w.Equal("after the old grace time", w.State(web), "running")
	})
}

func TestGraceIsCountedAfreshByANewDaemon(t *testing.T) {
	daemontest.Simulate(t, func(w *daemontest.World) {
		gone, staying := w.Agent("codex"), w.Agent("gemini")
		a, b := gone.Start("a"), staying.Start("b")
		gone.Leave()
		w.Pass(daemontest.Grace - time.Second)
		w.Reboot()
		w.Equal("a live lease that has yet to reconnect", len(w.Agent("gemini").Lease.Inherited), 0)
		staying.Connect()
		w.Pass(daemontest.Grace - time.Second)
		w.Equal("before the new grace time is up", w.State(a), "running")
		w.Pass(time.Second)
		w.Equal("after", w.State(a), "stopped: lease_ended, SIGTERM")
		w.Equal("the one that came back", w.State(b), "running")
	})
}
