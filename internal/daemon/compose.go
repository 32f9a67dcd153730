package daemon

import "github.com/tend/tend/internal/daemon/compose"

func mountCompose(s *Server) error {
	compose.Attach(s.Registry, s.Service.Observers, compose.CommandLine)
	return nil
}
