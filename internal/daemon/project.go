package daemon

import (
	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/project"
)

func mountProjects(s *Server) error {
	m := &project.Manager{Service: s.Service, Store: s.Store}
	Handle(s, api.PlanUp, m.Plan)
	Handle(s, api.Up, m.Up)
	Handle(s, api.Down, m.Down)
	s.Declared = m.Start
	mountWake(s)
	return nil
}
