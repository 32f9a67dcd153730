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

// A crowd shares one budget among the output of several processes. If they are
// too many for each to get a useful part, the first few get one, and the rest none.
type crowd struct {
	share, left int
	tooMany     bool
}

func newCrowd(budget, size int) *crowd {
	if share := max(1, budget/max(1, size)); size <= 4 || share >= leastShare {
		return &crowd{share: share}
	}
	share := max(budget/8, min(budget/2, leastShare), 1)
	return &crowd{share: share, left: max(budget/2, share), tooMany: true}
}

// next returns the budget for the next process's output, which is 0 if that must stay unread.
func (k *crowd) next() int {
	if k.tooMany && k.left < k.share {
		return 0
	}
	return k.share
}

// spend counts a report against the budget.
func (k *crowd) spend(report api.Report) {
	if out := report.Output; out != nil && out.Text != "" {
		k.left -= len(out.Text) + len(report.Process.Cause) + len(report.Process.SinceLastRun) + reportCost
	}
}

// reports tells of all the processes of a wait, and first of those that show their output.
// If those are too many to share the budget, the most urgent go first.
func (c *call) reports(showing, all []*registry.Process, woke api.Woke) ([]api.Report, error) {
	shares := newCrowd(c.budget, len(showing))
	if shares.tooMany {
		showing = c.mostUrgentFirst(showing)
	}
	reports := []api.Report{}
	for i, p := range lease.Distinct(slices.Concat(showing, all)) {
		how := showFor(woke, showUnread)
		if i >= len(showing) || shares.next() == 0 {
			how = showNothing
		}
		report, err := c.report(p, woke, how, shares.next())
		if err != nil {
			return nil, err
		}
		shares.spend(report)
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
