package project

import (
	"context"
	"slices"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/registry"
	"github.com/tend/tend/internal/daemon/service"
)

// awaitFirstEnd returns once one of the processes has ended, other than a oneshot that succeeded.
func (m *Manager) awaitFirstEnd(ctx context.Context, c api.Caller, names []string) error {
	var processes []*registry.Process
	for _, name := range names {
		p, err := m.Service.Find(c, name)
		if err != nil {
			return nil // it has ended, and been deleted too
		}
		processes = append(processes, p)
	}
	r := m.Service.Registry
	w := r.NewWaiter(processes...)
	defer w.Close()
	ended := func(v *registry.View) bool {
		for i, p := range processes {
			processes[i] = service.Successor(v, p)
		}
		return slices.ContainsFunc(processes, endsTheStack)
	}
	r.View(w.JoinEvents) // for the ends of their successors
	for !registry.Get(r, ended) {
		if err := w.Sleep(ctx, registry.Forever); err != nil {
			return err
		}
	}
	return nil
}

func endsTheStack(p *registry.Process) bool {
	done := p.Ready.Exit && p.Life.Phase == api.Exited && p.Life.Exit.Clean()
	return p.Ended() && !done
}
