package registry

import (
	"context"
	"slices"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/sys/tree"
)

func (r *Registry) inList(c api.Caller, req api.ListRequest, p *process) bool {
	return (p.Workspace == c.Workspace || req.Everywhere && !r.isAgent(c)) && (req.All || p.listed())
}

// List returns the workspace's processes, oldest first.
func (r *Registry) List(_ context.Context, c api.Caller, req api.ListRequest) (api.ListResult, error) {
	call := r.begin(c, 0)
	r.lock()
	listed := r.where(func(p *process) bool { return r.inList(c, req, p) })
	r.unlock()
	r.findPorts()
	r.lookAtStalest(listed)
	var res api.ListResult
	if req.Everywhere || req.All {
		strays, _ := r.Keeper.Strays() // a dead keeper has none
		res.Strays = describeAll(strays)
	}

	r.lock()
	defer r.unlock()
	res.Processes = make([]api.Process, len(listed))
	for i, p := range listed {
		res.Processes[i] = r.view(p, c.Lease)
	}
	for p := range r.live {
		if p.Workspace != c.Workspace {
			res.Elsewhere++
		}
	}
	res.Delivery = call.deliver()
	return res, nil
}

// lookAtStalest looks for prompts among a bounded number of processes. One that
// follows output has been found already; this catches a read that nothing announced.
func (r *Registry) lookAtStalest(processes []*process) {
	const most = 8
	r.lock()
	stale := slices.DeleteFunc(slices.Clone(processes), func(p *process) bool {
		return p.Life.Phase != api.Running || p.Kind.IsResource() || time.Since(p.activity.looked) < promptDelay
	})
	slices.SortFunc(stale, func(a, b *process) int { return a.activity.looked.Compare(b.activity.looked) })
	if len(stale) > 4*most {
		for _, p := range stale[:most] {
			r.settleSoon(p) // so small a sample is not worth holding up a long list for; a later one has it
		}
		stale = nil
	}
	r.unlock()
	r.look(stale[:min(len(stale), most)]...)
}

// Show returns one process with its tree, ports, CPU and memory.
func (r *Registry) Show(_ context.Context, c api.Caller, req api.Target) (api.Detail, error) {
	p, err := r.lookup(c, req.Name)
	if err != nil {
		return api.Detail{}, err
	}
	r.findPorts()
	r.look(p)
	members := r.measure(p)[p]
	r.lock()
	defer r.unlock()
	return api.Detail{Process: r.viewWithUsage(p, c.Lease), Tree: append([]api.Member{}, members...)}, nil
}

func (r *Registry) viewWithUsage(p *process, lease string) api.Process {
	v := r.view(p, lease)
	if len(p.held) > 0 && !p.usage.at.IsZero() {
		v.Usage = new(p.usage.Usage)
	}
	return v
}

// OfKind returns every process of a kind, live or ended, oldest first.
func (r *Registry) OfKind(kind api.Kind) []api.Process {
	r.lock()
	defer r.unlock()
	var views []api.Process
	for _, p := range r.where(func(p *process) bool { return p.Kind == kind }) {
		views = append(views, r.view(p, ""))
	}
	return views
}

// InsideTree reports whether an OS process is a member of one of our trees.
func (r *Registry) InsideTree(pid int) bool {
	mark, run := tree.MarkOf(pid)
	r.lock()
	trees := r.where(func(p *process) bool { return len(p.held) > 0 })
	marked := slices.ContainsFunc(trees, func(p *process) bool {
		_, held := p.held[run]
		return held || mark != 0 && mark == p.Current.Mark
	})
	r.unlock()
	if marked {
		return true
	}
	for _, pids := range r.members(trees...) {
		if slices.Contains(pids, pid) {
			return true
		}
	}
	return false
}
