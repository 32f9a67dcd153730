package service

import (
	"context"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/lifecycle"
	"github.com/tend/tend/internal/daemon/registry"
	"github.com/tend/tend/internal/keeper/proto"
)

// A replacement is a restart under a new definition. A definition never changes, so
// the old process is restarted as far as the gates, and a new one takes its place there.
// Until then it is live, so whatever waits for its name goes on waiting, and a stop calls it all off.
type replacement struct {
	// By is the id of the process that took its place.
	By string `json:"by,omitempty"`
	// calls counts those that are about to replace it. If the daemon dies first, it runs as it was until their retries.
	calls int
}

const replacing registry.Slot[replacement] = "replacement"

// replacements is the gate that keeps a process from running while it is being replaced.
type replacements struct{}

func (replacements) Decide(v *registry.View, p *registry.Process) registry.Verdict {
	if p.Life.Phase == api.Pending && replacing.Of(v, p).calls > 0 {
		return registry.Verdict{Wait: true, Why: "it is being restarted with new settings"}
	}
	return registry.Verdict{}
}

func describeReplacement(v *registry.View, p *registry.Process, _ string, out *api.Process) {
	if p.Life.Phase == api.Stopped {
		out.ReplacedBy = replacing.Of(v, p).By
	}
}

// Successor returns the process that has p's place now, which is p unless it has been replaced.
func Successor(v *registry.View, p *registry.Process) *registry.Process {
	for p.Life.Phase == api.Stopped {
		next := v.ByID(replacing.Of(v, p).By)
		if next == nil {
			break
		}
		p = next
	}
	return p
}

// Replace is [Service.Restart] with the spec and origin of another request. The new process has
// the old one's owner, holders and monitors. setUp may add to its record before that is stored.
func (s *Service) Replace(ctx context.Context, caller api.Caller, req api.RestartRequest, next api.StartRequest, setUp func(*registry.View, *registry.Process)) (api.Result, error) {
	c := s.begin(caller, req.MaxBytes)
	old, err := s.FindLogged(caller, req.Name)
	if err != nil {
		return api.Result{}, err
	}
	launch := Launch{Kind: api.KindCommand, StartRequest: next}
	if next.Terminal {
		launch.Kind = api.KindTerminal
	}
	asStarter := *c
	asStarter.caller.Owner, asStarter.byAgent = old.Owner, false // its origin has what an agent's commands are given
	def, err := asStarter.define(launch, proto.Merged)
	if err != nil {
		return api.Result{}, err
	}
	if err := c.r.Attempt(func(tx *registry.Tx) error {
		err := c.requestRestart(tx, old)
		if err == nil {
			replacing.Of(tx.View, old).calls++
		}
		return err
	}); err != nil {
		return api.Result{}, err
	}
	_ = c.r.AwaitStops(context.WithoutCancel(ctx), old) // it fails only with the daemon's end, after which updates do nothing

	var p *registry.Process
	if err := c.r.Attempt(func(tx *registry.Tx) (err error) {
		replacing.Of(tx.View, old).calls--
		if p = Successor(tx.View, old); old.Life.Phase == api.Pending {
			p, err = tx.Create(def, func(p *registry.Process) {
				c.handOver(tx, old, p)
				setUp(tx.View, p)
			})
		}
		return err
	}); err != nil {
		return api.Result{}, err
	}
	if err := c.r.AwaitSpawn(p); err != nil {
		return api.Result{}, err
	}
	return c.awaitStart(ctx, p, req.Wait)
}

// handOver ends old, and gives p all who counted on it. None of them is told of that end.
func (c *call) handOver(tx *registry.Tx, old, p *registry.Process) {
	p.Keep, p.Life.Restarts = old.Keep, old.Life.Restarts+1
	p.Starter, p.HandedOver, p.NewOwner = old.Starter, old.HandedOver, old.NewOwner
	for id, reader := range old.Readers {
		*p.Reader(id) = registry.Reader{Holds: reader.Holds, Started: reader.Started, Restarted: reader.Restarted}
	}
	for id, m := range old.Monitors {
		c.svc.Monitors.Arm(tx, p, api.Caller{Lease: id, Owner: m.Owner}, m.MonitorSpec, 0)
	}
	old.Readers, old.Monitors = nil, nil
	replacing.Of(tx.View, old).By = p.ID
	tx.RequestStop(old, c.caller.Lease, lifecycle.StopRequested{Reason: api.ReasonRequested, By: c.caller.Owner})
}
