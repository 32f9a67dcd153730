package budget

import (
	"slices"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/budget/policy"
	"github.com/tend/tend/internal/daemon/registry"
)

// line is who waits, and the plan for them. All of it follows from the records, so a
// new daemon has the same queues in the same order.
type line struct {
	// plan is nil when something that it rests on has changed.
	plan *plan
	// phases holds the live processes that are heavy or in a queue, as they were last seen.
	phases map[*registry.Process]api.State
	served map[string]time.Time
}

type plan struct {
	policy.State
	decisions map[*policy.Job]policy.Decision
	byID      map[string]*policy.Job
	// dependent says that a job waits which may be held back by another process too.
	dependent bool
}

// ticket is what is stored about a wait.
type ticket struct {
	// Moved is when the person moved it to the front.
	Moved time.Time `json:"moved,omitzero"`
}

const tickets registry.RunSlot[ticket] = "ticket"

// takesPart reports whether a run of p may have to wait, or be waited for by its record alone.
func (s *Scheduler) takesPart(p *registry.Process) bool {
	return p.Queue != "" || s.isHeavy(&p.Definition)
}

// Decide is the gate. A light or unknown command passes it at the cost of one look-up.
func (s *Scheduler) Decide(v *registry.View, p *registry.Process) registry.Verdict {
	if p.Queue == "" && (!s.isHeavy(&p.Definition) || isExempt(&p.Definition)) {
		return registry.Verdict{}
	}
	if v.ByID(p.ID) == nil {
		return registry.Verdict{Wait: true} // it is asked again in this update, when it has joined the line
	}
	if s.line.plan != nil && s.line.plan.byID[p.ID] == nil {
		s.line.plan = nil // another gate has just let it go
	}
	plan := s.currentPlan(v)
	job := plan.byID[p.ID]
	switch d := plan.decisions[job]; d.Obstacle {
	case policy.None: // or a later gate holds it back, and will say why
		return registry.Verdict{}
	case policy.Deadlock:
		return registry.Verdict{Fail: api.ReasonDependency, Why: s.explain(v, p.Workspace, job, d)}
	default:
		return registry.Verdict{Wait: true, Why: s.explain(v, p.Workspace, job, d)}
	}
}

func (s *Scheduler) currentPlan(v *registry.View) *plan {
	if s.line.plan != nil {
		return s.line.plan
	}
	pl := &plan{byID: map[string]*policy.Job{}, State: policy.State{
		Now: time.Now(), Limits: s.limits(), Machine: s.room(), Widths: s.r.Settings.Queues, Served: s.line.served,
	}}
	for p := range v.All() {
		if (holdsPlace(p) || p.HasTree() && p.Life.Phase != api.Pending) && !s.shell.covers(p) {
			pl.Running = append(pl.Running, s.runningJob(v, p))
		}
	}
	for p := range v.Pending() {
		if !s.takesPart(p) {
			continue
		}
		pl.dependent = pl.dependent || len(p.DependsOn) > 0
		if v.AskOtherGates(p, s) == (registry.Verdict{}) {
			job := s.jobOf(v, p)
			job.Moved = tickets.Of(v, p).Moved
			pl.Waiting = append(pl.Waiting, job)
		}
	}
	s.addShellCommands(v, pl)
	slices.SortStableFunc(pl.Waiting, func(a, b *policy.Job) int { return a.Since.Compare(b.Since) })
	for _, job := range slices.Concat(pl.Running, pl.Waiting) {
		pl.byID[job.ID] = job
	}
	pl.decisions = policy.Plan(&pl.State)
	s.line.plan = pl
	return pl
}

// holdsPlace reports whether p has its place in its queue and the budget. Leftovers keep neither.
func holdsPlace(p *registry.Process) bool {
	return !p.Kind.IsResource() && (p.Life.Phase == api.Running || p.Life.Phase == api.Stopping)
}

func (s *Scheduler) jobOf(v *registry.View, p *registry.Process) *policy.Job {
	job := &policy.Job{ID: p.ID, Party: partyOf(&p.Definition), Queue: p.Queue, Since: p.Life.Started,
		Exempt: isExempt(&p.Definition), Endless: isEndless(&p.Definition)}
	job.Need, job.Heavy = s.needOf(p.Job, p.Reserve)
	job.Ancestors = s.ancestors(v, p.Starter.Parent)
	return job
}

func (s *Scheduler) runningJob(v *registry.View, p *registry.Process) *policy.Job {
	job := s.jobOf(v, p)
	if !holdsPlace(p) {
		job = &policy.Job{ID: p.ID, Endless: true}
	}
	job.Endless = job.Endless || !job.Heavy && len(p.Ports) > 0
	used := s.svc.Usage.Reading(v, p)
	job.Memory, job.Active = used.Memory, used.Active
	job.Cores = min(s.gauge.Cores, used.Cores*max(1, progresses.Of(v, p).crowding))
	return job
}

// changed learns from each run that ends, and drops the plan if p's change bears on it.
func (s *Scheduler) changed(tx *registry.Tx, p *registry.Process) {
	if p.Kind.IsResource() {
		return
	}
	s.learnFrom(tx, p)
	was, known := s.line.phases[p]
	now := p.Life.Phase
	switch pl := s.line.plan; {
	case known && was != now, !known && !p.Ended() && s.takesPart(p):
		if s.line.phases[p] = now; p.Ended() {
			delete(s.line.phases, p)
		}
		if was == api.Running && !isExempt(&p.Definition) {
			s.noteServed(partyOf(&p.Definition))
		}
		s.replan(tx.View)
		if now == api.Pending {
			s.svc.Usage.Wake(tx.View, quickPeriod)
		}
	case pl == nil || now == api.Pending:
	case pl.dependent, pl.byID[p.ID] != nil && !p.HasTree():
		s.replan(tx.View)
	}
}

// replan drops the plan. Pending processes are asked about again at the end of the update.
func (s *Scheduler) replan(*registry.View) {
	s.line.plan = nil
	s.shell.waiters.Wake()
}

func (s *Scheduler) noteServed(party string) {
	if !s.anyWaiting() {
		clear(s.line.served) // it orders only those who wait now
	}
	s.line.served[party] = time.Now()
}

func (s *Scheduler) anyWaiting() bool {
	for _, phase := range s.line.phases {
		if phase == api.Pending {
			return true
		}
	}
	return len(s.shell.waiters) > 0
}

func (s *Scheduler) describe(v *registry.View, p *registry.Process, _ string, out *api.Process) {
	if out.Queue = p.Queue; p.Life.Phase != api.Pending || !s.takesPart(p) {
		return
	}
	plan := s.currentPlan(v)
	if d := plan.decisions[plan.byID[p.ID]]; d.Place > 0 {
		out.Turn = &api.Turn{Place: d.Place, Wait: api.Duration(roughly(d.Wait))}
		if d.Obstacle == policy.QueueFull {
			out.Turn.Queue = p.Queue
		}
	}
}
