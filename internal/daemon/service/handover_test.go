package service_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/daemontest"
)

func needs(names ...string) func(*api.StartRequest) {
	return func(req *api.StartRequest) { req.DependsOn = names }
}

func TestKeepTakesTheDependenciesAlong(t *testing.T) {
	daemontest.Simulate(t, func(w *daemontest.World) {
		agent := w.Agent("codex")
		db, cache := agent.Start("db"), agent.Start("cache")
		agent.Start("api", needs("db"))
		web := agent.Start("web", needs("api"))
		w.Equal("kept with it", daemontest.Do(w.Person(), w.Keep, api.Target{Name: "web"}).KeptWith, []string{"api", "db"})

		daemontest.Do(agent, w.Stop, api.StopRequest{All: true})
		w.Equal("what it doesn't need", w.Now(cache).State, api.Stopped)
		agent.Leave()
		w.Pass(2 * daemontest.Grace)
		w.Equal("after a sweep and the lease's end", w.State(web)+" "+w.State(db), "running running")
	})
}

func TestAPersonsRestartMakesItTheirs(t *testing.T) {
	daemontest.Simulate(t, func(w *daemontest.World) {
		agent := w.Agent("codex")
		db, other := agent.Start("db"), agent.Start("other")
		web := agent.Start("web", needs("db"))
		daemontest.Do(agent, w.Restart, api.RestartRequest{Name: "other"})
		agent.Leave()
		now := daemontest.Do(w.Person(), w.Restart, api.RestartRequest{Name: "web"}).Process
		w.Equal("at once", fmt.Sprint(now.Owner, " ", now.Lifetime, " ", now.EndsAt), "ada keep <nil>")
		w.Reboot()
		w.Pass(2 * daemontest.Grace)
		w.Equal("later", w.State(web)+" "+w.State(db)+" "+w.Now(web).Owner, "running running ada")
		w.Equal("an agent's own restart", w.Now(other).Exit.Reason, api.ReasonLeaseEnded)
	})
}

func TestAStopSaysWhoWillMissIt(t *testing.T) {
	daemontest.Simulate(t, func(w *daemontest.World) {
		agent := w.Agent("codex")
		stop := func(names ...string) string {
			return strings.Join(daemontest.Do(agent, w.Stop, api.StopRequest{Names: names}).Notes, "\n")
		}
		w.Person().Start("editor")
		w.Contains("the person's", stop("editor"), `"editor" was the person's (ada)`)
		agent.Start("kept")
		daemontest.Do(w.Person(), w.Keep, api.Target{Name: "kept"})
		w.Contains("one that they kept", stop("kept"), `"kept" was the person's`)

		agent.Start("db")
		agent.Start("api", needs("db"))
		agent.Start("web", needs("api"))
		w.Equal("a dependency", stop("db"), `"db" has dependents that are still running, and may now fail: "api"`)
		w.Equal("with its dependents", stop("api", "web"), "")
	})
}

func TestACommandInTheBackgroundGetsAName(t *testing.T) {
	daemontest.Simulate(t, func(w *daemontest.World) {
		agent := w.Agent("codex")
		exec := func(name string) api.Process {
			return daemontest.Do(agent, w.Exec, api.ExecRequest{Name: name, Command: "cd web && CI=1 npm run build --verbose", Wait: api.Seconds(1)}).Process
		}
		first, second, named := exec(""), exec(""), exec("mine")
		w.Equal("the names", first.Name+" "+second.Name+" "+named.Name, "npm-run-build npm-run-build-2 mine")
		w.Reboot()
		agent.Connect()
		w.Exit(first, 1)
		w.Contains("its event", agent.News(), "npm-run-build exited")
		for _, handle := range []string{"npm-run-build-2", second.ID} {
			w.Equal("found as "+handle, daemontest.Do(agent, w.Show, api.Target{Name: handle}).ID, second.ID)
		}
		_, err := daemontest.Try(agent, w.Start, api.StartRequest{Spec: api.Spec{Name: second.Name, Command: "other"}})
		w.Contains("its name is taken", fmt.Sprint(err), `"npm-run-build-2" is already running`)
		w.Pass(time.Second)
	})
}
