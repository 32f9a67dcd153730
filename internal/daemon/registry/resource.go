package registry

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/lifecycle"
)

// cleanupTime is how long a page or program has to answer a stop.
const cleanupTime = 5 * time.Second

// Resource is work inside a page or Go program. It is kept in memory only.
type Resource struct {
	Kind                    api.Kind
	Workspace, Owner        string
	Capability, Description string
	Metadata                map[string]any
	StartedAt               time.Time
	// Cleanup ends the work. It is called at most once, and must return when ctx ends.
	Cleanup func(ctx context.Context) error
}

// Register lists a resource until it is stopped or unregistered.
func (r *Registry) Register(res Resource) (api.Process, error) {
	labels := api.Spec{Capability: res.Capability, Description: res.Description, Metadata: res.Metadata}
	if res.Kind == "" || !res.Kind.IsResource() {
		return api.Process{}, invalid("%.40q is not a type of resource; use custom if no other fits", res.Kind)
	}
	if err := cmp.Or(r.validateLabels(labels, res.Owner), within("the type", len(res.Kind), r.Settings.Limits.Name, "name")); err != nil {
		return api.Process{}, err
	}
	r.lock()
	defer r.unlock()
	if err := r.admit(api.Caller{}); err != nil {
		return api.Process{}, err
	}
	labels.Name = r.newID()
	p := r.newProcess(spec{ID: labels.Name, Kind: res.Kind, Workspace: res.Workspace, Owner: res.Owner, Spec: labels})
	p.cleanup = res.Cleanup
	r.add(p)
	r.step(p, lifecycle.Created{})
	if !res.StartedAt.IsZero() {
		p.Life.Started = res.StartedAt
	}
	return r.view(p, ""), nil
}

// Unregister takes a resource that has ended by itself off the list.
func (r *Registry) Unregister(id string) {
	r.lock()
	defer r.unlock()
	if p := r.byID[id]; p != nil && p.Kind.IsResource() && p.Life.Phase == api.Running {
		// A page's timers come and go all day, so this is no event.
		r.advance(p, lifecycle.Exited{Run: p.Life.Run})
		r.retire(p)
	}
}

func (r *Registry) cleanUp(run *Run) {
	run.asked.Do(func() {
		ctx, cancel := context.WithTimeout(context.Background(), cleanupTime)
		defer cancel()
		err := run.p.cleanup(ctx)
		if errors.Is(err, context.DeadlineExceeded) {
			err = errors.New("its page or program did not answer")
		}
		r.lock()
		defer r.unlock()
		run.failure = err
		r.step(run.p, lifecycle.TreeEnded{Run: run.number})
		if err != nil {
			run.p.Life.Exit.Error = err.Error()
		}
	})
}
