package compose

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/lifecycle"
	"github.com/tend/tend/internal/daemon/registry"
)

// endLimit bounds the ending of a stack, in which each container has its own grace time.
const endLimit = 5 * time.Minute

// End implements [registry.Outside]. A restart only stops the containers, so that they keep their
// anonymous volumes. A process with a stop command of its own is left to that.
func (k *Stacks) End(ctx context.Context, run *registry.Run, force bool) error {
	p := run.Process
	if p.StopCommand != "" {
		return nil
	}
	var command Command
	var stop lifecycle.Stop
	var turn *sync.Mutex
	k.r.View(func(v *registry.View) {
		s := stacks.Of(v, p)
		command, stop = s.Command, *cmp.Or(p.Life.Stop, &stop)
		turn = cmp.Or(k.endings[s.Project], new(sync.Mutex))
		k.endings[s.Project] = turn
	})
	// Two that remove one container at once would each be told that it failed.
	turn.Lock()
	defer turn.Unlock()
	ctx, cancel := context.WithTimeout(ctx, endLimit)
	defer cancel()
	e := ending{k: k, p: p, docker: k.dial(run, command), stop: stop, force: force}
	if err := e.run(ctx); err != nil {
		return fmt.Errorf("its containers may be left (%w); remove them with docker compose down", err)
	}
	k.r.View(func(v *registry.View) { stacks.Of(v, p).Removed = !stop.Again }) // the end of the stop stores it
	return nil
}

type ending struct {
	k      *Stacks
	p      *registry.Process
	docker Docker
	stop   lifecycle.Stop
	force  bool
}

func (e ending) run(ctx context.Context) error {
	end := e.docker.Remove
	if e.stop.Again {
		end = e.docker.Stop
	}
	services, whole, err := e.due(ctx)
	if err != nil {
		// An old Compose, or another program of that name, can't list them. The whole project
		// goes then, unless some of it is known to be someone else's.
		if registry.Get(e.k.r, func(v *registry.View) bool {
			return stacks.Of(v, e.p).watch.known || len(stacks.Of(v, e.p).Foreign) > 0
		}) {
			return err
		}
		return end(ctx, e.force, nil)
	}
	if len(services) > 0 && whole {
		// This leaves the services of a profile that the command enabled by naming them.
		err = end(ctx, e.force, nil)
		services, _, _ = e.due(ctx)
	}
	if len(services) > 0 {
		err = end(ctx, e.force, services)
	}
	services, _, listErr := e.due(ctx)
	if len(services) > 0 {
		return cmp.Or(err, errors.New("there are still those of "+strings.Join(services, ", ")))
	}
	return listErr
}

// due returns the services that have yet to be ended, and whether they are all that the project has.
func (e ending) due(ctx context.Context) (services []string, whole bool, err error) {
	seen := survey(ctx, e.docker, false)
	whole = true
	e.k.r.View(func(v *registry.View) {
		s := stacks.Of(v, e.p)
		for _, c := range seen.containers {
			asked := e.stop.Reason == api.ReasonRequested && s.Command.names(c.Service)
			stays := func(other *registry.Process) bool { return other.Life.Stop == nil || other.Life.Stop.Again }
			if !s.owns(c) || !asked && slices.ContainsFunc(otherOwners(v, e.p, c), stays) {
				whole = false
			} else if (c.Running || !e.stop.Again) && !slices.Contains(services, c.Service) {
				services = append(services, c.Service)
			}
		}
	})
	return services, whole, seen.err
}
