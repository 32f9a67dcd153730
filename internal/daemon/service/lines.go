package service

import (
	"context"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/output"
)

// Lines streams a process's output as lines with their colours.
func (s *Service) Lines(ctx context.Context, c api.Caller, req api.LinesRequest, send func(api.LineBatch) error) error {
	switch {
	case req.Tail < 0 || req.Tail > api.MostTailLines:
		return invalid("tail is %d; ask for at most %d lines, and for earlier ones with before", req.Tail, api.MostTailLines)
	case req.Cursor < 0 || req.Before != nil && *req.Before < 0:
		return invalid("a cursor can't be negative; use one that a line has given")
	}
	p, err := s.FindLogged(c, req.Name)
	if err != nil {
		return err
	}
	return output.SendLines(ctx, s.Registry, p, req, send)
}

// Search searches a process's output from its end, and reports its progress.
func (s *Service) Search(_ context.Context, c api.Caller, req api.SearchRequest, send func(api.SearchStep) error) error {
	if req.Grep == "" {
		return invalid("say what to search for, as a regular expression in grep")
	}
	pattern, err := s.Compile("the search pattern", req.Grep)
	if err != nil {
		return err
	}
	p, err := s.FindLogged(c, req.Name)
	if err != nil {
		return err
	}
	snapshot := output.Open(s.Registry, p, "")
	defer snapshot.Close()
	if snapshot.Err != nil {
		return snapshot.Err
	}
	return snapshot.Log.SearchBack(pattern, send)
}
