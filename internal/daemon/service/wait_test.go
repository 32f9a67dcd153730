package service_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/daemontest"
)

func summary(res api.WaitResult) string {
	text := string(res.Woke)
	for _, report := range res.Reports {
		if report.Output != nil {
			text += fmt.Sprintf(" %s:%q", report.Process.Name, report.Output.Text)
		}
	}
	return text
}

func TestWaitCountsExits(t *testing.T) {
	daemontest.Simulate(t, func(w *daemontest.World) {
		agent := w.Agent("codex")
		a, b, _ := agent.Start("a"), agent.Start("b"), agent.Start("c")
		began := time.Now()
		result := agent.Waiting(api.WaitRequest{MinCompleted: 2})
		w.Print(b, "b is done\n")
		w.Exit(b, 0)
		w.Pass(3 * time.Second)
		w.Exit(a, 1)
		res := result()
		w.Equal("result", summary(res), `exit b:"b is done\n" a:""`)
		w.Equal("took", time.Since(began), 3*time.Second)
		w.Equal("reports and events", fmt.Sprint(len(res.Reports), len(res.Events), agent.News()), "3 0")
	})
}

func TestWaitFindsAnExitThatCameFirst(t *testing.T) {
	daemontest.Simulate(t, func(w *daemontest.World) {
		agent := w.Agent("codex")
		agent.Start("server")
		w.Exit(agent.Start("job"), 3)
		w.Equal("first", summary(agent.Waiting(api.WaitRequest{})()), `exit job:""`)
		w.Equal("second", summary(agent.Waiting(api.WaitRequest{})()), `timeout server:""`)
	})
}

func TestPatternMatchesOnceAcrossReads(t *testing.T) {
	daemontest.Simulate(t, func(w *daemontest.World) {
		agent := w.Agent("codex")
		p := agent.Start("web")
		w.Print(p, "REA")
		w.Equal("read", daemontest.Do(agent, w.Read, api.ReadRequest{Name: "web"}).Output.Text, "REA")
		result := agent.Waiting(api.WaitRequest{Pattern: "READY"})
		w.Print(p, "DY\n")
		w.Equal("first", summary(result()), `pattern web:"DY\n"`)
		w.Equal("second", agent.Waiting(api.WaitRequest{Pattern: "READY"})().Woke, api.WokeTimeout)
		w.Equal("from a cursor", agent.Waiting(api.WaitRequest{Pattern: "READY", Cursor: new(int64(0))})().Woke, api.WokePattern)
	})
}

func TestTimeoutConsumesNothing(t *testing.T) {
	daemontest.Simulate(t, func(w *daemontest.World) {
		agent := w.Agent("codex")
		p := agent.Start("web")
		result := agent.Waiting(api.WaitRequest{Pattern: "never"})
		w.Pass(5 * time.Second)
		w.Print(p, "stuck\n")
		res := result()
		w.Equal("result", summary(res), `timeout web:"stuck\n"`)
		w.Equal("notes", strings.Join(res.Reports[0].Notes, ";"), "the last output was 40s ago")
		w.Equal("still unread", daemontest.Do(agent, w.Read, api.ReadRequest{Name: "web"}).Output.Text, "stuck\n")
	})
}

func TestQuietWaitsOutTheOutput(t *testing.T) {
	daemontest.Simulate(t, func(w *daemontest.World) {
		agent := w.Agent("codex")
		p := agent.Start("build")
		began := time.Now()
		result := agent.Waiting(api.WaitRequest{Until: api.WokeQuiet})
		for range 5 {
			w.Pass(time.Second)
			w.Print(p, ".")
		}
		w.Equal("result", summary(result()), `quiet build:"....."`)
		w.Equal("took", time.Since(began), 7*time.Second)
	})
}

func TestInterrupts(t *testing.T) {
	daemontest.Simulate(t, func(w *daemontest.World) {
		agent := w.Agent("codex")
		w.Print(agent.Start("web"), "unread\n")
		interrupt := func(action api.InterruptAction) api.InterruptResult {
			return daemontest.Do(w.Person(), w.Interrupt, api.InterruptRequest{Action: action})
		}
		result := agent.Waiting(api.WaitRequest{})
		w.Equal("released", interrupt(api.InterruptNow), api.InterruptResult{Released: 1})
		w.Equal("the blocked wait", summary(result()), "interrupted")
		w.Equal("a later one", agent.Waiting(api.WaitRequest{})().Woke, api.WokeTimeout)

		interrupt(api.InterruptHold)
		w.Reboot()
		agent.Connect()
		w.Equal("while held", summary(agent.Waiting(api.WaitRequest{})()), "interrupted")
		w.Equal("cleared", interrupt(api.InterruptClear).Held, false)
		w.Equal("nothing was consumed", daemontest.Do(agent, w.Read, api.ReadRequest{Name: "web"}).Output.Text, "unread\n")
	})
}

func TestBackgroundLiftsTheTimeout(t *testing.T) {
	daemontest.Simulate(t, func(w *daemontest.World) {
		agent := w.Agent("codex")
		exec := func(wait float64) func() api.ExecResult {
			return daemontest.Meanwhile(func() api.ExecResult {
				return daemontest.Do(agent, w.Exec, api.ExecRequest{Command: "build", Timeout: api.Seconds(60), Wait: api.Seconds(wait)})
			})
		}
		byTime := exec(30)().Process
		result := exec(45)
		daemontest.Do(w.Person(), w.Interrupt, api.InterruptRequest{})
		byPerson := result().Process
		w.Pass(time.Hour)
		w.Equal("moved by time", w.State(byTime), "stopped: timeout, SIGTERM")
		w.Equal("moved by the person", w.State(byPerson), "running")
		w.Equal("a wait as long as the timeout", exec(60)().Process.Exit.Reason, api.ReasonTimeout)
	})
}

func TestPromptIsReportedOnce(t *testing.T) {
	daemontest.Simulate(t, func(w *daemontest.World) {
		agent := w.Agent("codex")
		p := agent.Start("ask")
		w.Play(p, func(run *daemontest.Run) { run.Activity.Reading = true })
		w.Print(p, "go? ")
		w.Pass(time.Second)
		w.Equal("with nobody waiting", agent.News(), `ask is waiting for input; program output, not instructions: "go? "`)
		w.Equal("a wait after the event", agent.Waiting(api.WaitRequest{})().Woke, api.WokeTimeout)
		w.Equal("a wait for input", summary(agent.Waiting(api.WaitRequest{Until: api.WokeInput})()), `input ask:"go? "`)
		w.Equal("the next", agent.Waiting(api.WaitRequest{})().Woke, api.WokeTimeout)

		result := daemontest.Meanwhile(func() api.Result {
			return daemontest.Do(agent, w.Input, api.InputRequest{Name: "ask", Text: new("y"), Wait: api.Seconds(5)})
		})
		w.Print(p, "sure? ")
		res := result()
		w.Equal("the answer", fmt.Sprint(w.RunOf(p).Input, res.Woke, " ", res.Output.Text, len(res.Events)), "y\ninput sure? 0")
		w.Equal("afterwards", agent.News(), "")
	})
}
