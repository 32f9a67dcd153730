package registry

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/files/config"
)

func onFailure(req *api.StartRequest) { req.Restart = api.RestartOnFailure }

func TestSlowCrashLoopGivesUpWithItsFirstError(t *testing.T) {
	simulate(t, func(w *world) {
		agent := w.agent("codex")
		p := agent.start("flaky", onFailure)
		for run, delay := range []time.Duration{500 * time.Millisecond, time.Second, 2 * time.Second, 4 * time.Second} {
			w.pass(25 * time.Second)
			w.print(p, fmt.Sprintf("fatal: cause %d\nbye\n", run))
			w.exit(p, 1)
			w.pass(delay - time.Millisecond)
			equal(w, "during the delay", w.status(p), "backoff: code 1")
			w.pass(time.Millisecond)
			equal(w, "after it", w.status(p), "running")
		}
		w.exit(p, 1)
		w.pass(time.Hour)
		equal(w, "in the end", w.status(p), "failed: crash_loop, code 1: fatal: cause 0")
		news := agent.news()
		equal(w, "crashes announced", strings.Count(news, "flaky crashed"), 4)
		contains(w, "events", news, "will not be restarted (crash_loop, code 1: fatal: cause 0)")
	})
}

func TestTimeoutBelongsToItsRun(t *testing.T) {
	simulate(t, func(w *world) {
		person := w.person()
		minute := func(req *api.StartRequest) { req.Timeout = seconds(60) }
		person.start("job", minute)
		w.pass(50 * time.Second)
		do(person, w.Stop, api.StopRequest{Names: []string{"job"}})
		second := person.start("job", minute)
		w.pass(30 * time.Second)
		w.reboot()
		w.pass(29 * time.Second)
		equal(w, "past the first one's time", w.status(second), "running")
		w.pass(time.Second)
		equal(w, "at its own", w.status(second), "stopped: timeout, SIGTERM")
	})
}

func TestStopIsFinishedByTheNextDaemon(t *testing.T) {
	simulate(t, func(w *world) {
		p := w.person().start("web")
		w.current(p).stubborn = true
		r := w.Registry
		go func() { _, _ = r.Stop(w.t.Context(), w.person().id, api.StopRequest{Names: []string{"web"}}) }()
		w.pass(time.Second)
		equal(w, "in its grace time", w.status(p), "stopping")
		w.reboot()
		w.pass(2 * time.Second)
		equal(w, "afterwards", w.status(p), "stopped: requested by ada, SIGKILL")
		r.lock()
		r.remove(r.byID[p.ID]) // releases the dead daemon's caller
		r.mu.Unlock()
	})
}

func TestExitWithNoDaemonIsAnnouncedOnce(t *testing.T) {
	simulate(t, func(w *world) {
		agent := w.agent("codex")
		p := agent.start("job")
		w.kill()
		w.print(p, "last words\n")
		w.exit(p, 7)
		w.boot()
		w.reboot()
		agent.connect()
		equal(w, "events", agent.news(), "job exited with code 7")
		w.reboot()
		equal(w, "and then", agent.news(), "")
		equal(w, "output", do(agent, w.Read, api.ReadRequest{Name: "job"}).Output.Text, "last words\n")
		equal(w, "released", w.current(p).released, true)
	})
}

func TestRetriesReturnTheFirstResult(t *testing.T) {
	simulate(t, func(w *world) {
		as := func(request string) api.Caller { c := w.person().id; c.Request = request; return c }
		start := api.StartRequest{Spec: api.Spec{Name: "web", Command: "serve"}}
		var results []string
		for range 2 {
			started, err := w.Start(w.t.Context(), as("start"), start)
			w.must(err)
			_, err = w.Restart(w.t.Context(), as("restart"), api.RestartRequest{Name: "web"})
			w.must(err)
			stopped, err := w.Stop(w.t.Context(), as("stop"), api.StopRequest{Names: []string{"web"}})
			w.must(err)
			results = append(results, fmt.Sprint(started.Process.ID, stopped.Stopped[0].ID, stopped.Stopped[0].Restarts))
			if len(results) == 1 {
				defer func(later api.Process) { equal(w, "a later process of that name", w.status(later), "running") }(w.person().start("web"))
				w.reboot()
			}
		}
		equal(w, "second try", results[1], results[0])
		equal(w, "spawns", len(w.spawned()), 3)
	})
}

