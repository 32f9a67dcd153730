package service

import (
	"context"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/registry"
)

// Keep makes a process outlive its leases.
func (s *Service) Keep(_ context.Context, c api.Caller, req api.Target) (res api.Process, err error) {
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
		p.Keep = true
		tx.Touch(p)
		res = tx.Describe(p, c.Lease)
		return nil
	})
	return res, err
}
