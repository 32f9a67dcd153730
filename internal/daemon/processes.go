package daemon

import (
	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/service"
)

func mountProcesses(s *Server) {
	r := s.Service
	Handle(s, api.Abandon, r.Abandon)
	Handle(s, api.Stop, r.Stop)
	Handle(s, api.Keep, r.Keep)
	Handle(s, api.Background, r.Background)
	Handle(s, api.Prune, r.Prune)

	Handle(s, api.List, r.List)
	Handle(s, api.Show, r.Show)
	Handle(s, api.Read, r.Read)
	Handle(s, api.Wait, r.Wait)
	Handle(s, api.Input, r.Input)
	Handle(s, api.Resize, r.Resize)
	Handle(s, api.Monitor, r.Monitor)
	Handle(s, api.Tail, r.Tail)
	HandleStream(s, api.Logs, r.Logs)
	Handle(s, api.ReadMerged, service.Merged{Service: r}.Read)
	HandleStream(s, api.MergedLogs, service.Merged{Service: r}.Logs)
	HandleStream(s, api.Lines, r.Lines)
	HandleStream(s, api.Search, r.Search)
	HandleStream(s, api.Screens, r.Screens)
	HandleStream(s, api.Watch, r.Watch)

	HandleStream(s, api.Hold, r.Hold)
	Handle(s, api.Ack, r.Leases.Ack)
	HandleStream(s, api.Events, r.Events)
	Handle(s, api.Interrupt, r.Interrupt)
}
