package daemon

import (
	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/project"
	"github.com/tend/tend/internal/daemon/resume"
)

// mountProjects also has the routes that start any command, since each is told of its workspace's project.
func mountProjects(s *Server) error {
	m, err := project.New(s.Service)
	if err != nil {
		return err
	}
	Handle(s, api.Start, m.Start)
	Handle(s, api.Exec, m.Exec)
	Handle(s, api.Restart, m.Restart)
	Handle(s, api.PlanUp, m.Plan)
	Handle(s, api.Up, m.Up)
	Handle(s, api.Down, m.Down)
	Handle(s, api.ListDeclared, m.ListDeclared)
	Handle(s, api.ProjectEnv, m.Environment)

	resumer := resume.New(s.Service)
	Handle(s, api.Resume, resumer.Resume)
	s.OnReady(resumer.AtStart)
	s.onShutdown = append(s.onShutdown, resumer.AtShutdown)
	mountWake(s)
	return nil
}
