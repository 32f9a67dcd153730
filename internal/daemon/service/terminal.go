package service

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/backend"
	"github.com/tend/tend/internal/daemon/output"
	"github.com/tend/tend/internal/daemon/registry"
	"github.com/tend/tend/internal/daemon/request"
	"github.com/tend/tend/internal/keeper/proto"
)

// frameTime paces the screens that are sent to a viewer.
const frameTime = 30 * time.Millisecond

// Resize changes the size of a process's terminal, for later runs too.
func (s *Service) Resize(_ context.Context, c api.Caller, req api.ResizeRequest) (api.Empty, error) {
	p, err := s.findTerminal(c, req.Name)
	if err = cmp.Or(err, request.CheckSize(req.Size)); err != nil {
		return api.Empty{}, err
	}
	if err := s.Registry.AwaitSpawn(p); err != nil {
		return api.Empty{}, err
	}
	now := output.Open(s.Registry, p, "")
	defer now.Close()
	// The emulator goes first, since the program redraws as soon as the keeper is told.
	now.Terminal().Resize(req.Size.Cols, req.Size.Rows)
	s.Registry.Update(func(tx *registry.Tx) {
		p.Current.Size = req.Size
		tx.Touch(p)
	})
	if now.State == api.Running {
		if err := s.Registry.Keeper.Resize(now.Run.ID(), proto.Size(req.Size)); err != nil {
			return api.Empty{}, backend.Explain(fmt.Sprintf("cannot resize %q", p.Name), err)
		}
	}
	return api.Empty{}, nil
}

// Screens streams a terminal's screen whenever it changes, until the process ends.
func (s *Service) Screens(ctx context.Context, c api.Caller, req api.Target, send func(api.Screen) error) error {
	p, err := s.findTerminal(c, req.Name)
	if err != nil {
		return err
	}
	type frame struct {
		end  int64
		size api.Size
	}
	last := frame{end: -1}
	return output.Follow(ctx, s.Registry, p, "", func(now *output.Snapshot) (time.Duration, error) {
		size := registry.Get(s.Registry, func(*registry.View) api.Size { return p.TerminalSize() })
		if next := (frame{now.Log.End, size}); next != last {
			last = next
			if err := send(now.Screen()); err != nil {
				return 0, err
			}
		}
		if now.State.Ended() {
			return 0, output.ErrDone
		}
		return 0, s.Registry.Pause(ctx, frameTime)
	})
}
