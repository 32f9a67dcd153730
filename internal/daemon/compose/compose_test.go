package compose_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/budget"
	"github.com/tend/tend/internal/daemon/compose"
	"github.com/tend/tend/internal/daemon/daemontest"
	"github.com/tend/tend/internal/daemon/registry"
	"github.com/tend/tend/internal/daemon/service"
)

// engine plays Docker, with one project in which web depends on db.
type engine struct {
	mu         sync.Mutex
	containers map[string]compose.Container // by service
	made       int
	calls      []string
	questions  int
	deaf       bool // nothing listens inside
	stuck      bool // it removes nothing
	old        bool // it can list nothing
}

type project struct {
	*engine
	command compose.Command
}

func (e *engine) with(f func()) {
	e.mu.Lock()
	defer e.mu.Unlock()
	f()
}

func (e *engine) up(services ...string) {
	e.with(func() {
		for _, name := range services {
			e.made++
			e.containers[name] = compose.Container{ID: fmt.Sprint(e.made), Name: name + "-1", Service: name, Running: true,
				Addresses: map[int]string{map[string]int{"web": 8080, "db": 5432}[name]: name}}
		}
	})
}

// state gives the containers that exist, and what Docker has been told to do.
func (e *engine) state() (text string) {
	e.with(func() { text = fmt.Sprint(slices.Sorted(maps.Keys(e.containers)), e.calls) })
	return text
}

func (p project) Services(context.Context) (string, []string, error) {
	if slices.Equal(p.command.Services, []string{"db"}) {
		return "site", []string{"db"}, nil
	}
	return "site", []string{"db", "web"}, nil
}

func (e *engine) Containers(context.Context) (all []compose.Container, err error) {
	e.with(func() {
		if e.questions++; e.old {
			err = errors.New("no such option: --format")
		} else {
			all = slices.Collect(maps.Values(e.containers))
		}
	})
	return all, err
}

func (e *engine) Memory(context.Context) (map[string]int64, error) {
	e.with(func() { e.questions++ })
	return map[string]int64{"web-1": 100 << 20, "db-1": 300 << 20}, nil
}

func (e *engine) Answers(context.Context, string) (answers bool) {
	e.with(func() { answers = !e.deaf })
	return answers
}

func (e *engine) end(verb string, force bool, services []string) error {
	e.with(func() {
		e.calls = append(e.calls, strings.Join(append([]string{verb + map[bool]string{true: "!"}[force]}, services...), ":"))
		for name, c := range e.containers {
			if !e.stuck && (services == nil || slices.Contains(services, name)) {
				c.Running = false
				if e.containers[name] = c; verb == "remove" {
					delete(e.containers, name)
				}
			}
		}
	})
	return nil
}

func (e *engine) Stop(_ context.Context, force bool, services []string) error {
	return e.end("stop", force, services)
}

func (e *engine) Remove(_ context.Context, force bool, services []string) error {
	return e.end("remove", force, services)
}

func simulate(t *testing.T, test func(*daemontest.World, *engine), setUp ...func(*daemontest.World)) {
	e := &engine{containers: map[string]compose.Container{}}
	daemontest.Simulate(t, func(w *daemontest.World) { test(w, e) }, func(w *daemontest.World) {
		for _, f := range setUp {
			f(w)
		}
		w.Assemble = append(w.Assemble, func(s *service.Service) {
			compose.Attach(s.Registry, s.Observers, func(_ *registry.Run, c compose.Command) compose.Docker { return project{e, c} })
		})
	})
}

func up(words string) func(*api.StartRequest) {
	return func(req *api.StartRequest) { req.Command = "docker compose up " + words }
}

func stop(w *daemontest.World, name string) api.StopResult {
	return daemontest.Do(w.Person(), w.Stop, api.StopRequest{Names: []string{name}})
}

func TestAPortCountsOnceItAnswersFromInside(t *testing.T) {
	for _, port := range []int{0, 8080} {
		simulate(t, func(w *daemontest.World, e *engine) {
			e.deaf = true
			p := w.Person().Start("site", up(""), func(req *api.StartRequest) { req.Ready.Port = &port })
			e.up("db", "web")
			w.ListenOutside(8080)
			w.ListenOutside(9999)
			w.Pass(time.Minute)
			w.Equal("ready behind a deaf proxy", w.Now(p).Ready, false)
			e.with(func() { e.deaf = false })
			w.Pass(5 * time.Second)
			w.Equal("ready", w.Now(p).Ready, true)
			w.Equal("ports", w.Now(p).Ports, []int{8080})
		})
	}
}

func TestMemoryCountsOnceAndAStackAtRestCostsNothing(t *testing.T) {
	simulate(t, func(w *daemontest.World, e *engine) {
		person := w.Person()
		db := person.Start("db", up("-d db"))
		e.up("db")
		w.Exit(db, 0)
		w.Pass(time.Second)
		person.Start("web", up("web"))
		e.up("web")
		w.Pass(time.Minute)
		var before, after int
		e.with(func() { before = e.questions })
		w.Pass(time.Hour)
		e.with(func() { after = e.questions })
		w.Equal("questions in an idle hour", after-before, 0)
		for name, want := range map[string]int64{"db": 300 << 20, "web": 100 << 20} {
			w.Equal(name+"'s memory", daemontest.Do(person, w.Show, api.Target{Name: name}).Usage.MemoryBytes, want)
		}
	})
}

