package budget_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/daemontest"
	"github.com/tend/tend/internal/files/config"
	"github.com/tend/tend/internal/sys/tree"
)

func TestAJobKnownToBeHeavyWaitsAndSaysWhy(t *testing.T) {
	simulate(t, func(r *rig) {
		agent := r.Agent("claude")
		r.teach(agent, "make", 600*mb, 0.1)
		r.Reboot()
		agent.Connect()

		first := agent.Start("first", command("make"))
		second := agent.Start("second", command("make 2>&1 | tail -5"), func(req *api.StartRequest) { req.Timeout = api.Seconds(5) })
		r.states("running pending", first, second)
		r.Equal("the reason", second.WaitingFor, `place 1 in line for the budget: it needs 600 MiB of memory and 424 MiB is free, behind "first"; about 20s`)
		r.Equal("the turn", *second.Turn, api.Turn{Place: 1, Wait: api.Seconds(20)})

		r.Pass(15500 * time.Millisecond)
		r.Contains("the reason, later", r.Now(second).WaitingFor, "about 5s")
		r.Exit(first, 0)
		r.Pass(4 * time.Second)
		r.states("running", second)
		r.Pass(2 * time.Second)
		r.Contains("the timeout, which counts from its start", r.State(second), "timeout")
	})
}

func TestWorktreesShareWhatIsLearned(t *testing.T) {
	simulate(t, func(r *rig) {
		root := t.TempDir()
		for name, text := range map[string]string{
			"main/.git/worktrees/fix/commondir": "../..", "fix/.git": "gitdir: " + root + "/main/.git/worktrees/fix", "other/.git/HEAD": "",
		} {
			r.Must(os.MkdirAll(filepath.Dir(filepath.Join(root, name)), 0o700))
			r.Must(os.WriteFile(filepath.Join(root, name), []byte(text), 0o600))
		}
		in := func(dir string) (*daemontest.Client, string) {
			c := r.Agent(dir)
			c.Caller.Workspace = filepath.Join(root, dir)
			return c, "cd " + c.Caller.Workspace + " && make"
		}
		main, text := in("main")
		r.teach(main, text, 600*mb, 0)
		main.Start("secret-name", command(text))

		fix, text := in("fix")
		r.Contains("in a worktree", fix.Start("b", command(text)).WaitingFor, "behind a job of main in another workspace")
		other, text := in("other")
		r.states("running", other.Start("c", command(text)))
	})
}

func TestWhatNeverWaitsForTheBudget(t *testing.T) {
	simulate(t, func(r *rig) {
		agent := r.Agent("claude")
		r.teach(agent, "ls", mb, 0.01)
		r.states("running pending", agent.Start("a", reserve(gb)), agent.Start("b", reserve(gb)))
		r.states("running running running running running",
			agent.Start("light", command("ls")),
			agent.Start("unknown"),
			agent.Start("server", reserve(gb), func(req *api.StartRequest) { req.Ready.Pattern = "up" }),
			agent.Start("terminal", reserve(gb), func(req *api.StartRequest) { req.Terminal = true }),
			r.Person().Start("mine", reserve(gb)))
	})
}

func TestAServerThatWasStoppedStaysUnknown(t *testing.T) {
	simulate(t, func(r *rig) {
		agent := r.Agent("claude")
		r.hold(agent.Start("dev"), 900*mb)
		r.Pass(time.Minute)
		daemontest.Do(agent, r.Stop, api.StopRequest{Names: []string{"dev"}})
		r.states("running running", agent.Start("a", reserve(gb)), agent.Start("dev"))
	})
}

func TestAJobLargerThanTheBudgetRunsAlone(t *testing.T) {
	simulate(t, func(r *rig) {
		agent := r.Agent("claude")
		a, huge, b := agent.Start("a", reserve(100*mb)), agent.Start("huge", reserve(3*gb)), agent.Start("b", reserve(100*mb))
		r.states("running pending pending", a, huge, b)
		r.Exit(a, 0)
		r.states("running pending", huge, b)
		r.Exit(huge, 0)
		r.states("running", b)
	})
}

func TestTheDefaultBudgetCountsOtherPrograms(t *testing.T) {
	simulate(t, func(r *rig) {
		agent := r.Agent("claude")
		status := daemontest.Do(agent, r.Status, api.Empty{})
		r.Equal("the budget", []any{status.MemoryBytes, status.CPUs}, []any{int64(12 * gb), 4.0})

		r.machine.play(func() { r.machine.reading.Available = 6 * gb })
		r.Pass(time.Minute)
		a, b := agent.Start("a", reserve(3*gb)), agent.Start("b", reserve(3*gb))
		r.states("running pending", a, b)
		r.machine.play(func() { r.machine.reading.Available = 9 * gb })
		r.Pass(time.Second)
		r.states("running running", a, b)
	}, func(s *config.Settings) { s.Budget.Memory = 0 })
}

