package daemon

import (
	"errors"
	"log/slog"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/keeper/proto"
	"github.com/tend/tend/internal/version"
)

// renewKeeper has an older keeper replaced, as soon as no process depends on it.
func (s *Server) renewKeeper(link *proto.Client) {
	if !s.Keeper.Renewable || !version.Newer(version.String(), s.Keeper.Version) {
		return
	}
	idle := errors.New("idle")
	everything := api.WatchRequest{ListRequest: api.ListRequest{All: true, Everywhere: true}}
	err := s.Service.Watch(s.life.farewell, api.Caller{}, everything, func(api.Change) error {
		if s.Registry.CloseIfIdle() {
			return idle
		}
		return nil
	})
	if !errors.Is(err, idle) {
		return
	}
	if err := link.Renew(); err != nil {
		slog.Error("cannot have the keeper replaced", "error", err)
	}
	s.life.end(replacing, "")
}
