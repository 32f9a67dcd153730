package service

import (
	"context"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/lease"
	"github.com/tend/tend/internal/daemon/registry"
	"github.com/tend/tend/internal/daemon/schedule"
)

// Keep makes a process, and all that it depends on, outlive its leases.
func (s *Service) Keep(_ context.Context, c api.Caller, req api.Target) (res api.Process, err error) {
	s.worktrees.FollowLinks()
	err = s.Registry.Attempt(func(tx *registry.Tx) error {
		p, err := s.Leases.Find(tx.View, c, req.Name)
		switch {
		case err != nil:
			return err
		case p.Kind.IsResource():
			return hasNoLog(p)
		case !p.Active():
			return api.Errorf(api.Conflict, "%q has already ended (%s); restart it instead", p.Name, p.Life.Exit)
		}
		others := keepWithNeeds(tx, p, !s.Leases.IsAgent(tx.View, c.Lease))
		res = tx.Describe(p, c.Lease)
		res.KeptWith = others
		return nil
	})
	return res, err
}

// keepWithNeeds keeps p and its live dependencies, and returns the names of the latter.
func keepWithNeeds(tx *registry.Tx, p *registry.Process, byPerson bool) (names []string) {
	lease.Keep(tx, p, byPerson)
	for _, d := range schedule.Needs(tx.View, p) {
		if d.Active() {
			lease.Keep(tx, d, byPerson)
			names = append(names, d.Label())
		}
	}
	return names
}
