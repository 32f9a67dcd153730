package metrics_test

import (
	"encoding/json"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/budget"
	"github.com/tend/tend/internal/daemon/daemontest"
	"github.com/tend/tend/internal/daemon/metrics"
	"github.com/tend/tend/internal/daemon/service"
)

const gb = 1 << 30

type rig struct {
	*daemontest.World
	meter *metrics.Meter
}

// simulate runs a test with a memory budget of 1 GB.
func simulate(t *testing.T, test func(*rig)) {
	r := &rig{}
	daemontest.Simulate(t, func(*daemontest.World) { test(r) }, func(w *daemontest.World) {
		r.World, w.Settings.Budget.Memory = w, gb
		w.Assemble = append(w.Assemble, func(s *service.Service) {
			scheduler, err := budget.New(s, daemontest.LargeMachine{})
			w.Must(err)
			r.meter = metrics.New(s, scheduler)
		})
	})
}

func (r *rig) read() api.Metrics { return daemontest.Do(r.Person(), r.meter.Read, api.Empty{}) }

func (r *rig) use(p api.Process, cpu time.Duration, memory int64) {
	r.Play(p, func(run *daemontest.Run) { run.CPU, run.Memory = cpu, memory })
}

func (r *rig) stop(name string) {
	daemontest.Do(r.Person(), r.Stop, api.StopRequest{Names: []string{name}})
}

func nonZero[K comparable, V int | int64](counts map[K]V) map[K]V {
	maps.DeleteFunc(counts, func(_ K, n V) bool { return n == 0 })
	return counts
}

func inQueue(name string) func(*api.StartRequest) {
	return func(req *api.StartRequest) { req.Queue = name }
}

func TestRunsAndFailuresAreCountedOnceAndOutlastTheirRecords(t *testing.T) {
	simulate(t, func(r *rig) {
		person := r.Person()
		r.Exit(person.Start("passes"), 0)
		r.Exit(person.Start("fails"), 3)
		r.Exit(person.Start("crashes", func(req *api.StartRequest) { req.Restart = api.RestartOnFailure }), 1)
		r.Exit(person.Start("loops", func(req *api.StartRequest) { req.Restart = api.RestartAlways }), 0)
		person.Start("slow", func(req *api.StartRequest) { req.Timeout = api.Duration(time.Second) })
		person.Start("unwanted")
		r.stop("unwanted")
		r.Pass(time.Minute)
		r.Equal("exited", r.read().Processes[api.Exited], 2)

		daemontest.Do(person, r.Prune, api.PruneRequest{})
		now := r.read()
		r.Equal("processes", nonZero(now.Processes), map[api.State]int{api.Running: 2})
		r.Equal("runs and restarts", []int64{now.Runs, now.Restarts}, []int64{8, 2})
		r.Equal("failures", nonZero(now.Failures), map[string]int64{"exit": 2, "timeout": 1})
		r.Equal("waits of what never waited", now.Queues["budget"].Waits, int64(0))
	})
}

func TestCPUTimeOnlyGrows(t *testing.T) {
	simulate(t, func(r *rig) {
		person := r.Person()
		web, job := person.Start("web"), person.Start("job")
		r.use(web, 2*time.Second, 100<<20)
		r.use(job, time.Second, 50<<20)
		r.Equal("CPU", r.read().CPU.Std(), 3*time.Second)
		r.Equal("memory", r.read().MemoryBytes, int64(150<<20))

		// Neither is sampled again before its run ends.
		r.use(job, 4*time.Second, 0)
		r.Exit(job, 0)
		daemontest.Do(person, r.Prune, api.PruneRequest{})
		r.use(web, 3*time.Second, 0)
		daemontest.Do(person, r.Restart, api.RestartRequest{Name: "web"})
		r.use(web, time.Second, 10<<20)
		r.Equal("CPU after an exit and a restart", r.read().CPU.Std(), 8*time.Second)
		r.Equal("memory then", r.read().MemoryBytes, int64(10<<20))
	})
}

func TestANewDaemonCountsNothingAgain(t *testing.T) {
	simulate(t, func(r *rig) {
		web := r.Person().Start("web")
		r.use(web, 5*time.Second, 0)
		r.read()
		r.Reboot()
		r.read()
		r.use(web, 7*time.Second, 0)
		now := r.read()
		r.Equal("runs", now.Runs, int64(0))
		r.Equal("CPU", now.CPU.Std(), 2*time.Second)
	})
}

func TestWaitsInQueuesAndForTheBudget(t *testing.T) {
	simulate(t, func(r *rig) {
		agent := r.Agent("codex")
		reserve := func(req *api.StartRequest) { req.Reserve = 700 << 20 }
		holder, heavy := agent.Start("holder", inQueue("db")), agent.Start("heavy", reserve)
		agent.Start("second", inQueue("db"))
		agent.Start("last", inQueue("db"))
		agent.Start("too-much", reserve)
		agent.Start("dependent", func(req *api.StartRequest) { req.DependsOn = []string{"last"} })
		r.Pass(10 * time.Second)
		now := r.read()
		r.Equal("the budget", now.BudgetMemoryBytes, int64(gb))
		r.Equal("lengths", []int{now.Queues["named"].Length, now.Queues["budget"].Length}, []int{2, 1})
		r.Equal("the longest so far", now.Queues["named"].Longest.Std(), 10*time.Second)

		r.Exit(holder, 0)
		r.Pass(20 * time.Second)
		r.Exit(heavy, 0)
		r.stop("last")
		later := r.read()
		named := later.Queues["named"]
		r.Equal("named", []any{named.Length, named.Waits, named.Waited.Std()}, []any{0, int64(2), 40 * time.Second})
		var counts []int64
		for _, bucket := range named.Buckets {
			counts = append(counts, bucket.Count)
		}
		r.Equal("buckets", counts, []int64{0, 0, 1, 2, 2, 2, 2})
		r.Equal("budget", []any{later.Queues["budget"].Waits, later.Queues["budget"].Waited.Std()}, []any{int64(1), 30 * time.Second})
		r.Equal("an earlier reading", now.Queues["named"].Buckets[6].Count, int64(0))
	})
}

func TestAWaitOutlastsTheDaemon(t *testing.T) {
	simulate(t, func(r *rig) {
		holder := r.Person().Start("holder", inQueue("db"))
		r.Person().Start("second", inQueue("db"))
		r.Pass(time.Minute)
		r.Reboot()
		r.Pass(time.Minute)
		r.Exit(holder, 0)
		r.Equal("waited", r.read().Queues["named"].Waited.Std(), 2*time.Minute)
	})
}

func TestLabelsAreFixedAndHoldNothingOfAUsers(t *testing.T) {
	simulate(t, func(r *rig) {
		labels := func(m api.Metrics) []int { return []int{len(m.Processes), len(m.Failures), len(m.Queues)} }
		atFirst := labels(r.read())
		agent := r.Agent("private-owner")
		r.Exit(agent.Start("private-name"), 1)
		agent.Start("private-holder", inQueue("private-queue"))
		agent.Start("private-waiter", inQueue("private-queue"))
		r.Equal("labels", labels(r.read()), atFirst)
		text, err := json.Marshal(r.read())
		r.Must(err)
		if strings.Contains(string(text), "private") {
			t.Errorf("a user's text is in %s", text)
		}
	})
}
