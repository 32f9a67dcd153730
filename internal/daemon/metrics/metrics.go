// Package metrics keeps the totals that "tend metrics" prints. They count from the daemon's
// start, and are kept as things happen, so that deleting a record takes nothing off them.
package metrics

import (
	"context"
	"maps"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/budget"
	"github.com/tend/tend/internal/daemon/registry"
	"github.com/tend/tend/internal/daemon/service"
	"github.com/tend/tend/internal/version"
)

// Each label is there from the start, since Prometheus takes no rate of a series' first value.
var (
	states  = []api.State{api.Pending, api.Running, api.Stopping, api.Backoff, api.Watching, api.Exited, api.Stopped, api.Failed, api.Lost}
	reasons = []api.Reason{"exit", "signal", "lost", api.ReasonSpawn, api.ReasonTimeout, api.ReasonMemoryLimit,
		api.ReasonMemoryPressure, api.ReasonUnhealthy, api.ReasonCrashLoop, api.ReasonDependency, api.ReasonBuild}
)

// Meter counts what happens in a registry.
type Meter struct {
	service   *service.Service
	scheduler *budget.Scheduler

	// The rest is guarded by the registry's mutex.
	totals api.Metrics
	// countedCPU is how much of each live run's CPU time is in cpu.
	cpu        time.Duration
	countedCPU map[*registry.Process]time.Duration
	// waiting has the start of each wait that is not yet in queues.
	queues  map[string]*api.QueueMetrics
	waiting map[*registry.Process]time.Time
}

// New returns the meter of a service whose registry has yet to recover.
func New(s *service.Service, scheduler *budget.Scheduler) *Meter {
	m := &Meter{
		service: s, scheduler: scheduler,
		totals:     api.Metrics{Version: version.String(), Since: time.Now().UTC(), Failures: map[string]int64{}},
		countedCPU: map[*registry.Process]time.Duration{},
		queues:     map[string]*api.QueueMetrics{budgetLine: newQueue(), namedQueues: newQueue()},
		waiting:    map[*registry.Process]time.Time{},
	}
	for _, reason := range reasons {
		m.totals.Failures[string(reason)] = 0
	}
	s.Registry.AddObserver(registry.Observer{
		Attach: m.countRun, Exiting: m.countExit, Ended: m.countEnd, Published: m.countCrash, Recovered: m.resumeWaits,
		Changed: func(tx *registry.Tx, p *registry.Process) {
			m.countSample(tx.View, p)
			m.timeWait(tx.View, p)
		},
	})
	return m
}

func (m *Meter) countRun(tx *registry.Tx, run *registry.Run) {
	if run.Recovered(tx.View) {
		m.countedCPU[run.Process] = unmeasured
		return
	}
	m.countedCPU[run.Process] = 0
	if m.totals.Runs++; run.Number() > 1 {
		m.totals.Restarts++
	}
}

func (m *Meter) countEnd(_ *registry.Tx, p *registry.Process) {
	switch exit := p.Life.Exit; {
	case p.Life.Phase == api.Lost:
		m.totals.Failures["lost"]++
	case p.Life.Phase == api.Failed, exit.Reason.IsFailure(), p.Life.Phase == api.Exited && !exit.Clean():
		m.countFailure(exit)
	}
}

func (m *Meter) countCrash(_ *registry.Tx, event api.Event, _ []string) {
	// A policy of "always" restarts after a clean exit too. With no process, the event repeats an agent's exit.
	if event.Type == api.EventCrashed && event.Process != "" && (event.Exit.Reason != "" || !event.Exit.Clean()) {
		m.countFailure(event.Exit)
	}
}

func (m *Meter) countFailure(exit *api.Exit) {
	switch {
	case exit.Reason != "":
		m.totals.Failures[string(exit.Reason)]++
	case exit.Code != nil:
		m.totals.Failures["exit"]++
	default:
		m.totals.Failures["signal"]++
	}
}

// Read returns the figures as they are now.
func (m *Meter) Read(ctx context.Context, c api.Caller, _ api.Empty) (now api.Metrics, _ error) {
	r := m.service.Registry
	trees := registry.Get(r, func(v *registry.View) []*registry.Process { return v.Where((*registry.Process).HasTree) })
	m.service.Usage.Refresh(trees...)
	for _, p := range trees {
		m.countDropped(p, 0)
	}
	status, err := m.scheduler.Status(ctx, c, api.Empty{})
	if err != nil {
		return now, err
	}
	r.View(func(v *registry.View) {
		now = m.totals
		now.CPU, now.MemoryBytes, now.Queues = api.Duration(m.cpu), status.UsedMemoryBytes, m.readQueues(status)
		if status.Enabled {
			now.BudgetMemoryBytes, now.BudgetCPUs = status.MemoryBytes, status.CPUs
		}
		now.Failures, now.Processes = maps.Clone(now.Failures), map[api.State]int{}
		for _, state := range states {
			now.Processes[state] = 0
		}
		for p := range v.All() {
			if p.Listed() {
				now.Processes[p.Life.Phase]++
			}
		}
	})
	return now, nil
}
