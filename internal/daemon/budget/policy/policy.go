// Package policy decides which waiting jobs start, and which job is stopped when memory
// runs out. It reads no clock and touches nothing: each answer follows from a [State].
package policy

import "time"

// Need is what a job is expected to take. A figure that is not known is zero.
type Need struct {
	Memory int64         `json:"memory,omitempty"`
	Cores  float64       `json:"cores,omitempty"`
	Time   time.Duration `json:"time,omitempty"`
}

// Job is a command that runs, or waits to.
type Job struct {
	ID string
	// Party is whose job it is. The order is fair among parties.
	Party string
	// Ancestors are the running jobs that started it, directly or not.
	Ancestors []string
	Queue     string

	Need Need
	// Heavy says that Need counts against the budget, and Exempt that the job never waits for the budget.
	Heavy, Exempt bool
	// Endless marks a server or a terminal, whose end nobody should wait for.
	Endless bool

	// Since is when it began to wait, or to run. Moved is when the person moved it to the front.
	Since, Moved time.Time

	// Memory and Cores are what a running job takes now, and Active is when it last did anything.
	Memory int64
	Cores  float64
	Active time.Time
}

// Limits is the budget.
type Limits struct {
	Memory int64
	Cores  float64
}

// State is all that a decision rests on.
type State struct {
	Now    time.Time
	Limits Limits
	// Machine is what the machine has for these jobs together, after all other programs.
	Machine Limits
	// Widths holds the queues that run more than one job at a time.
	Widths map[string]int
	// Served says when each party's last heavy job ended.
	Served map[string]time.Time

	// Running holds all that runs, heavy or not. Waiting is in the order of arrival.
	Running, Waiting []*Job
}

// Obstacle is what keeps a job from starting.
type Obstacle int

// The obstacles.
const (
	None Obstacle = iota
	QueueFull
	NoMemory
	NoCores
	// NotNext says that it would fit, but would delay a job that is ahead of it.
	NotNext
	// Deadlock says that its queue will never have room, since the jobs in it wait for this one's ancestors.
	Deadlock
)

// Decision is the answer for one waiting job.
type Decision struct {
	Obstacle Obstacle
	// Place counts from 1, in its queue or in the line for the budget.
	Place int
	// Behind is the job whose end, or start, would help most.
	Behind *Job
	// Free is how much of the budget is not taken.
	Free Limits
	// Wait is an estimate, and is zero if there is none.
	Wait time.Duration
}

// Plan decides on every waiting job. Those with no obstacle can all start together.
func Plan(s *State) map[*Job]Decision {
	p := &planner{State: s, decisions: make(map[*Job]Decision, len(s.Waiting)), parents: map[string]bool{}, nested: map[*Job]bool{}}
	p.findNested()
	p.planBudget(p.planQueues())
	return p.decisions
}

type planner struct {
	*State
	decisions map[*Job]Decision
	// nested holds the waiting jobs that were started by a job which others may be waiting for.
	// They go first, since that job may not end before they have. Their ancestors are in parents.
	nested  map[*Job]bool
	parents map[string]bool
}

func (p *planner) findNested() {
	awaited := map[string]bool{}
	for _, r := range p.Running {
		awaited[r.ID] = r.Queue != "" || p.willEnd(r)
	}
	for _, j := range p.Waiting {
		for _, id := range j.Ancestors {
			p.parents[id], p.nested[j] = true, p.nested[j] || awaited[id]
		}
	}
}

// precedence orders the jobs that go ahead of all others: nested ones, then those that were moved, the latest first.
func (p *planner) precedence(a, b *Job) int {
	switch {
	case p.nested[a] == p.nested[b]:
		return b.Moved.Compare(a.Moved)
	case p.nested[a]:
		return -1
	default:
		return 1
	}
}

// forecast is a moment that is expected.
type forecast struct {
	time.Time
	// guessed says that it rests on a job which has not run before.
	guessed bool
}

// endOf returns when a running job will end. One that has not run before is taken to be half done.
func (p *planner) endOf(r *Job) forecast {
	if r.Need.Time == 0 {
		return forecast{p.Now.Add(p.Now.Sub(r.Since)), true}
	}
	return forecast{later(p.Now, r.Since.Add(r.Need.Time)), false}
}

// after returns when a job that starts at f will end.
func (f forecast) after(j *Job) forecast {
	return forecast{f.Add(j.Need.Time), f.guessed || j.Need.Time == 0}
}

func (p *planner) waitUntil(start forecast) time.Duration {
	if start.guessed {
		return 0
	}
	return max(time.Second, start.Sub(p.Now))
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
