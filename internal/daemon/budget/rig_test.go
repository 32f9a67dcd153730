package budget_test

import (
	"context"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/budget"
	"github.com/tend/tend/internal/daemon/daemontest"
	"github.com/tend/tend/internal/daemon/service"
	"github.com/tend/tend/internal/files/config"
	"github.com/tend/tend/internal/sys/capacity"
	"github.com/tend/tend/internal/sys/tree"
)

const (
	mb = 1 << 20
	gb = 1 << 30
)

// machine is played: it has 16 GB and 4 cores.
type machine struct {
	mu      sync.Mutex
	reading capacity.Reading
	trees   []budget.HostTree
	reads   int
	marks   map[int]tree.Mark
	alarm   func()
}

func (m *machine) Read() (reading capacity.Reading) {
	m.play(func() { reading = m.reading; m.reads++ })
	return reading
}

func (m *machine) Spawned(int, time.Time) (trees []budget.HostTree) {
	m.play(func() { trees = slices.Clone(m.trees) })
	return trees
}

func (m *machine) MarkOf(pid int) (mark tree.Mark) {
	m.play(func() { mark = m.marks[pid] })
	return mark
}

func (m *machine) OnShortage(_ context.Context, notify func()) { m.play(func() { m.alarm = notify }) }

func (m *machine) play(change func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	change()
}

type rig struct {
	*daemontest.World
	*budget.Scheduler
	machine *machine
}

// simulate runs a test with a memory budget of 1 GB.
func simulate(t *testing.T, test func(*rig), adjust ...func(*config.Settings)) {
	r := &rig{machine: &machine{reading: capacity.Reading{Memory: 16 * gb, Available: 12 * gb, Cores: 4}}}
	daemontest.Simulate(t, func(*daemontest.World) { test(r) }, func(w *daemontest.World) {
		r.World, w.Settings.Budget.Memory = w, gb
		for _, f := range adjust {
			f(&w.Settings)
		}
		w.Assemble = append(w.Assemble, func(s *service.Service) {
			var err error
			r.Scheduler, err = budget.New(s, r.machine)
			w.Must(err)
		})
	})
}

type option = func(*api.StartRequest)

func command(text string) option { return func(r *api.StartRequest) { r.Command = text } }
func reserve(size int64) option  { return func(r *api.StartRequest) { r.Reserve = size } }
func queue(name string) option   { return func(r *api.StartRequest) { r.Queue = name } }

func (r *rig) hold(p api.Process, memory int64) {
	r.Play(p, func(run *daemontest.Run) { run.Memory = memory })
}

// burn has processes use some cores each, for a time.
func (r *rig) burn(cores float64, d time.Duration, processes ...api.Process) {
	const step = 100 * time.Millisecond
	for range d / step {
		for _, p := range processes {
			r.Play(p, func(run *daemontest.Run) { run.CPU += time.Duration(cores * float64(step)) })
		}
		r.Pass(step)
	}
}

// teach runs a command once, for 20 s.
func (r *rig) teach(c *daemontest.Client, text string, memory int64, cores float64) {
	p := c.Start("lesson", command(text))
	r.hold(p, memory)
	r.burn(cores, 20*time.Second, p)
	r.Exit(p, 0)
}

func (r *rig) states(want string, processes ...api.Process) {
	r.T.Helper()
	var got []string
	for _, p := range processes {
		got = append(got, string(r.Now(p).State))
	}
	r.Equal("the states", strings.Join(got, " "), want)
}

// from has a command started from inside p's tree.
func (r *rig) from(p api.Process) option {
	return func(req *api.StartRequest) {
		req.Origin = &api.Origin{Dir: p.Cwd, Environ: api.NewEnviron([]string{"TEND_RUN=" + r.RunOf(p).Run})}
	}
}

// fromPID has a command started by a process with an empty environment.
func (r *rig) fromPID(pid int) option {
	return func(req *api.StartRequest) { req.Origin = &api.Origin{Dir: r.Person().Caller.Workspace, PID: pid} }
}
