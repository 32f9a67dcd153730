package metrics

import (
	"slices"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/registry"
)

// All named queues share one label, since their names are users' text and have no bound.
const (
	budgetLine  = "budget"
	namedQueues = "named"
)

func newQueue() *api.QueueMetrics {
	q := &api.QueueMetrics{}
	for _, upTo := range []time.Duration{time.Second, 5 * time.Second, 15 * time.Second, time.Minute, 5 * time.Minute, 15 * time.Minute, time.Hour} {
		q.Buckets = append(q.Buckets, api.Bucket{UpTo: api.Duration(upTo)})
	}
	return q
}

// timeWait times a process from when only the scheduler holds it back, until it starts or is given up.
func (m *Meter) timeWait(v *registry.View, p *registry.Process) {
	since, waiting := m.waiting[p]
	switch pending := p.Life.Phase == api.Pending && !p.Removed(); {
	case pending && !waiting && m.isInLine(v, p):
		m.waiting[p] = time.Now()
	case waiting && !pending:
		delete(m.waiting, p)
		q, waited := m.queues[budgetLine], api.Duration(time.Since(since))
		if p.Queue != "" {
			q = m.queues[namedQueues]
		}
		q.Waits, q.Waited = q.Waits+1, q.Waited+waited
		for i := range q.Buckets {
			if waited <= q.Buckets[i].UpTo {
				q.Buckets[i].Count++
			}
		}
	}
}

func (m *Meter) isInLine(v *registry.View, p *registry.Process) bool {
	if v.ByID(p.ID) == nil || v.AskOtherGates(p, m.scheduler) != (registry.Verdict{}) {
		return false
	}
	return m.scheduler.Decide(v, p).Wait
}

// resumeWaits takes up the waits that began under an earlier daemon.
func (m *Meter) resumeWaits(tx *registry.Tx) {
	for p := range tx.Pending() {
		if m.isInLine(tx.View, p) {
			m.waiting[p] = p.Life.Started
		}
	}
}

func (m *Meter) readQueues(budget api.Budget) map[string]api.QueueMetrics {
	waiting := map[string][]api.Job{budgetLine: budget.Waiting}
	for _, q := range budget.Queues {
		waiting[namedQueues] = append(waiting[namedQueues], q.Waiting...)
	}
	all := map[string]api.QueueMetrics{}
	for label, totals := range m.queues {
		q := *totals
		q.Length, q.Buckets = len(waiting[label]), slices.Clone(q.Buckets)
		for _, job := range waiting[label] {
			q.Longest = max(q.Longest, api.Duration(time.Since(job.Since)))
		}
		all[label] = q
	}
	return all
}