func TestLiveCommandsOutliveTheStore(t *testing.T) {
	simulate(t, func(w *world) {
		p := w.agent("codex").start("web", func(req *api.StartRequest) { req.Env = map[string]string{"API_TOKEN": "made-up-secret"} })
		w.kill()
		w.must(os.WriteFile(w.dir.Store(), []byte(strings.Repeat("garbage ", 999)), 0o600))
		w.boot()
		w.print(p, "made-up-secret\n")
		res := do(w.person(), w.Read, api.ReadRequest{Name: "web"})
		equal(w, "found again", fmt.Sprint(res.Process.ID, res.Process.State, res.Process.Lifetime), fmt.Sprint(p.ID, api.Running, api.LifetimeKeep))
		equal(w, "still masked", res.Output.Text, "**************\n")
	})
}

func TestDependents(t *testing.T) {
	after := func(names ...string) func(*api.StartRequest) {
		return func(req *api.StartRequest) { req.DependsOn = names }
	}
	listening := func(req *api.StartRequest) { req.Ready.Pattern = "listening" }
	t.Run("start when all are ready or done", func(t *testing.T) {
		simulate(t, func(w *world) {
			person := w.person()
			db := person.start("db", listening)
			migrate := person.start("migrate", after("db"), func(req *api.StartRequest) { req.Ready.Exit = true })
			web := person.start("web", after("db", "migrate"))
			w.reboot()
			w.print(db, "listening\n")
			equal(w, "once db is ready", w.status(migrate)+" "+w.status(web), "running pending")
			w.exit(migrate, 0)
			equal(w, "once the task is done", w.status(web), "running")
		})
	})
	t.Run("fail with the reason", func(t *testing.T) {
		simulate(t, func(w *world) {
			person := w.person()
			db := person.start("db", listening)
			web := person.start("web", after("db"))
			proxy := person.start("proxy", after("web"))
			w.exit(db, 1)
			equal(w, "web", w.status(web), `failed: dependency: "db" exited (code 1)`)
			contains(w, "proxy", w.status(proxy), `failed: dependency: "web" failed`)
			equal(w, "spawns", len(w.spawned()), 1)
		})
	})
}

func TestReadinessBelongsToItsRun(t *testing.T) {
	simulate(t, func(w *world) {
		agent := w.agent("codex")
		p := agent.start("web", func(req *api.StartRequest) { req.Ready.Pattern = "listening" })
		w.print(p, "listening\n")
		equal(w, "first run", do(agent, w.Wait, api.WaitRequest{Until: api.WokeReady}).Woke, api.WokeReady)
		res := do(agent, w.Restart, api.RestartRequest{Name: "web", Wait: seconds(45)})
		equal(w, "the old line", fmt.Sprint(res.Woke, res.Process.Ready), fmt.Sprint(api.WokeTimeout, false))
		w.print(p, "listening\n")
		equal(w, "its own", do(agent, w.Wait, api.WaitRequest{Until: api.WokeReady}).Woke, api.WokeReady)
	})
}

func TestThreeFailedChecksRestartARun(t *testing.T) {
	simulate(t, func(w *world) {
		check := func(command string) func(*api.StartRequest) {
			return func(req *api.StartRequest) { req.Health = &api.HealthCheck{Command: command} }
		}
		well, sick := w.person().start("well", onFailure, check("true")), w.person().start("sick", onFailure, check("false"))
		w.pass(29 * time.Second)
		equal(w, "after two", w.status(sick), "running")
		w.pass(time.Second)
		equal(w, "after three", w.status(sick), "backoff: unhealthy, SIGTERM")
		now, _ := w.Get(well.ID)
		equal(w, "the other", *now.Healthy, true)
	})
}

