package service

import (
	"context"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/registry"
)

// Monitor arms or removes the caller's monitor on a process. It matches lines from now on.
func (s *Service) Monitor(_ context.Context, caller api.Caller, req api.MonitorRequest) (api.Result, error) {
	c := s.begin(caller, 0)
	p, err := s.FindLogged(caller, req.Name)
	if err == nil && !req.Off {
		err = s.limits().CheckMonitor(&req.MonitorSpec)
	}
	if err != nil {
		return api.Result{}, err
	}
	now := c.open(p)
	from := now.Log.End
	if unfinished, _ := now.Log.LastLine(); unfinished != "" {
		from, _ = now.Tail(1) // it was readable a moment ago
	}
	now.Close()

	err = s.Registry.Attempt(func(tx *registry.Tx) error {
		switch {
		case len(tx.Retried(caller.Request)) > 0:
		case req.Off:
			delete(p.Monitors, caller.Lease)
			tx.Touch(p)
		case c.checkLease(tx.View) != nil:
			return c.checkLease(tx.View)
		case p.Ended():
			return api.Errorf(api.Conflict, "%q has ended (%s), so nothing more will match; search its output with a filter instead", p.Name, p.Life.Exit)
		default:
			tx.Remember(p, registry.Request{ID: caller.Request})
			s.Monitors.Arm(tx, p, caller, req.MonitorSpec, from)
		}
		return nil
	})
	if err != nil {
		return api.Result{}, err
	}
	return c.result(p, "", showNothing)
}
