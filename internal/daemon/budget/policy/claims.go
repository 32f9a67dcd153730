package policy

import (
	"slices"
	"time"
)

const (
	// warmUp is how long a new job is taken to use the cores that it is expected to, whatever is measured.
	warmUp = 2 * time.Second
	// A job that has done nothing for this long is no longer waited for.
	heavyPatience   = 5 * time.Minute
	unknownPatience = 30 * time.Second
	// overdueAfter is the least time after which a job that goes on and on is no longer waited for.
	overdueAfter = 10 * time.Minute
	// A job of at most briefTime doesn't wait for cores for more than briefFactor times its own length.
	briefTime   = 10 * time.Second
	briefFactor = 10
	// idleCores is what a tree can use and still count as not using the processors.
	idleCores = 0.05
	// A job starts once this share of its cores is free. To wait for them all would leave cores unused.
	coreShare = 0.2
)

// HeavyMemory returns the least memory that makes a job heavy.
func (l Limits) HeavyMemory() int64 { return max(32<<20, min(256<<20, l.Memory/8)) }

// Heavy reports whether a job with the given need is worth holding back.
func (l Limits) Heavy(n Need) bool {
	return n.Memory >= l.HeavyMemory() || n.Cores >= 0.5 && n.Cores*n.Time.Seconds() >= 1
}

// claim is the part of the budget that a job has.
type claim struct {
	*Job
	takes Limits
	end   forecast
	// ends says that waiting for it makes sense, and overdue that it has run for far longer than expected.
	ends, overdue bool
}

func (s *State) stalled(r *Job) bool {
	if r.Heavy {
		return s.Now.Sub(r.Active) > heavyPatience
	}
	return s.Now.Sub(r.Active) > unknownPatience
}

// willEnd reports whether a running job takes enough to matter, and can be expected to give it back.
func (s *State) willEnd(r *Job) bool {
	return !r.Endless && !s.stalled(r) && (r.Heavy || r.Memory >= s.Limits.HeavyMemory() || r.Cores >= 5*idleCores)
}

// Takes returns what a running job takes, or is expected to take yet.
func (s *State) Takes(r *Job) Limits {
	takes := Limits{r.Memory, r.Cores}
	if r.Heavy && !s.stalled(r) {
		takes.Memory = max(takes.Memory, r.Need.Memory)
	}
	if r.Heavy && s.Now.Sub(r.Since) < warmUp {
		takes.Cores = max(takes.Cores, r.Need.Cores)
	}
	return takes
}

func (p *planner) claimOf(r *Job) claim {
	return claim{Job: r, takes: p.Takes(r), end: p.endOf(r), ends: p.willEnd(r), overdue: p.Now.Sub(r.Since) > max(overdueAfter, 3*r.Need.Time)}
}

// claimFrom returns the claim that a waiting job will have once it has started.
func claimFrom(start forecast, j *Job) claim {
	return claim{Job: j, takes: Limits{j.Need.Memory, j.Need.Cores}, end: start.after(j), ends: !j.Endless}
}

// fit says what keeps j from starting at the given time, beside the claims. A job that
// doesn't fit starts all the same if there is nothing to wait for: so one that is
// larger than the budget runs alone.
func (p *planner) fit(j *Job, at time.Time, claims []claim) Decision {
	budget, machine := p.Limits, p.Machine
	for _, c := range claims {
		if slices.Contains(j.Ancestors, c.ID) {
			machine.Memory -= c.Memory // it lends j its part of the budget, but can't lend what it has filled
			continue
		}
		budget.Memory, budget.Cores = budget.Memory-c.takes.Memory, budget.Cores-c.takes.Cores
		machine.Memory, machine.Cores = machine.Memory-c.takes.Memory, machine.Cores-c.takes.Cores
	}
	free := Limits{max(0, min(budget.Memory, machine.Memory)), max(0, min(budget.Cores, machine.Cores))}

	var mostMemory, mostCores claim
	for _, c := range claims {
		if !c.ends || slices.Contains(j.Ancestors, c.ID) || p.nested[j] && p.parents[c.ID] {
			continue
		}
		// Commands that never wait could otherwise keep j out for ever, one after another.
		overtook := (!c.Heavy || c.Exempt) && c.Since.After(j.Since) && p.Now.Sub(j.Since) > overdueAfter
		awaited := !c.overdue && !overtook
		if (awaited || j.Need.Memory > machine.Memory) && c.takes.Memory > mostMemory.takes.Memory {
			mostMemory = c
		}
		brief := j.Need.Time <= briefTime && c.end.Sub(at) > briefFactor*j.Need.Time
		if awaited && !brief && c.takes.Cores > max(idleCores, mostCores.takes.Cores) {
			mostCores = c
		}
	}
	switch {
	case j.Need.Memory > free.Memory && mostMemory.Job != nil:
		return Decision{Obstacle: NoMemory, Behind: mostMemory.Job, Free: free}
	case j.Need.Cores > idleCores && coreShare*min(j.Need.Cores, p.Limits.Cores) > free.Cores && mostCores.Job != nil:
		return Decision{Obstacle: NoCores, Behind: mostCores.Job, Free: free}
	}
	return Decision{Free: free}
}
