package registry

import (
	"fmt"
	"testing"
	"time"

	"github.com/tend/tend/api"
)

func keep(req *api.StartRequest)  { req.Keep = true }
func reuse(req *api.StartRequest) { req.Reuse = true }

func TestProcessesEndWithTheirLease(t *testing.T) {
	simulate(t, func(w *world) {
		agent := w.agent("codex")
		leased, kept, keptLater := agent.start("leased"), agent.start("kept", keep), agent.start("later")
		do(w.person(), w.Keep, api.Target{Name: "later"})
		agent.leave()

		ending, _ := w.Get(leased.ID)
		equal(w, "ends at", time.Until(*ending.EndsAt), grace)
		w.pass(grace - time.Second)
		equal(w, "within the grace time", w.status(leased), "running")
		w.pass(time.Second)
		equal(w, "after it", w.status(leased), "stopped: lease_ended, SIGTERM")
		equal(w, "kept", w.status(kept)+" "+w.status(keptLater), "running running")
	})
}

func TestSharedProcessEndsWithItsLastHolder(t *testing.T) {
	simulate(t, func(w *world) {
		one, two := w.agent("codex"), w.agent("codex")
		web := one.start("web")
		equal(w, "reused", two.start("web", reuse).ID, web.ID)
		one.leave()
		w.pass(time.Hour)
		equal(w, "with one holder left", w.status(web), "running")
		two.leave()
		w.pass(grace)
		equal(w, "with none", w.status(web), "stopped: lease_ended, SIGTERM")
	})
}

func TestAgentsSweepOnlyTheirOwn(t *testing.T) {
	simulate(t, func(w *world) {
		one, two := w.agent("codex"), w.agent("codex")
		mine, mineKept, theirs, shared, persons := one.start("mine"), one.start("kept", keep), two.start("theirs"), one.start("shared"), w.person().start("db")
		two.start("shared", reuse)
		one.start("db", reuse)
		res := do(one, w.Stop, api.StopRequest{All: true})
		equal(w, "stopped and let go", fmt.Sprint(len(res.Stopped), len(res.Notes)), "2 2")
		for _, p := range []api.Process{mine, mineKept} {
			equal(w, p.Name, w.status(p), "stopped: requested by codex, SIGTERM")
		}
		for _, p := range []api.Process{theirs, shared, persons} {
			equal(w, p.Name, w.status(p), "running")
		}
		equal(w, "events", one.news()+two.news(), "")
	})
}

func TestReturningAgentTakesOver(t *testing.T) {
	simulate(t, func(w *world) {
		old := w.agent("codex")
		web, job := old.start("web"), old.start("job")
		w.print(web, "seen\n")
		do(old, w.Read, api.ReadRequest{Name: "web"})
		equal(w, "while the first is there", len(w.agent("codex").lease.Inherited), 0)
		old.leave()
		w.print(web, "unseen\n")
		w.exit(job, 3)

		equal(w, "another owner", len(w.agent("gemini").lease.Inherited), 0)
		heir := w.agent("codex")
		equal(w, "inherited", fmt.Sprint(heir.lease.Inherited), "[web]")
		equal(w, "events", heir.news(), "job exited with code 3")
		equal(w, "unread", do(heir, w.Read, api.ReadRequest{Name: "web"}).Output.Text, "unseen\n")
		w.pass(time.Hour)
		equal(w, "after the old grace time", w.status(web), "running")
	})
}

func TestGraceIsCountedAfreshByANewDaemon(t *testing.T) {
	simulate(t, func(w *world) {
		gone, staying := w.agent("codex"), w.agent("gemini")
		a, b := gone.start("a"), staying.start("b")
		gone.leave()
		w.pass(grace - time.Second)
		w.reboot()
		equal(w, "a live lease that has yet to reconnect", len(w.agent("gemini").lease.Inherited), 0)
		staying.connect()
		w.pass(grace - time.Second)
		equal(w, "before the new grace time is up", w.status(a), "running")
		w.pass(time.Second)
		equal(w, "after", w.status(a), "stopped: lease_ended, SIGTERM")
		equal(w, "the one that came back", w.status(b), "running")
	})
}
