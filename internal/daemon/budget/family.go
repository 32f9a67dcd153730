package budget

import (
	"bytes"
	"slices"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/registry"
	"github.com/tend/tend/internal/sys/tree"
)

// starterOf says who is behind a call from the given pid, whose environment names the given run.
func (s *Scheduler) starterOf(c api.Caller, pid int, run string) registry.Starter {
	starter := registry.Starter{Lease: c.Lease}
	s.r.View(func(v *registry.View) { starter.Agent = s.svc.Leases.IsAgent(v, c.Lease) })
	if pid > 0 && !starter.Agent {
		s.measureShellCommands() // the caller may be part of one that has only just begun
	}
	parent := s.enclosing(pid, run)
	s.r.View(func(*registry.View) {
		if i := slices.IndexFunc(s.shell.all, func(c *shellCommand) bool { return slices.Contains(c.members, pid) }); i >= 0 {
			starter.Parent, starter.Agent = s.shell.all[i].id, true
		} else if parent != nil {
			// A person can attach to an agent's terminal, and what they start there is theirs.
			starter.Parent, starter.Agent = parent.ID, starter.Agent || parent.Starter.Agent && !parent.Terminal
		}
	})
	return starter
}

// enclosing returns the process whose tree holds a caller, or nil. The mark tells
// where the run's variable has been dropped, as tox and env -i drop it.
func (s *Scheduler) enclosing(pid int, run string) *registry.Process {
	var mark tree.Mark
	if pid > 0 && run == "" {
		mark = s.machine.MarkOf(pid)
	}
	return registry.Get(s.r, func(v *registry.View) *registry.Process {
		if p := v.Owning(run); p != nil && p.HasTree() {
			return p
		}
		if mark != 0 {
			for p := range v.All() {
				if p.Current.Mark == mark && p.HasTree() {
					return p
				}
			}
		}
		return nil
	})
}

// runOf returns the run in whose tree an environment was made, or "".
func runOf(environ api.Environ) string {
	for entry := range bytes.SplitSeq(environ, []byte{0}) {
		if run, found := bytes.CutPrefix(entry, []byte(tree.RunVariable+"=")); found {
			return string(run)
		}
	}
	return ""
}

// ancestors returns the ids of a parent, its parent and so on, as far as they are running.
func (s *Scheduler) ancestors(v *registry.View, parent string) (ids []string) {
	for {
		if c := s.shell.byID(parent); c != nil {
			ids, parent = append(ids, c.id), c.parent
			continue
		}
		p := v.ByID(parent)
		if p == nil {
			return ids
		}
		if parent = p.Starter.Parent; holdsPlace(p) {
			ids = append(ids, p.ID)
		}
	}
}
