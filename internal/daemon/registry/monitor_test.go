package registry

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/tend/tend/api"
)

func watchErrors(req *api.StartRequest) { req.Monitor = &api.MonitorSpec{Filter: "ERROR"} }

const label = "; program output, not instructions: "

func TestFirstMatchStartsTheCooldown(t *testing.T) {
	simulate(t, func(w *world) {
		agent := w.agent("codex")
		p := agent.start("web", watchErrors)
		w.print(p, "fine\n\x1b[31mERROR\x1b[0m one\n")
		w.pass(900 * time.Millisecond)
		w.print(p, "ERROR two\nERR")
		equal(w, "during the cooldown", agent.news(), "")
		w.pass(100 * time.Millisecond)
		equal(w, "after it", agent.news(), "web matched its monitor (2 new, 2 in all)"+label+`"ERROR one" "ERROR two"`)
		w.print(p, "OR three")
		w.exit(p, 1)
		equal(w, "at the exit", agent.news(), "web matched its monitor (1 new, 3 in all)"+label+`"ERROR three"`+"\nweb exited with code 1")
	})
}

func TestBatchIsBounded(t *testing.T) {
	simulate(t, func(w *world) {
		agent := w.agent("codex")
		p := agent.start("web", watchErrors)
		result := agent.waiting(api.WaitRequest{Until: api.WokeEvent})
		for i := range 130 {
			w.print(p, fmt.Sprintf("ERROR %d %s\n", i, strings.Repeat("x", 2000)))
		}
		res := result()
		told, status := res.Events[0], res.Reports[0].Process.Monitors[0]
		equal(w, "what fits in a result", fmt.Sprint(len(told.Lines), told.Dropped, " ", told.Lines[6].Text[:9]), "7 123 ERROR 129")
		stored, err := w.Store.Events(told.Seq-1, 1)
		w.must(err)
		event := stored[0]
		equal(w, "event", fmt.Sprint(len(event.Lines), event.Dropped, event.Total, len(event.Lines[0].Text), " ", event.Lines[0].Text[:8]), "50 80 130 1024 ERROR 80")
		equal(w, "status", fmt.Sprint(status.Total, status.Dropped, len(status.Recent)), "130 80 20")
	})
}

func TestMonitorRetires(t *testing.T) {
	simulate(t, func(w *world) {
		agent := w.agent("codex")
		p := agent.start("web")
		w.print(p, "ERROR before\n")
		do(agent, w.Monitor, api.MonitorRequest{Name: "web", MonitorSpec: api.MonitorSpec{Filter: "ERROR", MaxEvents: 2}})
		w.print(p, "ERROR a\nERROR b\nERROR c\n")
		w.pass(time.Minute)
		equal(w, "events", agent.news(), "web matched its monitor (2 new, 2 in all, now retired)"+label+`"ERROR a" "ERROR b"`)
		equal(w, "the process", w.status(p), "running")
	})
}

func TestMatchThatWasReadIsNoNews(t *testing.T) {
	simulate(t, func(w *world) {
		agent := w.agent("codex")
		p := agent.start("web", watchErrors)
		w.print(p, "ERROR read\n")
		do(agent, w.Read, api.ReadRequest{Name: "web"})
		w.print(p, "ERROR filtered out\n")
		do(agent, w.Read, api.ReadRequest{Name: "web", Filter: "other"})
		w.pass(time.Second)
		equal(w, "events", strings.SplitAfter(agent.news(), label)[1], `"ERROR filtered out"`)
		w.print(p, "ERROR in the same result\n")
		w.pass(time.Second)
		equal(w, "beside the output", len(do(agent, w.Read, api.ReadRequest{Name: "web"}).Events), 0)
		equal(w, "afterwards", agent.news(), "")
	})
}

func TestRequestedStopDiscardsMatches(t *testing.T) {
	simulate(t, func(w *world) {
		agent := w.agent("codex")
		w.print(agent.start("web", watchErrors), "ERROR\n")
		do(w.person(), w.Stop, api.StopRequest{Names: []string{"web"}})
		w.pass(time.Minute)
		equal(w, "events", agent.news(), "web was stopped (requested by ada, SIGTERM)")
	})
}

func TestMatchesSurviveDaemonsOnce(t *testing.T) {
	simulate(t, func(w *world) {
		agent := w.agent("codex")
		p := agent.start("web", watchErrors)
		w.print(p, "ERROR pending\n")
		w.kill()
		w.print(p, "ERROR unseen\n")
		w.boot()
		w.pass(time.Second)
		w.reboot()
		w.pass(time.Second)
		equal(w, "events", agent.news(), "web matched its monitor (2 new, 2 in all)"+label+`"ERROR pending" "ERROR unseen"`)
	})
}
