package policy

import (
	"maps"
	"slices"
)

// Width returns how many jobs a queue runs at a time.
func (s *State) Width(queue string) int { return max(1, s.Widths[queue]) }

// planQueues decides on the jobs that their queues hold back, and returns the others.
// A job that has its place in a queue keeps it while it waits for the budget.
func (p *planner) planQueues() (passed []*Job) {
	holders, lines := map[string][]*Job{}, map[string][]*Job{}
	for _, r := range p.Running {
		if r.Queue != "" {
			holders[r.Queue] = append(holders[r.Queue], r)
		}
	}
	deadlocked := p.findDeadlock(holders)
	for _, j := range p.Waiting {
		if j == deadlocked {
			p.decisions[j] = Decision{Obstacle: Deadlock, Behind: unrelated(holders[j.Queue], j)[0]}
		} else if j.Queue != "" {
			lines[j.Queue] = append(lines[j.Queue], j)
		}
	}
	for queue, line := range lines {
		slices.SortStableFunc(line, p.precedence)
		p.planQueue(p.Width(queue), holders[queue], line)
	}
	return slices.DeleteFunc(slices.Clone(p.Waiting), func(j *Job) bool { return p.decisions[j].Obstacle != None })
}

func (p *planner) planQueue(width int, holders, line []*Job) {
	var ends []forecast // of whoever will have each place last
	for _, r := range holders {
		ends = append(ends, p.endOf(r))
	}
	place := 0
	for _, j := range line {
		others := unrelated(holders, j)
		if len(others) < width {
			holders, ends = append(holders, j), append(ends, forecast{Time: p.Now}.after(j))
			continue
		}
		slices.SortFunc(ends, func(a, b forecast) int { return a.Compare(b.Time) })
		place++
		p.decisions[j] = Decision{Obstacle: QueueFull, Place: place, Behind: others[0], Wait: p.waitUntil(ends[0])}
		ends[0] = ends[0].after(j)
	}
}

// unrelated leaves out j's ancestors. A job lends its place to the commands that it starts.
func unrelated(jobs []*Job, j *Job) []*Job {
	if len(j.Ancestors) == 0 {
		return jobs
	}
	return slices.DeleteFunc(slices.Clone(jobs), func(other *Job) bool { return slices.Contains(j.Ancestors, other.ID) })
}

// findDeadlock returns the job that has closed a circle of queues, if one has: as when a
// job in queue A starts one in B, while a job in B starts one in A.
func (p *planner) findDeadlock(holders map[string][]*Job) *Job {
	stuck := map[*Job]bool{}
	for j := range p.nested {
		if j.Queue != "" {
			stuck[j] = true
		}
	}
	// Take all to be stuck, and let go of each whose queue has a holder that can end.
	for before := -1; len(stuck) != before; {
		before = len(stuck)
		blocked := map[string]bool{}
		for j := range stuck {
			for _, id := range j.Ancestors {
				blocked[id] = true
			}
		}
		maps.DeleteFunc(stuck, func(j *Job, _ bool) bool {
			places := p.Width(j.Queue)
			for _, holder := range unrelated(holders[j.Queue], j) {
				if blocked[holder.ID] {
					places--
				}
			}
			return places > 0
		})
	}
	for _, j := range slices.Backward(p.Waiting) {
		if stuck[j] {
			return j
		}
	}
	return nil
}
