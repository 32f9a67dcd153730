// Package metrics keeps the totals that "tend metrics" prints. They count from the daemon's
// start, and are kept as things happen, so that deleting a record takes nothing off them.
package metrics

import (
	"context"
	"maps"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/registry"
	"github.com/tend/tend/internal/daemon/service"
	"github.com/tend/tend/internal/version"
)

// Each label is there from the start, since Prometheus takes no rate of a series' first value.
var (
	states  = []api.State{api.Pending, api.Running, api.Stopping, api.Backoff, api.Watching, api.Exited, api.Stopped, api.Failed, api.Lost}
	reasons = []api.Reason{"exit", "signal", "lost", api.ReasonSpawn, api.ReasonTimeout, api.ReasonMemoryLimit,
		api.ReasonUnhealthy, api.ReasonCrashLoop, api.ReasonDependency}
)

// Meter counts what happens in a registry.
type Meter struct {
	service *service.Service
	// totals is guarded by the registry's mutex.
	totals api.Metrics
}

// New returns the meter of a service whose registry has yet to recover.
func New(s *service.Service) *Meter {
	m := &Meter{service: s, totals: api.Metrics{Version: version.String(), Since: time.Now().UTC(), Failures: map[string]int64{}}}
	for _, reason := range reasons {
		m.totals.Failures[string(reason)] = 0
	}
	s.Registry.AddObserver(registry.Observer{Attach: m.countRun, Ended: m.countEnd, Published: m.countCrash})
	return m
}

func (m *Meter) countRun(tx *registry.Tx, run *registry.Run) {
	if run.Recovered(tx.View) {
		return
	}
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
func (m *Meter) Read(context.Context, api.Caller, api.Empty) (now api.Metrics, _ error) {
	r := m.service.Registry
	trees := registry.Get(r, func(v *registry.View) []*registry.Process { return v.Where((*registry.Process).HasTree) })
	m.service.Usage.Measure(trees...)
	r.View(func(v *registry.View) {
		now = m.totals
		now.Failures, now.Processes = maps.Clone(now.Failures), map[api.State]int{}
		for _, state := range states {
			now.Processes[state] = 0
		}
		for p := range v.All() {
			if p.Listed() {
				now.Processes[p.Life.Phase]++
			}
			if usage := m.service.Usage.Of(v, p); usage != nil {
				now.MemoryBytes += usage.MemoryBytes
			}
		}
	})
	return now, nil
}
