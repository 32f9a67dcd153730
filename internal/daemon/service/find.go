package service

import (
	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/registry"
)

// Find resolves a name or id that the caller may reach.
func (s *Service) Find(c api.Caller, name string) (p *registry.Process, err error) {
	s.worktrees.FollowLinks()
	s.Registry.View(func(v *registry.View) { p, err = s.Leases.Find(v, c, name) })
	return p, err
}

// FindLogged is [Service.Find] for a call that needs the process to have input or output.
func (s *Service) FindLogged(c api.Caller, name string) (*registry.Process, error) {
	p, err := s.Find(c, name)
	if err == nil && p.Log == "" {
		return nil, hasNoLog(p)
	}
	return p, err
}

func hasNoLog(p *registry.Process) error {
	if p.Kind == api.KindAdopted {
		return invalid("%q is adopted: a host's own shell started it, so it has no log, input or restart; for those, stop it and start it through tend", p.Name)
	}
	return invalid("%q is work inside a page or program (%s), with no input or output; it can only be listed and stopped", p.Name, p.Kind)
}

func (s *Service) findTerminal(c api.Caller, name string) (*registry.Process, error) {
	p, err := s.FindLogged(c, name)
	if err == nil && !p.Terminal {
		return nil, api.Errorf(api.Conflict, "%q has no terminal; follow its log and send it lines, or start it again on a terminal", p.Name)
	}
	return p, err
}

// inScope reports whether p is among those that a list or a sweep reaches.
func (s *Service) inScope(v *registry.View, c api.Caller, everywhere bool, p *registry.Process) bool {
	return p.In(c.Workspace) || everywhere && !s.Leases.IsAgent(v, c.Lease)
}
