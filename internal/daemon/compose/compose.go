// Package compose looks after the containers of a process that runs "docker compose up".
// They are Docker's children, and so in no tree of tend's. Yet their ports and memory
// count as the process's, and a stop removes them.
//
// A process owns the services that its command starts, but for those that someone
// outside tend was running already. Of several that own one, the last to stop removes it.
package compose

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/lifecycle"
	"github.com/tend/tend/internal/daemon/observe"
	"github.com/tend/tend/internal/daemon/registry"
	"github.com/tend/tend/internal/keeper/proto"
)

// askLimit bounds a question to Docker.
const askLimit = 20 * time.Second

// Stacks is the [registry.Outside] of Compose.
type Stacks struct {
	r         *registry.Registry
	observers observe.Observers
	dial      Dial

	// Guarded by the registry's mutex.
	recovered bool
	endings   map[string]*sync.Mutex // by project
}

// stack is what is known of one process's containers.
type stack struct {
	Command Command `json:"command,omitzero"`
	// Run is the number of the run that the rest is about.
	Run int `json:"run,omitempty"`
	// Project and Services are empty until Compose has named them.
	Project  string   `json:"project,omitempty"`
	Services []string `json:"services,omitempty"`
	// Foreign are the services that someone else was running when the run began.
	Foreign []string `json:"foreign,omitempty"`
	// Left holds the ids of the containers that the command left at its exit. Later ones are not its own.
	Left []string `json:"left,omitempty"`
	// Removed says that a stop has dealt with them.
	Removed bool `json:"removed,omitempty"`

	watch watch
}

const stacks registry.Slot[stack] = "compose"

func (s *stack) starts(service string) bool {
	return s.Services == nil || slices.Contains(s.Services, service)
}

func (s *stack) owns(c Container) bool {
	return s.starts(c.Service) && !slices.Contains(s.Foreign, c.Service) && (s.Left == nil || slices.Contains(s.Left, c.ID))
}

// Attach adds Compose to a registry that has yet to recover.
func Attach(r *registry.Registry, observers observe.Observers, dial Dial) {
	k := &Stacks{r: r, observers: observers, dial: dial, endings: map[string]*sync.Mutex{}}
	r.AddOutside(k)
	r.AddObserver(registry.Observer{
		Spawning: k.begin,
		Exiting:  k.noteLeft,
		// So that a person is told what dismissing the process would do.
		Describe: func(v *registry.View, p *registry.Process, _ string, out *api.Process) {
			if p.Current.Outside && p.Life.Tree && p.StopCommand == "" {
				out.StopCommand = p.Secrets.Mask(stacks.Of(v, p).Command.Prefix + " down")
			}
		},
		Attach: func(tx *registry.Tx, run *registry.Run) {
			if k.recovered {
				k.follow(tx, run.Process)
			}
		},
		// Compose runs through the keeper, whose answers are not heard before this.
		Recovered: func(tx *registry.Tx) {
			k.recovered = true
			for p := range tx.All() {
				k.follow(tx, p)
			}
		},
	})
}

// begin notes what runs before a "compose up" does.
func (k *Stacks) begin(run *registry.Run, _ *proto.Spec) {
	p := run.Process
	command, found := Find(p.Text())
	if !found || registry.Get(k.r, func(v *registry.View) bool { return stacks.Of(v, p).Run == run.Number() }) {
		return
	}
	// These fail if the command has yet to make the project's file, or to start Docker. Nothing runs then.
	seen := survey(run.Context(), k.dial(run, command), true)
	k.r.Update(func(tx *registry.Tx) {
		s := stacks.Of(tx.View, p)
		earlier := *s
		*s = stack{Command: command, Run: run.Number(), Project: seen.project, Services: seen.services}
		s.watch.known = seen.err == nil && seen.services != nil
		for _, c := range seen.containers {
			// An earlier run's are still there if it was lost.
			ours := earlier.Run > 0 && !earlier.Removed && earlier.owns(c) || len(otherOwners(tx.View, p, c)) > 0
			if c.Running && !ours {
				s.Foreign = append(s.Foreign, c.Service)
			}
		}
		if run.Current(tx.View) {
			tx.SetOutside(p, true)
		}
	})
}

// noteLeft finds out whether a command that has ended by itself left containers, as "up -d" or a crash does.
func (k *Stacks) noteLeft(run *registry.Run, exited *lifecycle.Exited) {
	p := run.Process
	if !registry.Get(k.r, func(v *registry.View) bool { return k.recovered && run.Running(v) && p.Current.Outside }) {
		return
	}
	err := k.look(k.r.Context(), run)
	k.r.Update(func(tx *registry.Tx) {
		s := stacks.Of(tx.View, p)
		if !run.Running(tx.View) {
			return
		}
		owed := exited.Exit.Clean() || p.StopCommand == "" && err == nil
		// A leftover may be the "compose up" itself, with more to start.
		if owed && err == nil && len(p.Leftovers()) == 0 {
			var left []string
			for _, c := range s.watch.containers {
				if s.owns(c) {
					left = append(left, c.ID)
				}
			}
			s.Left, owed = left, len(left) > 0
		}
		tx.SetOutside(p, owed)
	})
}

// otherOwners returns the processes besides p that own a container of p's project.
func otherOwners(v *registry.View, p *registry.Process, c Container) []*registry.Process {
	project := stacks.Of(v, p).Project
	return v.Where(func(other *registry.Process) bool {
		return other != p && other.Active() && other.Current.Outside && project != "" &&
			stacks.Of(v, other).Project == project && stacks.Of(v, other).owns(c)
	})
}

// surveyed is Docker's account of a project.
type surveyed struct {
	project    string
	services   []string
	containers []Container
	// err is why the containers could not be listed.
	err error
}

func survey(ctx context.Context, docker Docker, withServices bool) (seen surveyed) {
	ctx, cancel := context.WithTimeout(ctx, askLimit)
	defer cancel()
	var asking sync.WaitGroup
	if withServices {
		asking.Go(func() { seen.project, seen.services, _ = docker.Services(ctx) }) // without them, it is taken to start all
	}
	seen.containers, seen.err = docker.Containers(ctx)
	asking.Wait()
	return seen
}
