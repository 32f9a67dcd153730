package observe_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/daemontest"
)

func readyOn(port int) func(*api.StartRequest) {
	return func(req *api.StartRequest) { req.Ready.Port = &port }
}

// listed returns a process as a list shows it.
func listed(w *daemontest.World, p api.Process) api.Process {
	w.Pass(2 * time.Second) // the slowest pace of a probe
	daemontest.Do(w.Person(), w.List, api.ListRequest{})
	return w.Now(p)
}

func waitNotes(c *daemontest.Client, name string) (api.Woke, string) {
	res := c.Waiting(api.WaitRequest{Names: []string{name}, Until: api.WokeReady})()
	return res.Woke, strings.Join(res.Reports[0].Notes, "\n")
}

func TestAServerIsReadyOnlyWhileItsPortIsOpen(t *testing.T) {
	for name, ready := range map[string]api.Readiness{"any port": {Port: new(0)}, "its port": {Port: new(3000)}, "a pattern": {Pattern: "up"}} {
		t.Run(name, func(t *testing.T) {
			daemontest.Simulate(t, func(w *daemontest.World) {
				agent := w.Agent("codex")
				p := agent.Start("web", func(req *api.StartRequest) { req.Ready = ready })
				hangUp := w.Listen(p, 3000)
				w.Print(p, "up\n")
				w.Equal("at first", listed(w, p).Status, api.StatusReady)

				w.Reboot()
				agent.Connect()
				event := agent.Waiting(api.WaitRequest{Until: api.WokeEvent})
				hangUp()
				w.Contains("the event", fmt.Sprint(event().Events), "web is no longer ready: port 3000 has closed")
				w.Equal("once closed", listed(w, p).Status, api.StatusPortClosed)
				woke, _ := waitNotes(agent, "web")
				w.Equal("a wait", woke, api.WokeTimeout)

				w.Listen(p, 3000)
				w.Equal("once it is back", listed(w, p).Status, api.StatusReady)
			})
		})
	}
}

func TestAReloadThatIsOverIsNoNews(t *testing.T) {
	daemontest.Simulate(t, func(w *daemontest.World) {
		agent := w.Agent("codex")
		p := agent.Start("web", readyOn(0))
		hangUp := w.Listen(p, 3000)
		w.Pass(time.Second)
		hangUp()
		w.Equal("meanwhile", listed(w, p).Ready, false)
		w.Listen(p, 3000)
		w.Pass(time.Second)
		w.Equal("the news", agent.News(), "")
	})
}

func TestAPortThatIsBoundForAMomentIsNoServer(t *testing.T) {
	for name, ready := range map[string]api.Readiness{"any port": {Port: new(0)}, "its port": {Port: new(3000)}, "no condition": {}} {
		t.Run(name, func(t *testing.T) {
			daemontest.Simulate(t, func(w *daemontest.World) {
				agent := w.Agent("codex")
				p := agent.Start("web", func(req *api.StartRequest) { req.Ready = ready })
				hangUp := w.Listen(p, 3000)
				wait := agent.Waiting(api.WaitRequest{Until: api.WokeReady})
				w.Pass(10 * time.Millisecond)
				hangUp()
				w.Pass(time.Second)
				w.Equal("once it has let go", listed(w, p).Status, api.StatusRunning)
				w.Listen(p, 3000)
				w.Equal("the wait", wait().Woke, api.WokeReady)
			})
		})
	}
}

func TestADebuggersPortIsNoServer(t *testing.T) {
	for _, c := range []struct {
		command, prints string
		port            int
	}{
		{"node --inspect app.js", "", 9229},
		{"node --inspect-brk=127.0.0.1:9300 app.js", "", 9300},
		{"npm start", "Debugger listening on ws://127.0.0.1:41234/0f2c\n", 41234},
		{"java -agentlib:jdwp=transport=dt_socket,server=y,address=*:5005 -jar app.jar", "", 5005},
		{"python -m debugpy --listen 5678 app.py", "", 5678},
	} {
		daemontest.Simulate(t, func(w *daemontest.World) {
			agent := w.Agent("codex")
			p := agent.Start("web", readyOn(0), func(req *api.StartRequest) { req.Command = c.command })
			w.Print(p, c.prints)
			w.Listen(p, c.port)
			woke, notes := waitNotes(agent, "web")
			w.Equal(c.command, woke, api.WokeTimeout)
			w.Contains(c.command, notes, fmt.Sprintf("only on port %d, which is a debugger's", c.port))
			w.Listen(p, 3000)
			w.Equal(c.command, listed(w, p).Ready, true)
		})
	}
}

