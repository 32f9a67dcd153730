package metrics

import (
	"time"

	"github.com/tend/tend/internal/daemon/lifecycle"
	"github.com/tend/tend/internal/daemon/registry"
	"github.com/tend/tend/internal/sys/logfile"
)

// losses is how much of a process's dropped output has been counted, by this daemon or an earlier one.
type losses struct {
	Counted int64 `json:"counted,omitempty"`
	// Refused is what the disk refused of its ended runs. A disk that stays full has no room to note that in the log.
	Refused int64 `json:"refused,omitempty"`
}

const lostOutput registry.Slot[losses] = "metrics_dropped"

// unmeasured stands for the CPU time of a run that an earlier daemon began, until this one has measured it.
const unmeasured time.Duration = -1

// countCPU takes the total of p's current run.
func (m *Meter) countCPU(p *registry.Process, total time.Duration) {
	switch counted, followed := m.countedCPU[p]; {
	case counted == unmeasured:
		m.countedCPU[p] = total
	case followed && total > counted:
		m.countedCPU[p], m.cpu = total, m.cpu+total-counted
	}
}

func (m *Meter) countSample(v *registry.View, p *registry.Process) {
	if _, followed := m.countedCPU[p]; !followed {
		return
	}
	if used := m.service.Usage.Reading(v, p); !used.Measured.IsZero() {
		m.countCPU(p, used.CPU)
	}
	if !p.HasTree() {
		delete(m.countedCPU, p)
	}
}

// countExit counts what came after the last sample, before a restart or the record's deletion takes it away.
func (m *Meter) countExit(run *registry.Run, _ *lifecycle.Exited) {
	p, exit := run.Process, run.Ended()
	run.Registry.View(func(v *registry.View) {
		if run.Current(v) {
			m.countCPU(p, exit.Usage.CPU)
		}
	})
	m.countDropped(p, exit.Dropped)
}

// countDropped reads how much p's log has lost, and so is called without the mutex.
func (m *Meter) countDropped(p *registry.Process, refused int64) {
	if p.Log == "" {
		return
	}
	dropped := logfile.Dropped(p.Log)
	if dropped == 0 && refused == 0 {
		return
	}
	m.service.Registry.Update(func(tx *registry.Tx) {
		lost := lostOutput.Of(tx.View, p)
		lost.Refused += refused
		if more := max(dropped, lost.Refused) - lost.Counted; more > 0 {
			lost.Counted, m.totals.DroppedBytes = lost.Counted+more, m.totals.DroppedBytes+more
			tx.Save(p)
		}
	})
}
