package observe_test

import (
	"testing"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/daemontest"
	"github.com/tend/tend/internal/daemon/registry"
)

func TestARunKeepsItsTotalsAndABoundedHistory(t *testing.T) {
	daemontest.Simulate(t, func(w *daemontest.World) {
		p := w.Person().Start("build")
		for second := range 1000 {
			w.Play(p, func(run *daemontest.Run) {
				if run.CPU, run.Memory = run.CPU+360*time.Millisecond, 10<<20; second == 300 {
					run.Memory = 90 << 20
				}
			})
			w.Pass(time.Second)
		}
		w.Equal("the CPU, with nobody looking", w.Now(p).Usage.CPUPercent, 36.0)
		w.Play(p, func(run *daemontest.Run) { run.CPU += time.Second })
		w.Exit(p, 0)
		w.Reboot()

		usage := *w.Now(p).Usage
		usage.PeakCPUPercent = 0 // that of the first second depends on when it was sampled
		w.Equal("the usage after the end", usage, api.Usage{CPUTime: api.Seconds(361), PeakMemoryBytes: 90 << 20})
		points := registry.Get(w.Registry, func(v *registry.View) []api.UsagePoint { return w.Usage.History(v, v.ByID(p.ID)) })
		var peaks int
		for _, point := range points[1:] {
			if w.Equal("a point's CPU", point.CPUPercent, 36.0); point.MemoryBytes == 90<<20 {
				peaks++
			}
		}
		if span := points[len(points)-1].Time.Sub(p.StartedAt); len(points) < 60 || len(points) > 120 || peaks != 1 || span < 999*time.Second {
			t.Errorf("%d points over %v, with %d at the peak", len(points), span, peaks)
		}
	})
}

func TestAStopAtTheMemoryLimitGivesTheFigures(t *testing.T) {
	daemontest.Simulate(t, func(w *daemontest.World) {
		p := w.Person().Start("leak", func(req *api.StartRequest) { req.MemoryLimit = 64 << 20 })
		w.Pass(time.Hour)
		w.Play(p, func(run *daemontest.Run) { run.Memory = 80 << 20 })
		w.Pass(200 * time.Millisecond)
		w.Equal("its end", w.State(p), "stopped: memory_limit, SIGKILL: it used 80 MiB, and its limit is 64 MiB")
	})
}