func TestAWaitThatRunsOutGivesTheProbesLastAnswer(t *testing.T) {
	const url = "http://localhost:3000/health"
	daemontest.Simulate(t, func(w *daemontest.World) {
		agent := w.Agent("codex")
		why := func(name, want string) {
			t.Helper()
			_, notes := waitNotes(agent, name)
			if w.Contains(name, notes, want); strings.Contains(notes, "buffer") {
				t.Errorf("%s: buffering is blamed: %s", name, notes)
			}
		}
		web := agent.Start("web", func(req *api.StartRequest) { req.Ready.URL = url })
		why("web", "does not listen on port 3000")
		w.Listen(web, 3001)
		why("web", "but on 3001")
		w.Listen(web, 3000)
		w.Answer(url, 503)
		why("web", "answers with status 503")
		agent.Start("db", func(req *api.StartRequest) { req.Ready.Command = "false" })
		why("db", `"false" failed: code 1`)
	})
}

func TestAnUnhealthyProcessIsNotWhatAWaitForReadyWants(t *testing.T) {
	const url = "http://localhost:3000/health"
	daemontest.Simulate(t, func(w *daemontest.World) {
		agent := w.Agent("codex")
		p := agent.Start("web", readyOn(0), func(req *api.StartRequest) { req.Health = &api.HealthCheck{URL: url} })
		w.Listen(p, 3000)
		w.Answer(url, 500)
		w.Pass(time.Minute)
		woke, notes := waitNotes(agent, "web")
		w.Equal("the wait", woke, api.WokeTimeout)
		w.Contains("its note", notes, "fails its health check")
		w.Contains("what is kept", w.Now(p).HealthError, "status 500")
		w.Answer(url, 200)
		woke, _ = waitNotes(agent, "web")
		w.Equal("once it has recovered", woke, api.WokeReady)
	})
}

func TestADependentWaitsForAHealthCheck(t *testing.T) {
	daemontest.Simulate(t, func(w *daemontest.World) {
		db := w.Person().Start("db", func(req *api.StartRequest) { req.Health = &api.HealthCheck{Port: 5432} })
		web := w.Person().Start("web", func(req *api.StartRequest) { req.DependsOn = []string{"db"} })
		w.Pass(3 * time.Second)
		w.Equal("before it passes", w.State(web), "pending")
		w.Listen(db, 5432)
		w.Pass(time.Second)
		w.Equal("sooner than its interval", w.State(web), "running")
	})
}

func TestAnOwnerThatOneScanMissedIsFoundLater(t *testing.T) {
	daemontest.Simulate(t, func(w *daemontest.World) {
		p := w.Person().Start("web")
		w.Listen(p, 3000)
		w.Play(p, func(run *daemontest.Run) { run.HidesSockets = true })
		w.Equal("the scan that misses", listed(w, p).Ports, []int{})
		w.Play(p, func(run *daemontest.Run) { run.HidesSockets = false })
		w.Equal("the next", listed(w, p).Ports, []int{3000})
	})
}

func TestAMemoryLimitBindsLeftovers(t *testing.T) {
	daemontest.Simulate(t, func(w *daemontest.World) {
		p := w.Person().Start("job", func(req *api.StartRequest) { req.MemoryLimit = 100 << 20 })
		w.Exit(p, 0, 77)
		w.Pass(time.Minute)
		w.Equal("under the limit", w.Now(p).Leftovers, []int{77})
		w.Play(p, func(run *daemontest.Run) { run.Memory = 101 << 20 })
		w.Pass(time.Second)
		w.Equal("past it", w.Now(p).Leftovers, []int{})
	})
}
