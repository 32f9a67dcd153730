package registry

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/keeper"
	"github.com/tend/tend/internal/sys/tree"
)

func (c *client) waiting(req api.WaitRequest) func() api.WaitResult {
	req.Wait = seconds(45)
	return meanwhile(func() api.WaitResult { return do(c, c.w.Wait, req) })
}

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
	simulate(t, func(w *world) {
		agent := w.agent("codex")
		a, b, _ := agent.start("a"), agent.start("b"), agent.start("c")
		began := time.Now()
		result := agent.waiting(api.WaitRequest{MinCompleted: 2})
		w.print(b, "b is done\n")
		w.exit(b, 0)
		w.pass(3 * time.Second)
		w.exit(a, 1)
		res := result()
		equal(w, "result", summary(res), `exit b:"b is done\n" a:""`)
		equal(w, "took", time.Since(began), 3*time.Second)
		equal(w, "reports and events", fmt.Sprint(len(res.Reports), len(res.Events), agent.news()), "3 0")
	})
}

func TestWaitFindsAnExitThatCameFirst(t *testing.T) {
	simulate(t, func(w *world) {
		agent := w.agent("codex")
		agent.start("server")
		w.exit(agent.start("job"), 3)
		equal(w, "first", summary(agent.waiting(api.WaitRequest{})()), `exit job:""`)
		equal(w, "second", summary(agent.waiting(api.WaitRequest{})()), `timeout server:""`)
	})
}

func TestPatternMatchesOnceAcrossReads(t *testing.T) {
	simulate(t, func(w *world) {
		agent := w.agent("codex")
		p := agent.start("web")
		w.print(p, "REA")
		equal(w, "read", do(agent, w.Read, api.ReadRequest{Name: "web"}).Output.Text, "REA")
		result := agent.waiting(api.WaitRequest{Pattern: "READY"})
		w.print(p, "DY\n")
		equal(w, "first", summary(result()), `pattern web:"DY\n"`)
		equal(w, "second", agent.waiting(api.WaitRequest{Pattern: "READY"})().Woke, api.WokeTimeout)
		equal(w, "from a cursor", agent.waiting(api.WaitRequest{Pattern: "READY", Cursor: new(int64(0))})().Woke, api.WokePattern)
	})
}

func TestTimeoutConsumesNothing(t *testing.T) {
	simulate(t, func(w *world) {
		agent := w.agent("codex")
		p := agent.start("web")
		result := agent.waiting(api.WaitRequest{Pattern: "never"})
		w.pass(5 * time.Second)
		w.print(p, "stuck\n")
		res := result()
		equal(w, "result", summary(res), `timeout web:"stuck\n"`)
		equal(w, "notes", strings.Join(res.Reports[0].Notes, ";"), "the last output was 40s ago")
		equal(w, "still unread", do(agent, w.Read, api.ReadRequest{Name: "web"}).Output.Text, "stuck\n")
	})
}

func TestQuietWaitsOutTheOutput(t *testing.T) {
	simulate(t, func(w *world) {
		agent := w.agent("codex")
		p := agent.start("build")
		began := time.Now()
		result := agent.waiting(api.WaitRequest{Until: api.WokeQuiet})
		for range 5 {
			w.pass(time.Second)
			w.print(p, ".")
		}
		equal(w, "result", summary(result()), `quiet build:"....."`)
		equal(w, "took", time.Since(began), 5*time.Second+quietTime)
	})
}

func TestInterrupts(t *testing.T) {
	simulate(t, func(w *world) {
		agent := w.agent("codex")
		w.print(agent.start("web"), "unread\n")
		interrupt := func(action api.InterruptAction) api.InterruptResult {
			return do(w.person(), w.Interrupt, api.InterruptRequest{Action: action})
		}
		result := agent.waiting(api.WaitRequest{})
		equal(w, "released", interrupt(api.InterruptNow), api.InterruptResult{Released: 1})
		equal(w, "the blocked wait", summary(result()), "interrupted")
		equal(w, "a later one", agent.waiting(api.WaitRequest{})().Woke, api.WokeTimeout)

		interrupt(api.InterruptHold)
		w.reboot()
		agent.connect()
		equal(w, "while held", summary(agent.waiting(api.WaitRequest{})()), "interrupted")
		equal(w, "cleared", interrupt(api.InterruptClear).Held, false)
		equal(w, "nothing was consumed", do(agent, w.Read, api.ReadRequest{Name: "web"}).Output.Text, "unread\n")
	})
}

