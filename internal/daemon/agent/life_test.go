package agent_test

import (
	"testing"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/daemontest"
)

const instant = time.Millisecond

func TestACrashIsLoggedAndRestartedOnlyIfAskedFor(t *testing.T) {
	simulate(t, func(r *rig) {
		a, b := r.start("a"), r.start("b")
		r.restartOnCrash("b")
		r.Exit(a, 3)
		r.Exit(b, 3)
		r.Pass(2*time.Second - instant)
		r.Equal("before the delay", r.show("b").State, api.Backoff)
		r.Pass(instant)
		r.Equal("after it", []api.State{r.show("a").State, r.show("b").State}, []api.State{api.Exited, api.Running})
		r.Exit(b, 0)
		r.Pass(time.Minute)
		r.Equal("after a clean exit", r.live(), "")
		r.Equal("the crashes", []int{r.crashes("a"), r.crashes("b")}, []int{1, 1})
	})
}

func TestTheCrashLimit(t *testing.T) {
	for name, c := range map[string]struct {
		life time.Duration
		runs int
	}{
		"three restarts in a minute":         {0, 4},
		"five runs that are never stable":    {4 * time.Minute, 5},
		"stable runs are restarted for ever": {6 * time.Minute, 20},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(r *rig) {
				r.Settings.Agents.PingInterval = 0
				r.Reboot()
				r.restartOnCrash("a")
				runs := 0
				for p := r.start("a"); r.show("a").Running && runs < 20; runs++ {
					r.Pass(c.life)
					r.Exit(p, 1)
					r.Pass(2 * time.Second)
				}
				r.Equal("the runs and crashes", []int{runs, r.crashes("a")}, []int{c.runs, c.runs})
			})
		})
	}
}

func TestAHaltOutlivesItsRecordAndTheDaemon(t *testing.T) {
	for why, halt := range map[string]func(*rig, api.Process){
		"was stopped by ada": func(r *rig, _ api.Process) {
			daemontest.Do(r.person, r.agents.Stop, api.AgentStopRequest{IDs: []string{"a"}})
		},
		"was stopped by bo": func(r *rig, p api.Process) {
			r.person.Caller.Owner = "bo"
			daemontest.Do(r.person, r.Stop, api.StopRequest{Names: []string{p.ID}})
		},
		"kept crashing": func(r *rig, p api.Process) {
			for range 4 {
				r.Exit(p, 1)
				r.Pass(2 * time.Second)
			}
		},
	} {
		t.Run(why, func(t *testing.T) {
			simulate(t, func(r *rig) {
				r.restartOnCrash("a")
				p := r.start("a")
				r.Pass(time.Second)
				halt(r, p)
				r.Pass(30 * 24 * time.Hour)
				r.Reboot()
				r.Pass(time.Second)
				r.Equal("its record", r.State(p), "deleted")
				r.Contains("a call", r.call(r.person, "a", "work")(), `conflict: agent "a" `+why)

				r.Exit(r.start("a"), 0)
				result := r.call(r.person, "a", "work")
				r.answer(r.process("a"), "work", "1")
				r.Equal("a call after a start", result(), "1")
			})
		})
	}
}

func TestAStopAsksFirstAndIsNoCrash(t *testing.T) {
	simulate(t, func(r *rig) {
		r.restartOnCrash("a")
		obliging, deaf := r.start("a"), r.start("b")
		began := time.Now()
		stopped := daemontest.Meanwhile(func() api.AgentListResult {
			return daemontest.Do(r.person, r.agents.Stop, api.AgentStopRequest{All: true})
		})
		r.Equal("the requests to shut down", len(r.sent(obliging, "shutdown"))+len(r.sent(deaf, "shutdown")), 2)
		r.Exit(obliging, 1)
		r.Equal("the agents stopped", len(stopped().Agents), 2)
		r.Equal("the time that the other was given", time.Since(began), 5*time.Second)
		r.Pass(time.Minute)
		r.Equal("what runs", r.live(), "")
		r.Equal("the crashes", r.crashes(""), 0)
	})
}

func TestThreeMissedPingsMakeAnAgentUnhealthy(t *testing.T) {
	simulate(t, func(r *rig) {
		p := r.start("a")
		untilPing := func(n int) {
			for len(r.sent(p, "ping")) < n {
				r.Pass(time.Second)
			}
		}
		untilPing(1)
		r.answer(p, "ping", `{"memoryMB":12.5}`)
		r.Equal("its memory", *r.show("a").MemoryMB, 12.5)
		untilPing(4)
		r.Equal("healthy after two misses", r.show("a").Healthy, true)
		r.Pass(10 * time.Second)
		r.Equal("healthy after three", r.show("a").Healthy, false)
		untilPing(5)
		r.answer(p, "ping", `{}`)
		r.Equal("healthy after an answer", r.show("a").Healthy, true)

		r.restartOnCrash("a")
		r.Pass(3 * time.Minute)
		r.Equal("restarts, once they are asked for", r.show("a").Restarts, 1)
	})
}

func TestAutoStartIsPacedAndHappensOnceForAKeeper(t *testing.T) {
	simulate(t, func(r *rig) {
		r.manifest(`"id": "a"`, `"id": "broken", "env": {"K": "${NOT_SET_ANYWHERE}"}`, `"id": "b"`, `"id": "manual"`)
		r.write("tray-config.json", `{"agents": {"a": {"autoStart": true}, "broken": {"autoStart": true}, "b": {"autoStart": true}}}`)
		r.agents.Resume()
		r.Equal("what runs", r.live(), "a b")
		r.Equal("the gap", r.process("b").StartedAt.Sub(r.process("a").StartedAt), 200*time.Millisecond)

		r.Exit(r.process("a"), 0)
		r.Reboot()
		r.agents.Resume()
		r.Equal("under a new daemon", r.live(), "b")
		r.keeperLife = "second"
		r.Reboot()
		r.agents.Resume()
		r.Equal("under a new keeper", r.live(), "a b")
	})
}

func TestARestartKeepsTheProcessUnlessTheManifestHasChanged(t *testing.T) {
	simulate(t, func(r *rig) {
		p := r.start("a")
		restart := func() api.Agent { return daemontest.Do(r.person, r.agents.Restart, api.AgentStartRequest{ID: "a"}) }
		r.Equal("the process after a second start", r.start("a").PID, p.PID)
		r.Equal("the process after a restart", restart().Process, p.ID)
		r.manifest(`"id": "a", "args": ["--new"]`)
		restart()
		r.Contains("the command after an edit", r.process("a").Command, "--new")
		r.Equal("the old process", r.Now(p).State, api.Stopped)

		r.manifest()
		r.Equal("unlisted", r.show("a").Unlisted, true)
		daemontest.Do(r.person, r.agents.Stop, api.AgentStopRequest{IDs: []string{"a"}})
		r.Equal("what runs", r.live(), "")
	})
}

func TestACrashBetweenDaemonsIsLoggedAndRestartedOnce(t *testing.T) {
	simulate(t, func(r *rig) {
		r.restartOnCrash("a")
		p := r.start("a")
		r.Kill()
		r.Exit(p, 2)
		r.Boot()
		r.Reboot()
		r.Pass(2 * time.Second)
		r.Equal("the runs and crashes", []int{len(r.Spawned()), r.crashes("a")}, []int{2, 1})
	})
}
