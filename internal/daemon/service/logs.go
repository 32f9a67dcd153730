package service

import (
	"cmp"
	"context"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/output"
)

// Logs streams a process's output. A slow reader holds up nothing but itself.
func (s *Service) Logs(ctx context.Context, c api.Caller, req api.LogsRequest, send func(api.Chunk) error) error {
	req.Format = cmp.Or(req.Format, api.LogText)
	find := s.FindLogged
	switch req.Format {
	case api.LogTerminal:
		find = s.findTerminal
	case api.LogText, api.LogMasked, api.LogRaw:
	default:
		return invalid("the format is %.40q; use text, masked, raw or terminal", req.Format)
	}
	if req.Grep != "" && req.Format != api.LogText {
		return invalid("a search works on cleaned lines, so it can't be combined with the %s format", req.Format)
	}
	grep, err := s.Compile("the search pattern", req.Grep)
	if err != nil {
		return err
	}
	p, err := find(c, req.Name)
	if err != nil {
		return err
	}
	return output.SendChunks(ctx, s.Registry, p, c.Lease, req, grep, send)
}