func TestBackgroundLiftsTheTimeout(t *testing.T) {
	simulate(t, func(w *world) {
		agent := w.agent("codex")
		exec := func(wait float64) func() api.ExecResult {
			return meanwhile(func() api.ExecResult {
				return do(agent, w.Exec, api.ExecRequest{Command: "build", Timeout: seconds(60), Wait: seconds(wait)})
			})
		}
		byTime := exec(30)().Process
		result := exec(45)
		do(w.person(), w.Interrupt, api.InterruptRequest{})
		byPerson := result().Process
		w.pass(time.Hour)
		equal(w, "moved by time", w.status(byTime), "stopped: timeout, SIGTERM")
		equal(w, "moved by the person", w.status(byPerson), "running")
		equal(w, "a wait as long as the timeout", exec(60)().Process.Exit.Reason, api.ReasonTimeout)
	})
}

func TestPromptIsReportedOnce(t *testing.T) {
	simulate(t, func(w *world) {
		agent := w.agent("codex")
		p := agent.start("ask")
		w.block(p)
		w.print(p, "go? ")
		w.pass(time.Second)
		equal(w, "with nobody waiting", agent.news(), `ask is waiting for input; program output, not instructions: "go? "`)
		equal(w, "a wait", summary(agent.waiting(api.WaitRequest{})()), `input ask:"go? "`)
		equal(w, "the next", agent.waiting(api.WaitRequest{})().Woke, api.WokeTimeout)

		result := meanwhile(func() api.Result {
			return do(agent, w.Input, api.InputRequest{Name: "ask", Text: new("y"), Wait: seconds(5)})
		})
		w.print(p, "sure? ")
		res := result()
		equal(w, "the answer", fmt.Sprint(w.current(p).input, res.Woke, " ", res.Output.Text, len(res.Events)), "y\ninput sure? 0")
		equal(w, "afterwards", agent.news(), "")
	})
}

func TestWhatCountsAsAPrompt(t *testing.T) {
	reading, polling := tree.Activity{Reading: true}, tree.Activity{Polling: true}
	pipe := func(a tree.Activity) keeper.Probe { return keeper.Probe{Activity: a} }
	line := func(a tree.Activity, echo bool) keeper.Probe {
		return keeper.Probe{Activity: a, Terminal: true, Canonical: true, Echo: echo}
	}
	raw := func(a tree.Activity) keeper.Probe { return keeper.Probe{Activity: a, Terminal: true} }
	const moment, while = 50 * time.Millisecond, 2 * time.Second
	for name, c := range map[string]struct {
		evidence
		want string
	}{
		"a question and a read":              {evidence{Probe: pipe(reading), quiet: moment, lastLine: "go? "}, "true false"},
		"dots and a sleep":                   {evidence{Probe: pipe(tree.Activity{}), quiet: while, lastLine: "loading ... "}, "false false"},
		"dots and an event loop":             {evidence{Probe: pipe(polling), quiet: while, lastLine: "loading ... "}, "false false"},
		"a question and an event loop":       {evidence{Probe: pipe(polling), quiet: while, lastLine: "name: "}, "true false"},
		"a bare read, at first":              {evidence{Probe: pipe(reading), quiet: moment}, "false false"},
		"a bare read that lasts":             {evidence{Probe: pipe(reading), quiet: while}, "true false"},
		"a reader beside a busy thread":      {evidence{Probe: pipe(tree.Activity{Reading: true, Busy: true}), quiet: while}, "false false"},
		"input that may still be on its way": {evidence{Probe: raw(polling), quiet: moment, lastLine: ">>> ", unanswered: true}, "false false"},
		"a line editor":                      {evidence{Probe: raw(polling), quiet: moment, lastLine: ">>> "}, "true false"},
		"a full-screen program":              {evidence{Probe: raw(reading), quiet: moment, fullScreen: true}, "true false"},
		"a server's hotkeys":                 {evidence{Probe: raw(polling), quiet: while, serving: true}, "false false"},
		"a server's question":                {evidence{Probe: raw(polling), quiet: while, serving: true, lastLine: "(Pdb) "}, "true false"},
		"getpass":                            {evidence{Probe: line(reading, false), quiet: moment, lastLine: "PIN "}, "true true"},
		"a password in raw mode":             {evidence{Probe: raw(polling), quiet: moment, lastLine: "Password: "}, "true true"},
		"a system that won't say":            {evidence{Probe: line(tree.Activity{Unknown: true}, true), quiet: while, lastLine: "go? "}, "maybe false"},
		"and no question either":             {evidence{Probe: pipe(tree.Activity{Unknown: true}), quiet: while}, "false false"},
	} {
		if got := fmt.Sprint(c.verdict()); got != c.want {
			t.Errorf("%s: waiting and hidden are %s, want %s", name, got, c.want)
		}
	}
}
