package daemon

import (
	"context"
	"log/slog"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/adopt"
	"github.com/tend/tend/internal/daemon/hooks"
)

func mountHosts(s *Server) error {
	table, err := hooks.Load(s.Service)
	if err != nil {
		return err
	}
	adopter, err := adopt.Load(s.Registry, adopt.ThisMachine(), table.SpeakerOf)
	if err != nil {
		return err
	}
	Handle(s, api.AttachHost, func(_ context.Context, c api.Caller, req api.AttachRequest) (api.AttachResult, error) {
		if err := table.Attach(c, req); err != nil || req.Adopt == 0 {
			return api.AttachResult{}, err
		}
		if refusal := adopter.Attach(c, req); refusal != nil {
			slog.Warn("not adopting a host", "pid", req.Host, "reason", refusal)
			return api.AttachResult{Reason: refusal.Error()}, nil
		}
		return api.AttachResult{Adopted: true}, nil
	})
	Handle(s, api.Hook, func(ctx context.Context, c api.Caller, req api.HookRequest) (api.HookResult, error) {
		res, err := table.Report(ctx, c, req)
		if err == nil {
			adopter.OnHook(c, req)
		}
		return res, err
	})
	Handle(s, api.AgentOfCall, table.AgentOfCall)
	Handle(s, api.HookAck, table.Ack)
	return nil
}
