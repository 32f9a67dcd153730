package service

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/lease"
	"github.com/tend/tend/internal/daemon/lifecycle"
	"github.com/tend/tend/internal/daemon/registry"
	"github.com/tend/tend/internal/daemon/schedule"
)

// Stop ends the selected processes, all at once, and returns when their trees are gone.
func (s *Service) Stop(ctx context.Context, caller api.Caller, req api.StopRequest) (api.StopResult, error) {
	c := s.begin(caller, 0)
	res := api.StopResult{Stopped: []api.Outcome{}}
	var targets []*registry.Process
	if len(req.Names) == 0 {
		s.Registry.Discover()
	}
	err := s.Registry.Attempt(func(tx *registry.Tx) (err error) {
		if targets = tx.Retried(caller.Request); len(targets) > 0 {
			return nil
		}
		targets, res.Notes, err = c.selectForStop(tx, req)
		for _, p := range targets {
			res.Notes = append(res.Notes, c.whoMisses(tx.View, p, targets)...)
		}
		for _, p := range targets {
			tx.Remember(p, registry.Request{ID: caller.Request})
			tx.RequestStop(p, caller.Lease, lifecycle.StopRequested{Reason: api.ReasonRequested, By: caller.Owner, Force: req.Force})
		}
		return err
	})
	if err = cmp.Or(err, s.Registry.AwaitStops(ctx, targets...)); err != nil {
		return res, err
	}

	var strays []int
	s.Registry.View(func(v *registry.View) {
		for _, p := range targets {
			stop := p.LastStop()
			strays = append(strays, stop.Strays...)
			outcome := api.Outcome{Process: c.describe(v, p), Signal: stop.Signal}
			outcome.Survivors, outcome.Gone = outcome.Leftovers, len(outcome.Leftovers) == 0 && stop.Err == nil
			if err := cmp.Or(stop.Err, stop.CommandErr); err != nil {
				outcome.Error = err.Error()
				res.Notes = append(res.Notes, fmt.Sprintf("while stopping %q: %v", p.Name, err))
			}
			res.Stopped = append(res.Stopped, outcome)
		}
	})
	res.Notes, res.Delivery = append(res.Notes, s.nameStrays(strays)...), c.deliver()
	return res, nil
}

// selectForStop returns what a request stops. An agent that sweeps up only lets go
// of what it shares with a person or another agent.
func (c *call) selectForStop(tx *registry.Tx, req api.StopRequest) (targets []*registry.Process, notes []string, err error) {
	sweep := req.All || req.Owner != "" || req.Capability != ""
	if len(req.Names) > 0 == sweep {
		return nil, nil, invalid("say what to stop: either names, or an owner, a capability or all")
	}
	if !sweep {
		targets, err = c.svc.Leases.FindAll(tx.View, c.caller, req.Names)
		for i, p := range targets {
			if !p.Listed() && slices.Contains(req.Names, p.Name) && p.Name != p.ID {
				targets[i] = namesakeWithLeftovers(tx.View, p)
			}
		}
		return lease.Distinct(targets), nil, err
	}
	for p := range tx.All() {
		selected := (req.Owner == "" || p.OwnerNow() == req.Owner) && (req.Capability == "" || p.Capability == req.Capability)
		switch sweeps := c.r.KindOf(p).Sweeps; {
		case !selected || !p.Active() || !c.svc.inScope(tx.View, c.caller, req.Everywhere, p):
		case sweeps != nil:
			if c.byAgent && sweeps(tx.View, p, c.caller.Lease) || !c.byAgent && sweeps(tx.View, p, "") {
				targets = append(targets, p)
			} else if !c.byAgent {
				notes = append(notes, fmt.Sprintf("%q goes on, since it may be in use; stop it by name if it must end", p.Name))
			}
		case c.byAgent && !p.HeldBy(c.caller.Lease):
		case c.byAgent && lease.Shared(tx.View, p, c.caller.Lease):
			p.Readers[c.caller.Lease].Holds = false
			tx.Touch(p)
			notes = append(notes, fmt.Sprintf("%q goes on, since someone else also uses it; stop it by name if it must end", p.Label()))
		default:
			targets = append(targets, p)
		}
	}
	return targets, notes, nil
}

// whoMisses returns notes on those who count on p, and are not being stopped with it.
func (c *call) whoMisses(v *registry.View, p *registry.Process, stopping []*registry.Process) (notes []string) {
	if p.Ended() || p.Log == "" {
		return nil
	}
	if startedByPerson := !p.Starter.Agent && !p.HeldBy(c.caller.Lease); c.byAgent && (startedByPerson || p.HandedOver) {
		notes = append(notes, fmt.Sprintf("%q was the person's (%s), not yours; tell them, and process_restart brings it back", p.Label(), api.OneLine(p.OwnerNow())))
	}
	var names []string
	for _, d := range schedule.Dependents(v, p) {
		if !slices.Contains(stopping, d) {
			names = append(names, strconv.Quote(d.Name))
		}
	}
	if len(names) > 0 {
		notes = append(notes, api.Brief(fmt.Sprintf("%q has dependents that are still running, and may now fail: %s", p.Name, strings.Join(names, ", "))))
	}
	return notes
}

// namesakeWithLeftovers returns the newest earlier process of p's name that a list still shows, else p.
func namesakeWithLeftovers(v *registry.View, p *registry.Process) *registry.Process {
	found := p
	for earlier := range v.All() {
		if earlier.Active() && earlier.Name == p.Name && earlier.Workspace == p.Workspace {
			found = earlier
		}
	}
	return found
}

// AwaitStops returns when no stop is under way for any of the names. What is being stopped can't be reused.
func (s *Service) AwaitStops(ctx context.Context, workspace string, names ...string) error {
	var holders []*registry.Process
	s.Registry.View(func(v *registry.View) {
		for _, name := range names {
			if p := v.LiveNamed(workspace, name); p != nil {
				holders = append(holders, p)
			}
		}
	})
	return s.Registry.AwaitStops(ctx, holders...)
}

// Prune deletes ended processes and their logs. It ends their leftovers first, and
// keeps a process whose leftovers are spared.
func (s *Service) Prune(ctx context.Context, c api.Caller, req api.PruneRequest) (api.ListResult, error) {
	res := api.ListResult{Processes: []api.Process{}}
	var ended []*registry.Process
	s.Registry.Update(func(tx *registry.Tx) {
		ended = tx.Where(func(p *registry.Process) bool {
			return p.Ended() && s.inScope(tx.View, c, req.Everywhere, p) && (p.HasTree() && !p.Current.Outside || !p.Life.Tree)
		})
		for _, p := range ended {
			if p.Active() {
				tx.Step(p, lifecycle.StopRequested{})
			}
		}
	})
	if err := s.Registry.AwaitStops(ctx, ended...); err != nil {
		return res, err
	}
	for _, p := range s.retention.Discard(ended) {
		res.Processes = append(res.Processes, s.Registry.Describe(p, c.Lease))
	}
	return res, nil
}
