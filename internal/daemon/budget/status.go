package budget

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/budget/policy"
	"github.com/tend/tend/internal/daemon/registry"
)

// Status returns the budget, what is taken of it, and who waits.
func (s *Scheduler) Status(context.Context, api.Caller, api.Empty) (api.Budget, error) {
	s.refresh()
	return registry.Get(s.r, s.status), nil
}

func (s *Scheduler) status(v *registry.View) api.Budget {
	plan := s.currentPlan(v)
	b := api.Budget{Enabled: s.settings.Enabled, MemoryBytes: plan.Limits.Memory, CPUs: plan.Limits.Cores,
		Machine: api.Capacity{MemoryBytes: s.gauge.Memory, AvailableMemoryBytes: s.gauge.Available, CPUs: s.gauge.Cores},
		Running: []api.Job{}, Waiting: []api.Job{}, Queues: []api.Queue{}}
	queues := map[string]*api.Queue{}
	queue := func(name string) *api.Queue {
		queues[name] = cmp.Or(queues[name], &api.Queue{Name: name, Width: plan.Width(name), Running: []api.Job{}, Waiting: []api.Job{}})
		return queues[name]
	}
	for name := range plan.Widths {
		queue(name)
	}
	for _, job := range plan.Running {
		b.ClaimedMemoryBytes += plan.Takes(job).Memory
		if job.Heavy {
			b.Running = append(b.Running, s.listed(v, job))
		}
		if job.Queue != "" {
			queue(job.Queue).Running = append(queue(job.Queue).Running, s.listed(v, job))
		}
	}
	byPlace := func(a, b *policy.Job) int { return plan.decisions[a].Place - plan.decisions[b].Place }
	for _, job := range slices.SortedStableFunc(slices.Values(plan.Waiting), byPlace) {
		d, listed := plan.decisions[job], s.listed(v, job)
		if d.Place == 0 {
			continue
		}
		if listed.WaitingFor = s.explain(v, listed.Workspace, job, d); d.Obstacle == policy.QueueFull {
			queue(job.Queue).Waiting = append(queue(job.Queue).Waiting, listed)
		} else {
			b.Waiting = append(b.Waiting, listed)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(queues)) {
		b.Queues = append(b.Queues, *queues[name])
	}
	_, used := s.usage(v)
	memory, cores, _ := total(used)
	b.UsedMemoryBytes, b.UsedCPUs = memory, hundredths(cores)
	return b
}

func hundredths(x float64) float64 { return math.Round(100*x) / 100 }

// listed describes a job for a client.
func (s *Scheduler) listed(v *registry.View, job *policy.Job) api.Job {
	out := api.Job{MemoryBytes: job.Need.Memory, CPUs: hundredths(job.Need.Cores), Time: api.Duration(job.Need.Time.Round(time.Millisecond)), Since: job.Since.UTC()}
	if p := v.ByID(job.ID); p != nil {
		out.ID, out.Name, out.Workspace, out.Owner, out.Command = p.ID, p.Name, p.Workspace, p.Owner, p.Shown
	}
	if c := s.shell.byID(job.ID); c != nil {
		out.Name, out.Workspace, out.Owner, out.Command = c.id, c.caller.Workspace, c.caller.Owner, c.shown()
	}
	return out
}

// MoveToFront makes a waiting job the next to start.
func (s *Scheduler) MoveToFront(_ context.Context, c api.Caller, req api.Target) (api.Process, error) {
	if registry.Get(s.r, func(v *registry.View) bool { return s.svc.Leases.IsAgent(v, c.Lease) }) {
		return api.Process{}, api.Errorf(api.Forbidden, "only the person can move a job to the front; ask them to run: tend front %s", api.ShellWord(req.Name))
	}
	if moved, found := s.moveShellCommand(req.Name); found {
		return moved, nil
	}
	p, err := s.svc.Find(c, req.Name)
	if err != nil {
		return api.Process{}, err
	}
	err = s.r.Attempt(func(tx *registry.Tx) error {
		switch {
		case p.Life.Phase != api.Pending && c.Elapsed > 0:
			return nil // the first try of this call may be what started it
		case p.Life.Phase != api.Pending || !s.takesPart(p):
			return api.Errorf(api.Conflict, "%q is %s, and waits neither for the budget nor in a queue; tend queue shows what does", p.Name, p.Life.Phase)
		}
		tickets.Of(tx.View, p).Moved = time.Now()
		tx.Touch(p)
		s.replan(tx.View)
		return nil
	})
	return s.r.Describe(p, c.Lease), err
}

// moveShellCommand moves a command whose hook waits, and describes it as if it were a process.
func (s *Scheduler) moveShellCommand(name string) (moved api.Process, found bool) {
	s.r.Update(func(tx *registry.Tx) {
		c := s.shell.byID(name)
		if found = c != nil && c.stage == held; found {
			c.moved = time.Now()
			s.replan(tx.View)
			moved = api.Process{Name: c.id, Kind: api.KindAdopted, Workspace: c.caller.Workspace, Owner: c.caller.Owner,
				Command: c.shown(), State: api.Pending, Status: api.StatusPending, StartedAt: c.since.UTC()}
		}
	})
	return moved, found
}

// History returns the usage of a process's current or last run over time.
func (s *Scheduler) History(_ context.Context, c api.Caller, req api.Target) (api.History, error) {
	p, err := s.svc.Find(c, req.Name)
	if err != nil {
		return api.History{}, err
	}
	s.svc.Usage.Refresh(p)
	return registry.Get(s.r, func(v *registry.View) api.History { return api.History{Points: s.svc.Usage.History(v, p)} }), nil
}