func TestStopCommandIsOwedAfterAHandOff(t *testing.T) {
	simulate(t, func(w *world) {
		agent := w.agent("codex")
		p := agent.start("compose", func(req *api.StartRequest) { req.StopCommand = "true" })
		w.exit(p, 0)
		w.reboot()
		equal(w, "runs before", len(w.spawned()), 1)
		w.pass(grace)
		equal(w, "runs after the lease's end", len(w.spawned()), 2)
		equal(w, "the second", w.spawned()[1], "true")
	})
}

func TestOldestRecordsGoPastTheLimits(t *testing.T) {
	finish := func(w *world, output string, names ...string) (all []api.Process) {
		for _, name := range names {
			p := w.person().start(name)
			w.print(p, output)
			w.exit(p, 0)
			w.pass(time.Second)
			all = append(all, p)
		}
		return all
	}
	onlyFirstIsGone := func(w *world, all []api.Process) {
		_, err := os.Stat(all[0].LogPath)
		equal(w, "the oldest", fmt.Sprint(w.status(all[0]), " ", os.IsNotExist(err)), "deleted true")
		equal(w, "the next", w.status(all[1]), "exited: code 0")
	}
	t.Run("count", func(t *testing.T) {
		simulate(t, func(w *world) { onlyFirstIsGone(w, finish(w, "", "a", "b", "c")) }, func(s *config.Settings) { s.Limits.Ended = 2 })
	})
	t.Run("size", func(t *testing.T) {
		simulate(t, func(w *world) {
			onlyFirstIsGone(w, finish(w, strings.Repeat("x", 400<<10), "a", "b", "c"))
		}, func(s *config.Settings) { s.Limits.AllLogs = 1 << 20 })
	})
	t.Run("age", func(t *testing.T) {
		simulate(t, func(w *world) {
			old := finish(w, "", "a")
			w.pass(7 * 24 * time.Hour)
			onlyFirstIsGone(w, append(old, finish(w, "", "b")...))
		})
	})
}

func TestBadStartsStartNothing(t *testing.T) {
	simulate(t, func(w *world) {
		w.person().start("web")
		for want, spec := range map[string]api.Spec{
			"there is no command":                  {Command: " "},
			"does not exist":                       {Command: "x", Cwd: "missing"},
			"lookaround":                           {Command: "x", Ready: api.Readiness{Pattern: "(?=a)"}},
			"limits.name":                          {Command: "x", Name: strings.Repeat("n", 129)},
			"limits.command":                       {Command: strings.Repeat("x", 100<<10+1)},
			"NUL":                                  {Command: "x\x00y"},
			"never, on-failure or always":          {Command: "x", Restart: "sometimes"},
			"1 to 65535":                           {Command: "x", Ready: api.Readiness{Port: new(70000)}},
			"not an HTTP address":                  {Command: "x", Ready: api.Readiness{URL: "localhost:3000"}},
			`variable "A=B"`:                       {Command: "x", Env: map[string]string{"A=B": ""}},
			"has not been started":                 {Command: "x", DependsOn: []string{"db"}},
			`"web" is already running (pid 107374`: {Command: "x", Name: "web"},
		} {
			_, err := w.Start(w.t.Context(), w.person().id, api.StartRequest{Spec: spec})
			contains(w, "error", fmt.Sprint(err), want)
		}
		equal(w, "spawns", len(w.spawned()), 1)
	})
}

func TestSicknessOutlivesTheDaemon(t *testing.T) {
	simulate(t, func(w *world) {
		sick := w.person().start("sick", func(req *api.StartRequest) { req.Health = &api.HealthCheck{Command: "false"} })
		w.pass(31 * time.Second)
		w.reboot()
		w.pass(time.Second)
		now, _ := w.Get(sick.ID)
		equal(w, "known to be sick", now.Healthy != nil && !*now.Healthy, true)
	})
}
