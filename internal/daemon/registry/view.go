package registry

import (
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/keeper/proto"
)

// View is the right to read records. It is valid only inside the view or update that gave it.
type View struct {
	r *Registry

	all      []*Process // oldest first
	byID     map[string]*Process
	byName   map[name]*Process
	live     map[*Process]bool   // those that have not ended
	pending  []*Process          // in the order in which they came to the gates
	doing    map[work][]*Process // the live ones, oldest first
	requests map[string][]*Process
	counter  int
	closing  bool
	// recovering keeps the gates shut until the records agree with the back ends.
	recovering bool

	sideCommands map[string]sideExit
	lastEvent    int64
	eventWaiters Waiters
}

type name struct{ workspace, name string }

// work is what two processes share if one can stand in for the other.
type work struct {
	workspace, cwd, command string
	streams                 proto.Streams
}

func newView(r *Registry) *View {
	return &View{
		r:            r,
		byID:         map[string]*Process{},
		byName:       map[name]*Process{},
		live:         map[*Process]bool{},
		doing:        map[work][]*Process{},
		requests:     map[string][]*Process{},
		sideCommands: map[string]sideExit{},
	}
}

// All returns every process, oldest first.
func (v *View) All() iter.Seq[*Process] { return slices.Values(v.all) }

// Where returns the processes that pass, oldest first.
func (v *View) Where(pass func(*Process) bool) []*Process {
	var found []*Process
	for _, p := range v.all {
		if pass(p) {
			found = append(found, p)
		}
	}
	return found
}

// Live returns the processes that have not ended, in no order.
func (v *View) Live() iter.Seq[*Process] { return maps.Keys(v.live) }

// Pending returns the processes that wait at a gate, the longest waiting first.
func (v *View) Pending() iter.Seq[*Process] { return slices.Values(v.pending) }

// ByID returns nil if no process has the id.
func (v *View) ByID(id string) *Process { return v.byID[id] }

// Named returns the live process of a name, else the last that had it, else nil.
func (v *View) Named(workspace, text string) *Process { return v.byName[name{workspace, text}] }

// LiveNamed returns the live process of a name, else nil.
func (v *View) LiveNamed(workspace, text string) *Process {
	if p := v.Named(workspace, text); p != nil && !p.Ended() {
		return p
	}
	return nil
}

// Owning returns the process that a run's id, or a log's file name, begins with.
func (v *View) Owning(text string) *Process {
	id, _, _ := strings.Cut(text, ".")
	return v.byID[id]
}

// Twin returns the oldest live command that does what def would, else nil.
func (v *View) Twin(def *Definition) *Process {
	if def.Streams != proto.Merged {
		return nil
	}
	for _, p := range v.doing[def.work()] {
		if p.Life.Phase != api.Stopping {
			return p
		}
	}
	return nil
}

// Closing reports whether the daemon is ending, and so starts nothing more.
func (v *View) Closing() bool { return v.closing }

// Close refuses all further starts.
func (tx *Tx) Close() { tx.closing = true }

// HasRoom returns an error unless one more process may become live.
func (v *View) HasRoom() error {
	if limit := v.r.Settings.Limits.Processes; len(v.live) >= limit {
		return api.Errorf(api.Limit, "%d processes are live, which is the limit; stop some, or raise limits.processes in config.toml", limit)
	}
	if v.closing {
		return api.Errorf(api.Restarting, "tend is shutting down; try again")
	}
	return nil
}

func (tx *Tx) newID() string {
	for {
		tx.counter++
		// The clock can be set back to where an earlier daemon already counted.
		if id := fmt.Sprintf("proc-%d-%d", time.Now().UnixMilli(), tx.counter); tx.byID[id] == nil {
			return id
		}
	}
}

// add enters p in every index.
func (tx *Tx) add(p *Process) {
	tx.all = append(tx.all, p)
	tx.byID[p.ID] = p
	if p.Request != "" {
		tx.requests[p.Request] = []*Process{p}
	}
	for _, req := range p.Requests {
		tx.requests[req.ID] = append(tx.requests[req.ID], p)
	}
	if tx.LiveNamed(p.Workspace, p.Label()) == nil {
		tx.byName[name{p.Workspace, p.Label()}] = p
	}
	tx.index(p)
}

// Rename gives a name that is free to a process that has only its id.
func (tx *Tx) Rename(p *Process, alias string) {
	delete(tx.byName, name{p.Workspace, p.Label()})
	p.Alias, tx.byName[name{p.Workspace, alias}] = alias, p
	tx.Touch(p)
}

// index files p by its phase.
func (tx *Tx) index(p *Process) {
	tx.setLive(p, !p.Ended())
	if pending := p.Life.Phase == api.Pending; !pending {
		tx.pending = without(tx.pending, p)
	} else if !slices.Contains(tx.pending, p) {
		tx.pending = append(tx.pending, p)
	}
}

func (tx *Tx) setLive(p *Process, live bool) {
	switch key := p.work(); {
	case tx.live[p] == live:
	case live:
		tx.live[p], tx.doing[key] = true, append(tx.doing[key], p)
		tx.byName[name{p.Workspace, p.Label()}] = p
	default:
		delete(tx.live, p)
		withdraw(tx.doing, key, p)
	}
}

func without(list []*Process, p *Process) []*Process {
	return slices.DeleteFunc(list, func(other *Process) bool { return other == p })
}

// withdraw takes p out of the list at key.
func withdraw[K comparable](lists map[K][]*Process, key K, p *Process) {
	if lists[key] = without(lists[key], p); len(lists[key]) == 0 {
		delete(lists, key)
	}
}

// Remove takes processes out of the registry and the store. Their logs are the caller's to delete.
func (tx *Tx) Remove(processes ...*Process) {
	for _, p := range processes {
		delete(tx.byID, p.ID)
		tx.setLive(p, false)
		delete(tx.dirty, p)
		if key := (name{p.Workspace, p.Label()}); tx.byName[key] == p {
			delete(tx.byName, key)
		}
		delete(tx.requests, p.Request)
		for _, req := range p.Requests {
			withdraw(tx.requests, req.ID, p)
		}
		if !p.Kind.IsResource() {
			tx.Batch.DeleteProcess(p.ID)
		}
		p.removed = true
		tx.Changed(p)
	}
	tx.all = slices.DeleteFunc(tx.all, (*Process).Removed)
}