func TestBuildsThatSharedTheCoresAreKnownToFillThem(t *testing.T) {
	simulate(t, func(r *rig) {
		agent := r.Agent("claude")
		wave := func() []api.Process {
			return []api.Process{agent.Start("a", command("make")), agent.Start("b", command("make")), agent.Start("c", command("make")), agent.Start("d", command("make"))}
		}
		r.machine.play(func() { r.machine.reading.Load = 4 })
		builds := wave()
		r.burn(1, time.Minute, builds...)
		for _, p := range builds {
			r.Exit(p, 0)
		}
		r.machine.play(func() { r.machine.reading.Load = 1 })

		builds = wave()
		r.Contains("the reason", builds[3].WaitingFor, `place 3 in line for the budget: it needs 4.0 cores and they are busy, behind "a"; about 45s`)
		r.burn(4, 10*time.Second, builds[0])
		r.states("running pending pending pending", builds...)
		r.Pass(2 * time.Second) // it sits idle
		r.states("running running pending pending", builds...)
	})
}

func TestACommandNeverWaitsForTheJobThatStartedIt(t *testing.T) {
	simulate(t, func(r *rig) {
		agent := r.Agent("claude")
		parent, other := agent.Start("parent", reserve(gb), queue("db")), agent.Start("other", reserve(gb), queue("db"))
		child := r.Person().Start("child", reserve(gb), queue("db"), r.from(parent))
		sibling := r.Person().Start("sibling", reserve(gb), r.from(parent))
		r.states("running pending running pending", parent, other, child, sibling)
		r.Exit(child, 0)
		r.states("pending running", other, sibling)
	})
}

func TestAParentIsFoundWithoutItsVariable(t *testing.T) {
	simulate(t, func(r *rig) {
		parent := r.Person().Start("parent", queue("db"))
		r.machine.play(func() { r.machine.marks = map[int]tree.Mark{9: r.RunOf(parent).Mark} })
		r.states("pending running", r.Person().Start("stranger", queue("db"), r.fromPID(8)), r.Person().Start("child", queue("db"), r.fromPID(9)))
	})
}

func TestACircleOfQueuesIsRefused(t *testing.T) {
	simulate(t, func(r *rig) {
		person := r.Person()
		a, b := person.Start("a", queue("db")), person.Start("b", queue("gpu"))
		first := person.Start("first", queue("gpu"), r.from(a))
		r.Contains("the second", r.State(person.Start("second", queue("db"), r.from(b))), `failed: dependency: it would wait for ever in the queue "db"`)
		r.Exit(b, 1)
		r.states("running", first)
	})
}

func TestAQueueKeepsItsOrderThroughACrash(t *testing.T) {
	simulate(t, func(r *rig) {
		var jobs []api.Process
		for _, name := range []string{"a", "b", "c", "d", "e"} {
			person := r.Person()
			person.Caller.Workspace = t.TempDir()
			jobs = append(jobs, person.Start(name, queue("gpu")))
			r.Pass(time.Millisecond)
		}
		_, err := daemontest.Try(r.Agent("claude"), r.MoveToFront, api.Target{Name: r.Agent("codex").Start("f", queue("gpu")).ID})
		r.Equal("an agent's move", api.KindOf(err), api.Forbidden)
		r.Equal("the person's move", *daemontest.Do(r.Person(), r.MoveToFront, api.Target{Name: jobs[4].ID}).Turn, api.Turn{Queue: "gpu", Place: 1})

		r.Reboot()
		r.states("running running pending pending pending", jobs...)
		r.Exit(jobs[0], 0, 4242) // a leftover keeps no place
		r.states("exited running pending pending running", jobs...)
		r.Exit(jobs[1], 1)
		r.states("exited exited running pending running", jobs...)
		gpu := daemontest.Do(r.Person(), r.Status, api.Empty{}).Queues[0]
		r.Equal("the status", []any{gpu.Width, len(gpu.Running), gpu.Waiting[0].Name}, []any{2, 2, "d"})
	}, func(s *config.Settings) { s.Queues, s.Budget.Enabled = config.Queues{"gpu": 2}, false })
}

func TestAJobThatWaitsForADependencyHoldsNoQueue(t *testing.T) {
	simulate(t, func(r *rig) {
		person := r.Person()
		task := func(req *api.StartRequest) { req.Ready.Exit = true }
		fetch := person.Start("fetch", task)
		tests := person.Start("tests", queue("db"), func(req *api.StartRequest) { req.DependsOn = []string{"fetch"} })
		other := person.Start("other", queue("db"))
		r.Exit(fetch, 0)
		r.states("pending running", tests, other)
		r.Exit(other, 0)
		r.states("running", tests)
	})
}

func TestTurnedOffItHoldsLowersAndStopsNothing(t *testing.T) {
	simulate(t, func(r *rig) {
		agent := r.Agent("claude")
		a, b := agent.Start("a", reserve(gb)), agent.Start("b", reserve(gb))
		r.hold(a, 9*gb)
		r.machine.play(func() { r.machine.reading.Available = 0 })
		r.burn(2, 5*time.Second, a)
		r.states("running running", a, b)
		r.Equal("low priority", r.RunOf(a).Spec.LowPriority, false)
	}, func(s *config.Settings) { s.Budget.Enabled = false })
}