func TestEveryKindOfStopLeavesNoContainer(t *testing.T) {
	type scene struct {
		*daemontest.World
		agent *daemontest.Client
		p     api.Process
	}
	for name, c := range map[string]struct {
		end  func(scene)
		want string
	}{
		"stop":                  {func(s scene) { stop(s.World, "site") }, "[] [remove]"},
		"force":                 {func(s scene) { daemontest.Do(s.agent, s.Stop, api.StopRequest{All: true, Force: true}) }, "[] [remove!]"},
		"lease":                 {func(s scene) { s.agent.Leave(); s.Pass(2 * daemontest.Grace) }, "[] [remove]"},
		"detached, then lease":  {func(s scene) { s.Exit(s.p, 0); s.agent.Leave(); s.Pass(2 * daemontest.Grace) }, "[] [remove]"},
		"crash, then stop":      {func(s scene) { s.Exit(s.p, 1); stop(s.World, "site") }, "[] [remove]"},
		"new daemon, then stop": {func(s scene) { s.Exit(s.p, 0); s.Reboot(); stop(s.World, "site") }, "[] [remove]"},
		"restart, then stop": {func(s scene) {
			daemontest.Do(s.agent, s.Restart, api.RestartRequest{Name: "site"})
			stop(s.World, "site")
		}, "[] [stop remove]"},
		"but prune is none": {func(s scene) { s.Exit(s.p, 0); daemontest.Do(s.agent, s.Prune, api.PruneRequest{}) }, "[db web] []"},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(w *daemontest.World, e *engine) {
				agent := w.Agent("codex")
				p := agent.Start("site", up(""))
				e.up("db", "web")
				c.end(scene{w, agent, p})
				w.Equal("Docker", e.state(), c.want)
			})
		})
	}
}

func TestTheMemoryLimitBindsContainers(t *testing.T) {
	simulate(t, func(w *daemontest.World, e *engine) {
		p := w.Person().Start("site", up(""), func(req *api.StartRequest) { req.MemoryLimit = 350 << 20 })
		e.up("db", "web")
		w.Pass(time.Minute)
		w.Contains("state", w.State(p), "memory_limit")
		w.Equal("Docker", e.state(), "[] [remove!]")
	})
}

func TestWhatIsSomeoneElsesStays(t *testing.T) {
	t.Run("it ran before", func(t *testing.T) {
		simulate(t, func(w *daemontest.World, e *engine) {
			e.up("db")
			w.Person().Start("site", up(""))
			e.up("db", "web") // db is made anew, as after a change to its settings
			stop(w, "site")
			w.Equal("Docker", e.state(), "[db] [remove:web]")
		})
	})
	t.Run("it came after", func(t *testing.T) {
		simulate(t, func(w *daemontest.World, e *engine) {
			p := w.Person().Start("site", up("-d"))
			e.up("db", "web")
			w.Exit(p, 0)
			e.up("db", "web")
			stop(w, "site")
			w.Equal("Docker", e.state(), "[db web] []")
		})
	})
	t.Run("another process needs it", func(t *testing.T) {
		simulate(t, func(w *daemontest.World, e *engine) {
			w.Person().Start("db", up("db"))
			w.Person().Start("web", up("web"))
			e.up("db", "web")
			stop(w, "web")
			w.Equal("after the first", e.state(), "[db] [remove:web]")
			stop(w, "db")
			w.Equal("after the last", e.state(), "[] [remove:web remove]")
		})
	})
	t.Run("it has a stop command", func(t *testing.T) {
		simulate(t, func(w *daemontest.World, e *engine) {
			w.Person().Start("site", up(""), func(req *api.StartRequest) { req.StopCommand = "true" })
			e.up("db")
			stop(w, "site")
			w.Equal("Docker", e.state(), "[db] []")
		})
	})
}

func TestAContainerThatOutlivesAStopIsNamed(t *testing.T) {
	simulate(t, func(w *daemontest.World, e *engine) {
		e.stuck = true
		w.Person().Start("site", up("db"))
		e.up("db")
		result := stop(w, "site")
		w.Equal("gone", result.Stopped[0].Gone, false)
		w.Contains("note", strings.Join(result.Notes, "\n"), "there are still those of db")
	})
}

func TestAComposeThatCannotListIsTakenDownWhole(t *testing.T) {
	simulate(t, func(w *daemontest.World, e *engine) {
		e.old = true
		p := w.Person().Start("site", up(""), func(req *api.StartRequest) { req.Ready.Port = new(8080) })
		e.up("web")
		w.ListenOutside(8080)
		w.Pass(time.Second)
		w.Equal("ready", w.Now(p).Ready, true)
		stop(w, "site")
		w.Equal("Docker", e.state(), "[] [remove]")
	})
}

func TestContainersTakeTheirShareOfTheBudget(t *testing.T) {
	for _, words := range []string{"", "-d"} {
		var scheduler *budget.Scheduler
		simulate(t, func(w *daemontest.World, e *engine) {
			agent := w.Agent("codex")
			site := agent.Start("site", up(words))
			if e.up("db", "web"); words == "-d" {
				w.Exit(site, 0)
			}
			w.Pass(time.Minute)
			w.Equal("memory in use", daemontest.Do(agent, scheduler.Status, api.Empty{}).UsedMemoryBytes, int64(400<<20))

			// Two of these fit in the budget, but not beside the containers.
			reserve := func(req *api.StartRequest) { req.Reserve = 400 << 20 }
			agent.Start("first", reserve)
			second := agent.Start("second", reserve)
			w.Equal("beside the containers", w.Now(second).State, api.Pending)
			stop(w, "site")
			w.Pass(2 * time.Second)
			w.Equal("without them", w.Now(second).State, api.Running)
		}, func(w *daemontest.World) {
			w.Settings.Budget.Memory = 1 << 30
			w.Assemble = append(w.Assemble, func(s *service.Service) {
				var err error
				scheduler, err = budget.New(s, daemontest.LargeMachine{})
				w.Must(err)
			})
		})
	}
}
