package registry

import (
	"maps"
	"slices"
	"sync"

	"github.com/tend/tend/internal/sys/tree"
)

// portIndex remembers whose each listening socket is. Listing the sockets is one
// system call; finding their owners means reading every descriptor of every tree,
// so that is done only for a socket that hasn't been seen before.
type portIndex struct {
	mu     sync.Mutex
	owners map[uint64]*process // nil for a socket outside tend
	owning []*process
}

// findPorts brings every process's ports up to date, and returns all listeners with their owners.
func (r *Registry) findPorts() map[tree.Listener]*process {
	index := &r.ports
	index.mu.Lock()
	defer index.mu.Unlock()
	listeners, err := tree.Listeners()
	if err != nil {
		return nil
	}
	known := index.owners
	index.owners = make(map[uint64]*process, len(listeners))
	unknown := map[uint64]bool{}
	for _, l := range listeners {
		owner, seen := known[l.ID]
		index.owners[l.ID] = owner
		include(unknown, l.ID, !seen)
	}
	if len(unknown) > 0 {
		r.findOwners(unknown, index.owners)
	}

	all := make(map[tree.Listener]*process, len(listeners))
	ports := map[*process][]int{}
	for _, l := range listeners {
		owner := index.owners[l.ID]
		if all[l] = owner; owner != nil {
			ports[owner] = append(ports[owner], l.Port)
		}
	}
	previous := index.owning
	index.owning = slices.Collect(maps.Keys(ports))
	r.lock()
	defer r.unlock()
	for _, p := range slices.Concat(previous, index.owning) {
		if now := slices.Compact(slices.Sorted(slices.Values(ports[p]))); !slices.Equal(now, p.ports) && len(p.held) > 0 {
			p.ports = now
			r.changed(p)
		}
	}
	return all
}

// findOwners searches the trees for sockets, newest tree first, until all are found.
func (r *Registry) findOwners(wanted map[uint64]bool, owners map[uint64]*process) {
	r.lock()
	candidates := r.where(func(p *process) bool { return len(p.held) > 0 })
	r.unlock()
	slices.Reverse(candidates)
	for some := range slices.Chunk(candidates, 16) {
		for p, pids := range r.members(some...) {
			for _, pid := range pids {
				for _, id := range tree.Sockets(pid) {
					if wanted[id] {
						owners[id] = p
						delete(wanted, id)
					}
				}
			}
		}
		if len(wanted) == 0 {
			return
		}
	}
}

// members returns the live pids of each process's trees.
func (r *Registry) members(processes ...*process) map[*process][]int {
	r.lock()
	of := map[string]*process{}
	for _, p := range processes {
		for run := range p.held {
			of[run] = p
		}
	}
	r.unlock()
	found := map[*process][]int{}
	if len(of) > 0 {
		byRun, _ := r.Keeper.Members(slices.Collect(maps.Keys(of))...) // a dead keeper's trees are about to end
		for run, pids := range byRun {
			found[of[run]] = append(found[of[run]], pids...)
		}
	}
	return found
}

// listening returns the ports that a run's process listens on.
func (r *Registry) listening(run *Run) []int {
	r.findPorts()
	r.lock()
	defer r.unlock()
	return run.p.ports
}
