package registry

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tend/tend/api"
)

func (r *Registry) newID() string {
	for {
		r.counter++
		// The clock can be set back to where an earlier daemon already counted.
		if id := fmt.Sprintf("proc-%d-%d", time.Now().UnixMilli(), r.counter); r.byID[id] == nil {
			return id
		}
	}
}

// add enters p in the books.
func (r *Registry) add(p *process) {
	r.all = append(r.all, p)
	r.byID[p.ID] = p
	if holder := r.byName[name{p.Workspace, p.Name}]; holder == nil || holder.ended() {
		r.byName[name{p.Workspace, p.Name}] = p
	}
	if p.Request != "" {
		r.requests[p.Request] = []*process{p}
	}
	for _, req := range p.Requests {
		r.requests[req.ID] = append(r.requests[req.ID], p)
	}
	r.index(p)
}

// index files p by its phase.
func (r *Registry) index(p *process) {
	r.setLive(p, !p.ended())
	include(r.pending, p, p.Life.Phase == api.Pending)
	include(r.sampler.limited, p, p.Life.Phase == api.Running && p.MemoryLimit > 0)
}

func (r *Registry) setLive(p *process, live bool) {
	if r.live[p] == live {
		return
	}
	include(r.live, p, live)
	if job := p.job(); live {
		r.doing[job] = append(r.doing[job], p)
	} else {
		withdraw(r.doing, job, p)
	}
}

// withdraw takes p out of the list at key.
func withdraw[K comparable](lists map[K][]*process, key K, p *process) {
	if lists[key] = slices.DeleteFunc(lists[key], func(other *process) bool { return other == p }); len(lists[key]) == 0 {
		delete(lists, key)
	}
}

func include[K comparable](set map[K]bool, key K, in bool) {
	if in {
		set[key] = true
	} else {
		delete(set, key)
	}
}

// remove takes processes out of the books and the store. Their logs are the caller's to delete.
func (r *Registry) remove(processes ...*process) {
	for _, p := range processes {
		delete(r.byID, p.ID)
		r.setLive(p, false)
		delete(r.dirty, p)
		if key := (name{p.Workspace, p.Name}); r.byName[key] == p {
			delete(r.byName, key)
		}
		delete(r.requests, p.Request)
		for _, req := range p.Requests {
			withdraw(r.requests, req.ID, p)
		}
		if !p.Kind.IsResource() {
			r.batch.DeleteProcess(p.ID)
		}
		p.removed = true
		r.changed(p)
	}
	r.all = slices.DeleteFunc(r.all, func(p *process) bool { return p.removed })
}

// find resolves a name or id. An agent reaches its own workspace alone; anyone else
// also reaches an id anywhere, and the names of what belongs to no workspace.
func (r *Registry) find(c api.Caller, text string) (*process, error) {
	if p := r.byName[name{c.Workspace, text}]; p != nil {
		return p, nil
	}
	for _, p := range []*process{r.byID[text], r.byName[name{"", text}]} {
		if p != nil && r.reaches(c, p) {
			return p, nil
		}
	}
	if text == "" {
		return nil, api.Errorf(api.Invalid, "no name was given; %s", r.liveNames(c))
	}
	return nil, api.Errorf(api.NotFound, "there is no process %.140q; %s", text, r.liveNames(c))
}

func (r *Registry) reaches(c api.Caller, p *process) bool {
	return p.Workspace == c.Workspace || !r.isAgent(c)
}

// lookup is find for a caller that doesn't hold the mutex.
func (r *Registry) lookup(c api.Caller, text string) (*process, error) {
	r.lock()
	defer r.unlock()
	return r.find(c, text)
}

// findLogged is lookup for a call that needs the process to have output.
func (r *Registry) findLogged(c api.Caller, text string) (*process, error) {
	p, err := r.lookup(c, text)
	if err == nil && p.Kind.IsResource() {
		return nil, api.Errorf(api.Invalid, "%q is work inside a page or program (%s), with no input or output; it can only be listed and stopped", p.Name, p.Kind)
	}
	return p, err
}

func (r *Registry) findAll(c api.Caller, names []string) ([]*process, error) {
	found := make([]*process, len(names))
	for i, text := range names {
		var err error
		if found[i], err = r.find(c, text); err != nil {
			return nil, err
		}
	}
	return distinct(found), nil
}

// distinct keeps the first mention of each process.
func distinct(processes []*process) []*process {
	seen := make(map[*process]bool, len(processes))
	return slices.DeleteFunc(processes, func(p *process) bool {
		again := seen[p]
		seen[p] = true
		return again
	})
}

func (r *Registry) liveNames(c api.Caller) string {
	const most = 20
	live := r.where(func(p *process) bool { return p.Workspace == c.Workspace && !p.ended() })
	if len(live) == 0 {
		return "none is live in this workspace"
	}
	var names []string
	for _, p := range live[:min(len(live), most)] {
		names = append(names, strconv.Quote(p.Name))
	}
	if len(live) > most {
		names = append(names, fmt.Sprintf("and %d more", len(live)-most))
	}
	return "the live ones are " + strings.Join(names, ", ")
}

// where returns the processes that pass, oldest first.
func (r *Registry) where(pass func(*process) bool) []*process {
	var found []*process
	for _, p := range r.all {
		if pass(p) {
			found = append(found, p)
		}
	}
	return found
}
