package observe

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tend/tend/internal/daemon/backend"
	"github.com/tend/tend/internal/daemon/registry"
	"github.com/tend/tend/internal/sys/tree"
)

// Ports knows whose each listening socket is. Listing the sockets is one system call;
// finding their owners means reading every descriptor of every tree, so that is done
// only for a new socket, and ever more rarely for one whose owner was not found.
type Ports struct {
	r     *registry.Registry
	stale atomic.Bool

	mu      sync.Mutex
	sockets map[uint64]socket
	owning  []*registry.Process

	// refreshed is called in the update that records the ports. It is set before the registry recovers.
	refreshed func(*registry.Tx, Listeners)
}

// Listeners holds each listening socket with its owner, which is nil for one outside tend.
type Listeners map[tree.Listener]*registry.Process

// socket is what the searches for one socket's owner have found.
type socket struct {
	owner *registry.Process
	// found is when it was first seen, and searched when its owner was last looked for.
	found, searched time.Time
}

// searchDue reports whether to look for its owner now. A search can miss one, as when
// a process forks meanwhile, so each that fails is repeated at four times the socket's age.
func (s socket) searchDue() bool {
	const soonest, latest = 100 * time.Millisecond, time.Minute
	return s.owner == nil && time.Since(s.searched) >= min(max(3*s.searched.Sub(s.found), soonest), latest)
}

// forgetStrangers has the sockets that seemed to be outside tend searched for again, as a tree that was found running may hold some.
func (o *Ports) forgetStrangers(_ *registry.Tx, run *registry.Run) {
	if o.r.KindOf(run.Process).Discover != nil {
		o.stale.Store(true)
	}
}

// Refresh brings every process's ports up to date, and returns all listeners with their owners.
func (o *Ports) Refresh() Listeners {
	o.mu.Lock()
	defer o.mu.Unlock()
	listeners, err := o.r.Machine.Listeners()
	if err != nil {
		return nil
	}
	known, now := o.sockets, time.Now()
	if o.stale.Swap(false) {
		known = nil
	}
	o.sockets = make(map[uint64]socket, len(listeners))
	unknown := map[uint64]bool{}
	for _, l := range listeners {
		s, seen := known[l.ID]
		if !seen {
			s.found = now
		}
		if !seen || s.searchDue() {
			s.searched, unknown[l.ID] = now, true
		}
		o.sockets[l.ID] = s
	}
	o.findOwners(unknown)

	published := registry.Get(o.r, outsidePorts)
	all := make(Listeners, len(listeners))
	ports := map[*registry.Process][]int{}
	for _, l := range listeners {
		owner := cmp.Or(o.sockets[l.ID].owner, published[l.Port])
		if all[l] = owner; owner != nil {
			ports[owner] = append(ports[owner], l.Port)
		}
	}
	previous := o.owning
	o.owning = slices.Collect(maps.Keys(ports))
	o.r.Update(func(tx *registry.Tx) {
		for _, p := range slices.Concat(previous, o.owning) {
			if now := slices.Compact(slices.Sorted(slices.Values(ports[p]))); !slices.Equal(now, p.Ports) && p.HasTree() {
				p.Ports = now
				tx.Changed(p)
			}
		}
		o.refreshed(tx, all)
	})
	return all
}

// outsidePorts returns the newest process whose work outside its tree serves each port.
func outsidePorts(v *registry.View) map[int]*registry.Process {
	owners := map[int]*registry.Process{}
	for p := range v.All() {
		ports, _ := v.OutsidePorts(p)
		for _, port := range ports {
			owners[port] = p
		}
	}
	return owners
}

// findOwners searches the trees for sockets, newest tree first, until all are found.
func (o *Ports) findOwners(wanted map[uint64]bool) {
	if len(wanted) == 0 {
		return
	}
	candidates := registry.Get(o.r, withTrees)
	slices.Reverse(candidates)
	for some := range slices.Chunk(candidates, 16) {
		for p, facts := range o.r.Inspect(backend.WantSockets, some...) {
			for _, id := range facts.Sockets {
				if wanted[id] {
					o.sockets[id] = socket{owner: p}
					delete(wanted, id)
				}
			}
		}
		if len(wanted) == 0 {
			return
		}
	}
}

func withTrees(v *registry.View) []*registry.Process { return v.Where((*registry.Process).HasTree) }

// Of returns the ports that p listens on now.
func (o *Ports) Of(p *registry.Process) []int {
	o.Refresh()
	return registry.Get(o.r, func(*registry.View) []int { return p.Ports })
}
