package daemon

import (
	"cmp"
	"context"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/service"
	"github.com/tend/tend/internal/daemon/turn"
)

func mountProcesses(s *Server) {
	r, readers := s.Service, new(turn.Lines)
	Handle(s, api.Abandon, r.Abandon)
	Handle(s, api.Stop, r.Stop)
	Handle(s, api.Keep, r.Keep)
	Handle(s, api.Background, r.Background)
	Handle(s, api.Prune, r.Prune)

	Handle(s, api.List, r.List)
	Handle(s, api.Show, r.Show)
	Handle(s, api.Read, inTurn(readers, r.Read))
	Handle(s, api.Wait, inTurn(readers, r.Wait))
	Handle(s, api.Input, r.Input)
	Handle(s, api.Resize, r.Resize)
	Handle(s, api.Monitor, r.Monitor)
	Handle(s, api.Tail, inTurn(readers, r.Tail))
	HandleStream(s, api.Logs, streamInTurn(readers, r.Logs))
	Handle(s, api.ReadMerged, inTurn(readers, service.Merged{Service: r}.Read))
	HandleStream(s, api.MergedLogs, streamInTurn(readers, service.Merged{Service: r}.Logs))
	HandleStream(s, api.Lines, streamInTurn(readers, r.Lines))
	HandleStream(s, api.Search, streamInTurn(readers, r.Search))
	HandleStream(s, api.Screens, r.Screens)
	HandleStream(s, api.Watch, r.Watch)

	HandleStream(s, api.Hold, r.Hold)
	Handle(s, api.Ack, r.Leases.Ack)
	HandleStream(s, api.Events, r.Events)
	Handle(s, api.Interrupt, r.Interrupt)
}

// clientOf tells clients apart: by lease, or else by owner and workspace.
func clientOf(c api.Caller) string { return cmp.Or(c.Lease, c.Owner+"\n"+c.Workspace) }

// inTurn has a call that searches logs wait its turn among those of its client.
func inTurn[Req, Res any](lines *turn.Lines, serve func(context.Context, api.Caller, Req) (Res, error)) func(context.Context, api.Caller, Req) (Res, error) {
	return func(ctx context.Context, c api.Caller, req Req) (res Res, err error) {
		ctx, leave := lines.Enter(ctx, clientOf(c))
		defer leave()
		if err := ctx.Err(); err != nil {
			return res, err
		}
		return serve(ctx, c, req)
	}
}

// streamInTurn is inTurn for a stream. It gives way while its client is not reading.
func streamInTurn[Req, Item any](lines *turn.Lines, serve func(context.Context, api.Caller, Req, func(Item) error) error) func(context.Context, api.Caller, Req, func(Item) error) error {
	return func(ctx context.Context, c api.Caller, req Req, send func(Item) error) error {
		ctx, leave := lines.Enter(ctx, clientOf(c))
		defer leave()
		if err := ctx.Err(); err != nil {
			return err
		}
		return serve(ctx, c, req, func(item Item) error {
			defer turn.Yield(ctx)()
			return send(item)
		})
	}
}
