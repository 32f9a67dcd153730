package service

import (
	"cmp"
	"slices"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/lease"
	"github.com/tend/tend/internal/daemon/registry"
)

const (
	// leastShare is the least output that is worth showing of one process among many.
	leastShare = 500
	// reportCost is about what a report takes beside its output.
	reportCost = 100
)

// reports tells of all the processes of a wait, and first of those that show their output. If they
// are too many to share the budget, the most urgent go first, and the output of the rest stays unread.
func (c *call) reports(showing, all []*registry.Process, woke api.Woke) ([]api.Report, error) {
	share, left := max(1, c.budget/max(1, len(showing))), c.budget/2
	crowded := len(showing) > 4 && share < leastShare
	if crowded {
		share, showing = max(c.budget/8, min(c.budget/2, leastShare), 1), c.mostUrgentFirst(showing)
	}
	reports := []api.Report{}
	for i, p := range lease.Distinct(slices.Concat(showing, all)) {
		how := showFor(woke, showUnread)
		if i >= len(showing) || crowded && i > 0 && left < share {
			how = showNothing
		}
		report, err := c.report(p, woke, how, share)
		if err != nil {
			return nil, err
		}
		if out := report.Output; out != nil && out.Text != "" {
			left -= len(out.Text) + len(report.Process.Cause) + len(report.Process.SinceLastRun) + reportCost
		}
		reports = append(reports, report)
	}
	return reports, nil
}

func (c *call) mostUrgentFirst(processes []*registry.Process) []*registry.Process {
	urgency := map[*registry.Process]int{}
	c.r.View(func(v *registry.View) {
		for _, p := range processes {
			urgency[p] = v.Describe(p, c.caller.Lease).Status.Urgency()
		}
	})
	return slices.SortedStableFunc(slices.Values(processes), func(p, q *registry.Process) int { return cmp.Compare(urgency[q], urgency[p]) })
}
