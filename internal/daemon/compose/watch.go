package compose

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/tend/tend/internal/daemon/registry"
	"github.com/tend/tend/internal/sys/tree"
)

// Each question to Docker costs a process. So a stack is looked at often only while it
// comes up, and after that only when someone asks about it, less often as it ages.
const (
	quickestLook = 250 * time.Millisecond
	startingLook = 2 * time.Second
	slowestLook  = 15 * time.Second
	// startingTime is the longest that a stack is taken to be coming up.
	startingTime = 5 * time.Minute
)

// watch is what this daemon has seen of a stack.
type watch struct {
	// known says that Docker has listed the containers.
	known      bool
	containers []Container
	// answering holds the published ports that have been found to answer.
	answering map[int]bool
	memory    map[string]int64

	listing, measuring question
}

// A question is asked of Docker in the background, one at a time.
type question struct {
	busy bool
	done time.Time
}

// ask runs work, unless it is under way or its last answer is fresh enough.
func (k *Stacks) ask(p *registry.Process, q *question, work func(context.Context, *registry.Run) error, then func()) {
	if !k.recovered || q.busy || p.Life.Stop != nil || time.Since(q.done) < pause(p, slowestLook) {
		return
	}
	q.busy = true
	go func(run *registry.Run) {
		_ = work(k.r.Context(), run) // what was last seen stands
		k.r.View(func(*registry.View) { q.busy, q.done = false, time.Now() })
		then()
	}(p.Run)
}

func (k *Stacks) askContainers(p *registry.Process, w *watch) {
	k.ask(p, &w.listing, k.look, func() { k.observers.Ports.Refresh() })
}

func (k *Stacks) askMemory(p *registry.Process, w *watch) {
	k.ask(p, &w.measuring, k.measure, func() { k.observers.Usage.Measure(p) })
}

func pause(p *registry.Process, longest time.Duration) time.Duration {
	return min(max(time.Since(p.Life.Started)/10, quickestLook), longest)
}

// follow looks at p's stack, if it has one, until that is up.
func (k *Stacks) follow(tx *registry.Tx, p *registry.Process) {
	if !p.Current.Outside || !p.Active() {
		return
	}
	run, began := p.Run, time.Now()
	tx.Go(func() {
		for wait := quickestLook; k.r.Pause(k.r.Context(), wait) == nil; {
			over := registry.Get(k.r, func(v *registry.View) bool {
				if wait = pause(p, startingLook); !run.Current(v) || !p.Current.Outside || !p.Active() {
					return true
				}
				s := stacks.Of(v, p)
				if s.isUp() || time.Since(began) > startingTime {
					s.watch.measuring.done = time.Time{}
					k.askMemory(p, &s.watch)
					return true
				}
				s.watch.listing.done = time.Time{}
				k.askContainers(p, &s.watch)
				return false
			})
			if over {
				return
			}
		}
	})
}

// isUp reports whether each service has a container, and all the ports of those that run answer.
func (s *stack) isUp() bool {
	ports, running := 0, false
	for _, c := range s.watch.containers {
		if s.starts(c.Service) && c.Running {
			ports, running = ports+len(c.Addresses), true
		}
	}
	return running && len(s.watch.answering) >= ports && !slices.ContainsFunc(s.Services, func(service string) bool {
		return !slices.ContainsFunc(s.watch.containers, func(c Container) bool { return c.Service == service })
	})
}

// look lists a run's containers, and tries those of their ports that have yet to answer.
func (k *Stacks) look(ctx context.Context, run *registry.Run) error {
	p := run.Process
	before := registry.Get(k.r, func(v *registry.View) stack { return *stacks.Of(v, p) })
	docker := k.dial(run, before.Command)
	seen := survey(ctx, docker, before.Services == nil)
	if seen.err != nil {
		return seen.err
	}
	if seen.services != nil {
		before.Project, before.Services = seen.project, seen.services
	}
	answering := map[int]bool{}
	for _, c := range seen.containers {
		for port, address := range c.Addresses {
			if before.starts(c.Service) && c.Running && !c.Unready && (before.watch.answering[port] || docker.Answers(ctx, address)) {
				answering[port] = true
			}
		}
	}
	k.r.Update(func(tx *registry.Tx) {
		if s := stacks.Of(tx.View, p); s.Run == run.Number() {
			s.watch.known, s.watch.containers, s.watch.answering = true, seen.containers, answering
			if seen.services != nil {
				s.Project, s.Services = seen.project, seen.services
				tx.Save(p)
			}
		}
	})
	return nil
}

func (k *Stacks) measure(ctx context.Context, run *registry.Run) error {
	ctx, cancel := context.WithTimeout(ctx, askLimit)
	defer cancel()
	command := registry.Get(k.r, func(v *registry.View) Command { return stacks.Of(v, run.Process).Command })
	memory, err := k.dial(run, command).Memory(ctx)
	k.r.View(func(v *registry.View) {
		if s := stacks.Of(v, run.Process); err == nil && s.Run == run.Number() {
			s.watch.memory = memory
		}
	})
	return err
}

// Ports implements [registry.Outside].
func (k *Stacks) Ports(v *registry.View, p *registry.Process) (ports []int, known bool) {
	w := &stacks.Of(v, p).watch
	k.askContainers(p, w)
	return slices.Collect(maps.Keys(w.answering)), w.known
}

// Members implements [registry.Outside]. A container that several processes own counts for the oldest.
func (k *Stacks) Members(v *registry.View, p *registry.Process) (members []tree.Process) {
	s := stacks.Of(v, p)
	for _, c := range s.watch.containers {
		older := func(other *registry.Process) bool { return other.Life.Started.Before(p.Life.Started) }
		if c.Running && s.owns(c) && !slices.ContainsFunc(otherOwners(v, p, c), older) {
			members = append(members, tree.Process{Command: "container " + c.Name, RSS: s.watch.memory[c.Name]})
		}
	}
	if len(members) > 0 {
		k.askMemory(p, &s.watch)
	}
	return members
}