func TestOnlyAgentsHeavyJobsRunAtLowPriority(t *testing.T) {
	simulate(t, func(r *rig) {
		agent := r.Agent("claude")
		known, unknown, light, mine := agent.Start("known", reserve(100*mb)), agent.Start("unknown"), agent.Start("light"), r.Person().Start("mine", reserve(100*mb))
		server := agent.Start("server", func(req *api.StartRequest) { req.Ready.Pattern = "up" })
		lowered := func() (names []string) {
			for _, p := range []api.Process{known, unknown, light, mine, server} {
				if r.RunOf(p).Spec.LowPriority {
					names = append(names, p.Name)
				}
			}
			return names
		}
		r.Equal("at the start", lowered(), []string{"known"})
		r.burn(1, 5*time.Second, unknown, mine, server)
		r.Equal("after some work", lowered(), []string{"known", "unknown"})
	})
}

func TestMemoryPressureStopsOneJobOfAnAgentForGood(t *testing.T) {
	simulate(t, func(r *rig) {
		agent := r.Agent("claude")
		mine, steady := r.Person().Start("mine"), agent.Start("steady")
		r.hold(mine, 8*gb)
		r.hold(steady, 3*gb)
		r.burn(1, time.Minute, steady)
		leak := agent.Start("leak", func(req *api.StartRequest) { req.Restart = api.RestartOnFailure })
		r.hold(leak, 2*gb)

		r.machine.play(func() { r.machine.reading.Available, r.machine.reading.FreeSwap = 100*mb, gb })
		r.Pass(time.Second)
		r.states("running running running", mine, steady, leak)

		r.machine.play(func() { r.machine.reading.FreeSwap = 0 })
		r.Pass(200 * time.Millisecond)
		r.machine.play(func() { r.machine.reading.Available = 2 * gb })
		r.Pass(time.Minute)
		r.states("running running stopped", mine, steady, leak)
		r.Contains("the news", agent.News(), "memory_pressure, SIGKILL: it used 2 GiB, and the machine had 100 MiB of 16 GiB left")

		r.machine.play(func() { r.machine.reading.Available = 0 })
		r.Print(steady, "awake\n")
		r.Pass(time.Minute)
		r.states("running stopped", mine, steady)
	})
}

func TestASilentJobIsStoppedToo(t *testing.T) {
	simulate(t, func(r *rig) {
		agent := r.Agent("claude")
		idle, late := agent.Start("idle"), agent.Start("late")
		r.hold(idle, gb)
		r.Pass(time.Minute)
		r.machine.play(func() { r.machine.reading.Available = 0 })
		r.Pass(time.Second)
		r.states("stopped running", idle, late)

		r.Pass(time.Hour)
		r.hold(late, gb)
		r.machine.play(func() { go r.machine.alarm() })
		r.Pass(time.Millisecond)
		r.Contains("after the machine's alarm", r.State(late), "memory_pressure")
	})
}

func TestOneAlarmStopsSilentJobsUntilThereIsMemory(t *testing.T) {
	simulate(t, func(r *rig) {
		agent := r.Agent("claude")
		large, middle, small := agent.Start("large"), agent.Start("middle"), agent.Start("small")
		r.hold(large, 3*gb)
		r.hold(middle, 2*gb)
		r.hold(small, gb)
		r.Pass(time.Hour)

		r.machine.play(func() { r.machine.reading.Available = 0; go r.machine.alarm() })
		r.Pass(500 * time.Millisecond)
		r.states("stopped stopped running", large, middle, small)
		r.machine.play(func() { r.machine.reading.Available = 5 * gb })
		r.Pass(time.Minute)
		r.states("running", small)
	})
}

func TestNothingIsSampledWhileAllTreesRest(t *testing.T) {
	simulate(t, func(r *rig) {
		p := r.Agent("claude").Start("server", reserve(100*mb), queue("gpu"))
		r.hold(p, 50*mb)
		reads := func() (n int) {
			r.machine.play(func() { n, r.machine.reads = r.machine.reads, 0 })
			return n
		}
		r.Pass(4500 * time.Millisecond)
		reads()
		r.Pass(time.Hour)
		r.Equal("samples in an idle hour", reads(), 0)

		r.Print(p, "rebuilding\n")
		r.burn(2, 10*time.Second, p)
		r.Equal("the CPU after output woke it", r.Now(p).Usage.CPUPercent, 200.0)
	})
}

func TestBadQueuesAndReservesAreRefused(t *testing.T) {
	simulate(t, func(r *rig) {
		for want, spec := range map[string]api.Spec{
			"can't be negative": {Reserve: -1}, "control character": {Queue: "a\nb"}, "the limit is 128": {Queue: string(make([]byte, 129))},
		} {
			spec.Command = "true"
			_, err := daemontest.Try(r.Person(), r.Start, api.StartRequest{Spec: spec})
			r.Contains("the error", api.ErrorOf(err).Message, want)
		}
	})
}
