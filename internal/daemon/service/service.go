// Package service answers the API's calls about processes. It checks requests, waits
// for what they ask, and words the results, so that a front has only to draw them.
package service

import (
	"cmp"
	"context"
	"fmt"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/cause"
	"github.com/tend/tend/internal/daemon/events"
	"github.com/tend/tend/internal/daemon/interrupt"
	"github.com/tend/tend/internal/daemon/lease"
	"github.com/tend/tend/internal/daemon/observe"
	"github.com/tend/tend/internal/daemon/observe/watch"
	"github.com/tend/tend/internal/daemon/output"
	"github.com/tend/tend/internal/daemon/registry"
	"github.com/tend/tend/internal/daemon/schedule"
	"github.com/tend/tend/internal/daemon/worktree"
)

// Service is a registry with the policy that every daemon has.
type Service struct {
	Registry *registry.Registry
	Leases   *lease.Table
	Feed     *events.Feed
	observe.Observers
	*interrupt.Calls
	Watchers *watch.Watchers

	retention  *output.Retention
	worktrees  *worktree.Worktrees
	watchers   map[*watcher]bool // guarded by the registry's mutex
	extensions []Extension
}

// New adds that policy to a registry that has yet to recover.
func New(r *registry.Registry) (*Service, error) {
	s := &Service{Registry: r, Feed: events.New(r), retention: output.Retain(r), watchers: map[*watcher]bool{}}
	output.Observe(r)
	cause.Observe(r)
	s.Observers = observe.Attach(r)
	r.AddGate(replacements{})
	r.AddGate(schedule.Dependencies{})
	s.Watchers = watch.Attach(r, s.Ports)
	s.Extend(Extension{Validate: watch.Validate, Define: s.Watchers.Prepare, Announce: s.Watchers.Announce})
	r.AddObserver(registry.Observer{Describe: describeReplacement})
	r.AddObserver(registry.Observer{Changed: s.tellWatchers, Ended: keepFailedExec})
	s.offerStopModes()
	s.worktrees = worktree.Observe(r)
	var err error
	if s.Leases, err = lease.Load(r); err != nil {
		return nil, fmt.Errorf("cannot read the stored leases: %w", err)
	}
	if s.Calls, err = interrupt.Load(r, s.Leases); err != nil {
		return nil, fmt.Errorf("cannot read the stored interrupts: %w", err)
	}
	return s, nil
}

// An Extension lets a feature take part in calls. Any of its functions may be nil,
// and none is called under the registry's mutex.
type Extension struct {
	// Validate checks the feature's fields of a spec.
	Validate func(api.Spec) error
	// Define may change a new process's definition before it is stored. That has its directory and environment.
	Define func(c api.Caller, def *registry.Definition) error
	// Announce returns notes for the reply to a start or a restart.
	Announce func(def *registry.Definition) []string
	// Advise returns notes for a result that shows the process of a snapshot. Woke is empty if the call did not wait.
	Advise func(c api.Caller, s *output.Snapshot, woke api.Woke) []string
}

// Extend adds an extension. Call it before the registry recovers.
func (s *Service) Extend(e Extension) { s.extensions = append(s.extensions, e) }

// Get returns the process with the given id.
func (s *Service) Get(id string) (found api.Process, exists bool) {
	s.Registry.View(func(v *registry.View) {
		if p := v.ByID(id); p != nil {
			found, exists = v.Describe(p, ""), true
		}
	})
	return found, exists
}

// Counts returns how many processes are live or have leftovers, and how many leases are open.
func (s *Service) Counts() (live, leases int) {
	s.Registry.View(func(v *registry.View) {
		live, leases = len(v.Where((*registry.Process).Active)), s.Leases.Count(v)
	})
	return live, leases
}

// Hold opens or resumes the caller's lease, and keeps it until ctx ends.
func (s *Service) Hold(ctx context.Context, c api.Caller, req api.LeaseRequest, send func(api.Lease) error) error {
	if c.Lease == "" || req.Grace < 0 {
		return invalid("a lease needs an id, and a grace time that is not negative")
	}
	if err := cmp.Or(s.limits().CheckName("the lease's id", c.Lease), s.limits().CheckName("the owner", c.Owner)); err != nil {
		return err
	}
	return s.Leases.Hold(ctx, c, req, send)
}

// Deliver returns the events that the caller's lease has yet to be told of, for a result that is not the service's own.
func (s *Service) Deliver(c api.Caller) api.Delivery { return s.begin(c, 0).deliver() }

// Events streams events without consuming any.
func (s *Service) Events(ctx context.Context, c api.Caller, req api.EventsRequest, send func(api.Event) error) error {
	if req.After == nil && (!req.Follow || req.Undelivered) {
		req.After = new(int64(0))
	}
	if req.Follow && !req.Undelivered { // a host's hook follows the latter all day
		defer s.Readiness.AddListener()()
	}
	return s.Feed.Stream(ctx, req.After, req.Follow, func(v *registry.View, e api.Event) bool {
		inScope := req.Everywhere || e.Workspace == c.Workspace || e.Agent != ""
		return inScope && (!req.Undelivered || s.Leases.Undelivered(v, e.Seq))
	}, send)
}
