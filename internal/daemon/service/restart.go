package service

import (
	"cmp"
	"context"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/lease"
	"github.com/tend/tend/internal/daemon/lifecycle"
	"github.com/tend/tend/internal/daemon/registry"
	"github.com/tend/tend/internal/daemon/request"
	"github.com/tend/tend/internal/daemon/schedule"
)

// Restart ends a process's run, if it has one, and starts another.
func (s *Service) Restart(ctx context.Context, caller api.Caller, req api.RestartRequest) (api.Result, error) {
	c := s.begin(caller, req.MaxBytes)
	p, err := s.FindLogged(caller, req.Name)
	if err == nil {
		err = request.CheckDir(p.Cwd)
	}
	s.Registry.Update(func(tx *registry.Tx) {
		if earlier, _ := c.earlierTry(tx.View); earlier != nil {
			p, err = earlier, nil
		} else if err == nil {
			err = c.requestRestart(tx, p)
		}
	})
	if err != nil {
		return api.Result{}, err
	}
	if err := s.Registry.AwaitStops(ctx, p); err != nil {
		return api.Result{}, err
	}
	if err := s.Registry.AwaitSpawn(p); err != nil {
		return api.Result{}, err
	}
	return c.awaitStart(ctx, p, req.Wait)
}

func (c *call) requestRestart(tx *registry.Tx, p *registry.Process) error {
	if p.Removed() {
		return api.Errorf(api.NotFound, "%q has just been pruned; start it again", p.Name)
	}
	if err := c.checkLease(tx.View); err != nil {
		return err
	}
	if p.Ended() {
		if holder := tx.LiveNamed(p.Workspace, p.Label()); holder != nil {
			return c.nameTaken(holder, false)
		}
		if err := cmp.Or(tx.HasRoom(), stillBlocked(tx.View, p)); err != nil {
			return err
		}
	}
	if c.caller.Lease == "" && !c.svc.Leases.HeldByPerson(tx.View, p) && p.Starter.Lease != "" {
		keepWithNeeds(tx, p, true)
		p.NewOwner = c.caller.Owner
	}
	if !p.Keep && !p.Held() {
		// Its lease is over. Someone must hold the new run, or nothing would ever end it.
		lease.Grant(tx, p, c.caller.Lease, false)
	}
	if c.svc.Leases.IsOpen(tx.View, c.caller.Lease) {
		p.Reader(c.caller.Lease).Restarted = true
	}
	tx.Remember(p, registry.Request{ID: c.caller.Request})
	tx.RequestStop(p, c.caller.Lease, lifecycle.StopRequested{Reason: api.ReasonRequested, By: c.caller.Owner, Again: true})
	return nil
}

// stillBlocked refuses to restart a process that its dependencies have never let run, and still would not.
func stillBlocked(v *registry.View, p *registry.Process) error {
	if verdict := (schedule.Dependencies{}).Decide(v, p); p.Life.Run == 0 && verdict.Why != "" {
		return api.Errorf(api.Conflict, "%q has never run, since its dependency %s; start it again instead, which waits for its dependencies", p.Name, verdict.Why)
	}
	return nil
}
