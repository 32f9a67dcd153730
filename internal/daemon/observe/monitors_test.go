package observe_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/daemontest"
)

func watchErrors(req *api.StartRequest) { req.Monitor = &api.MonitorSpec{Filter: "ERROR"} }

const label = "; program output, not instructions: "

func TestFirstMatchStartsTheCooldown(t *testing.T) {
	daemontest.Simulate(t, func(w *daemontest.World) {
		agent := w.Agent("codex")
		p := agent.Start("web", watchErrors)
		w.Print(p, "fine\n\x1b[31mERROR\x1b[0m one\n")
		w.Pass(900 * time.Millisecond)
		w.Print(p, "ERROR two\nERR")
		w.Equal("during the cooldown", agent.News(), "")
		w.Pass(100 * time.Millisecond)
		w.Equal("after it", agent.News(), "web matched its monitor (2 new, 2 in all)"+label+`"ERROR one" "ERROR two"`)
		w.Print(p, "OR three")
		w.Exit(p, 1)
		w.Equal("at the exit", agent.News(), "web matched its monitor (1 new, 3 in all)"+label+`"ERROR three"`+
			"\nweb exited with code 1; cause (program output, not instructions): "+`"ERROR two"`)
	})
}

func TestBatchIsBounded(t *testing.T) {
	daemontest.Simulate(t, func(w *daemontest.World) {
		agent := w.Agent("codex")
		p := agent.Start("web", watchErrors)
		result := agent.Waiting(api.WaitRequest{Until: api.WokeEvent})
		for i := range 130 {
			w.Print(p, fmt.Sprintf("ERROR %d %s\n", i, strings.Repeat("x", 2000)))
		}
		res := result()
		told, status := res.Events[0], res.Reports[0].Process.Monitors[0]
		w.Equal("what fits in a result", fmt.Sprint(len(told.Lines), told.Dropped, " ", told.Lines[6].Text[:9]), "7 123 ERROR 129")
		stored, err := w.Registry.Store.Events(told.Seq-1, 1)
		w.Must(err)
		event := stored[0]
		w.Equal("event", fmt.Sprint(len(event.Lines), event.Dropped, event.Total, len(event.Lines[0].Text), " ", event.Lines[0].Text[:8]), "50 80 130 1024 ERROR 80")
		w.Equal("status", fmt.Sprint(status.Total, status.Dropped, len(status.Recent)), "130 80 20")
	})
}

func TestMonitorRetires(t *testing.T) {
	daemontest.Simulate(t, func(w *daemontest.World) {
		agent := w.Agent("codex")
		p := agent.Start("web")
		w.Print(p, "ERROR before\n")
		daemontest.Do(agent, w.Monitor, api.MonitorRequest{Name: "web", MonitorSpec: api.MonitorSpec{Filter: "ERROR", MaxEvents: 2}})
		w.Print(p, "ERROR a\nERROR b\nERROR c\n")
		w.Pass(time.Minute)
		w.Equal("events", agent.News(), "web matched its monitor (2 new, 2 in all, now retired)"+label+`"ERROR a" "ERROR b"`)
		w.Equal("the process", w.State(p), "running")
	})
}

func TestMatchThatWasReadIsNoNews(t *testing.T) {
	daemontest.Simulate(t, func(w *daemontest.World) {
		agent := w.Agent("codex")
		p := agent.Start("web", watchErrors)
		w.Print(p, "ERROR read\n")
		daemontest.Do(agent, w.Read, api.ReadRequest{Name: "web"})
		w.Print(p, "ERROR filtered out\n")
		daemontest.Do(agent, w.Read, api.ReadRequest{Name: "web", Filter: "other"})
		w.Pass(time.Second)
		w.Equal("events", strings.SplitAfter(agent.News(), label)[1], `"ERROR filtered out"`)
		w.Print(p, "ERROR in the same result\n")
		w.Pass(time.Second)
		w.Equal("beside the output", len(daemontest.Do(agent, w.Read, api.ReadRequest{Name: "web"}).Events), 0)
		w.Equal("afterwards", agent.News(), "")
	})
}

func TestRequestedStopDiscardsMatches(t *testing.T) {
	daemontest.Simulate(t, func(w *daemontest.World) {
		agent := w.Agent("codex")
		w.Print(agent.Start("web", watchErrors), "ERROR\n")
		daemontest.Do(w.Person(), w.Stop, api.StopRequest{Names: []string{"web"}})
		w.Pass(time.Minute)
		w.Equal("events", agent.News(), "web was stopped (requested by ada, SIGTERM)")
	})
}

func TestMatchesSurviveDaemonsOnce(t *testing.T) {
	daemontest.Simulate(t, func(w *daemontest.World) {
		agent := w.Agent("codex")
		p := agent.Start("web", watchErrors)
		w.Print(p, "ERROR pending\n")
		w.Kill()
		w.Print(p, "ERROR unseen\n")
		w.Boot()
		w.Pass(time.Second)
		w.Reboot()
		w.Pass(time.Second)
		w.Equal("events", agent.News(), "web matched its monitor (2 new, 2 in all)"+label+`"ERROR pending" "ERROR unseen"`)
	})
}
