package daemon

import (
	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/metrics"
)

func mountMetrics(s *Server) error {
	Handle(s, api.ReadMetrics, metrics.New(s.Service, s.Budget).Read)
	return nil
}
