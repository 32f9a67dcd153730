package lease

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/registry"
)

// Find resolves a name or id. An agent reaches its own workspace alone; anyone else
// also reaches an id anywhere, and the names of what belongs to no workspace.
func (t *Table) Find(v *registry.View, c api.Caller, text string) (*registry.Process, error) {
	if p := v.Named(c.Workspace, text); p != nil {
		return p, nil
	}
	if linked := v.Where(func(p *registry.Process) bool { return p.LinkTarget != "" && p.Name == text && p.In(c.Workspace) }); len(linked) > 0 {
		return linked[len(linked)-1], nil
	}
	for _, p := range []*registry.Process{v.ByID(text), v.Named("", text)} {
		if p != nil && t.Reaches(v, c, p) {
			return p, nil
		}
	}
	if text == "" {
		return nil, api.Errorf(api.Invalid, "no name was given; %s", LiveNames(v, c.Workspace))
	}
	return nil, api.Errorf(api.NotFound, "there is no process %.140q; %s", text, LiveNames(v, c.Workspace))
}

// FindAll resolves names or ids, and returns each process once.
func (t *Table) FindAll(v *registry.View, c api.Caller, names []string) ([]*registry.Process, error) {
	found := make([]*registry.Process, len(names))
	for i, text := range names {
		var err error
		if found[i], err = t.Find(v, c, text); err != nil {
			return nil, err
		}
	}
	return Distinct(found), nil
}

// Reaches reports whether the caller may know of p.
func (t *Table) Reaches(v *registry.View, c api.Caller, p *registry.Process) bool {
	return p.In(c.Workspace) || !t.IsAgent(v, c.Lease)
}

// Distinct keeps the first mention of each process.
func Distinct(processes []*registry.Process) []*registry.Process {
	seen := make(map[*registry.Process]bool, len(processes))
	return slices.DeleteFunc(processes, func(p *registry.Process) bool {
		again := seen[p]
		seen[p] = true
		return again
	})
}

// LiveNames says what a caller could have named, for an error.
func LiveNames(v *registry.View, workspace string) string {
	const most = 20
	live := v.Where(func(p *registry.Process) bool { return p.Workspace == workspace && !p.Ended() })
	if len(live) == 0 {
		return "none is live in this workspace"
	}
	var names []string
	for _, p := range live[:min(len(live), most)] {
		names = append(names, strconv.Quote(p.Label()))
	}
	if len(live) > most {
		names = append(names, fmt.Sprintf("and %d more", len(live)-most))
	}
	return "the live ones are " + strings.Join(names, ", ")
}
