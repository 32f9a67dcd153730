package service

import (
	"context"
	"slices"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/backend"
	"github.com/tend/tend/internal/daemon/registry"
)

func (s *Service) inList(v *registry.View, c api.Caller, req api.ListRequest, p *registry.Process) bool {
	return s.inScope(v, c, req.Everywhere, p) && (req.All || p.Listed() && (c.Lease == "" || !isKeptExec(v, p)))
}

// List returns the workspace's processes, oldest first.
func (s *Service) List(_ context.Context, caller api.Caller, req api.ListRequest) (api.ListResult, error) {
	c := s.begin(caller, 0)
	s.Registry.Discover()
	s.worktrees.Check()
	listed := registry.Get(s.Registry, func(v *registry.View) []*registry.Process {
		return v.Where(func(p *registry.Process) bool { return s.inList(v, caller, req, p) })
	})
	s.Ports.Refresh()
	s.Prompts.LookAtStalest(listed)
	if req.Measure {
		s.Usage.Refresh(listed...)
	}
	res := api.ListResult{Processes: make([]api.Process, len(listed)), Strays: s.strays()}
	s.Registry.View(func(v *registry.View) {
		for i, p := range listed {
			res.Processes[i] = v.Describe(p, caller.Lease)
		}
		for p := range v.Live() {
			if !p.In(caller.Workspace) {
				res.Elsewhere++
			}
		}
	})
	res.Delivery = c.deliver()
	return res, nil
}

// Show returns one process with its tree, ports, CPU and memory.
func (s *Service) Show(_ context.Context, c api.Caller, req api.Target) (api.Detail, error) {
	s.Registry.Discover()
	p, err := s.Find(c, req.Name)
	if err != nil {
		return api.Detail{}, err
	}
	s.Ports.Refresh()
	s.Prompts.Look(p)
	detail := api.Detail{Tree: append([]api.Member{}, s.Usage.Measure(p)[p]...)}
	s.Registry.View(func(v *registry.View) { detail.Process = v.Describe(p, c.Lease) })
	return detail, nil
}

// InsideTree reports whether an OS process is a member of one of our trees.
func (s *Service) InsideTree(pid int) bool {
	mark, run := s.Registry.Machine.MarkOf(pid)
	var trees []*registry.Process
	marked := registry.Get(s.Registry, func(v *registry.View) bool {
		trees = v.Where((*registry.Process).HasTree)
		return slices.ContainsFunc(trees, func(p *registry.Process) bool { return p.HoldsRun(run) || mark != 0 && mark == p.Current.Mark })
	})
	if marked {
		return true
	}
	for _, facts := range s.Registry.Inspect(backend.WantPIDs, trees...) {
		if slices.Contains(facts.PIDs, pid) {
			return true
		}
	}
	return false
}
