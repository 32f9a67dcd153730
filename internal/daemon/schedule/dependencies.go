// Package schedule holds the gates that decide when a pending process may run.
package schedule

import (
	"fmt"
	"slices"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/registry"
)

// Dependencies is the gate that holds a process back until all that it depends on is
// ready, or running if it has no way to tell, or has exited with code 0.
type Dependencies struct{}

// Decide fails a first run whose dependency has failed. A later run only waits for one
// that is on its way: the process has run before, and may know how to do without.
func (Dependencies) Decide(v *registry.View, p *registry.Process) (verdict registry.Verdict) {
	for _, name := range p.DependsOn {
		var failure string
		switch d := v.Named(p.Workspace, name); {
		case d == nil:
			failure = fmt.Sprintf("%q is gone", name)
		case satisfies(d):
		case d.Ended():
			failure = fmt.Sprintf("%q %s (%s)", name, d.Life.Phase, d.Life.Exit)
		case waitsFor(v, d, p.Name, map[*registry.Process]bool{}) != nil:
			failure = fmt.Sprintf("%q waits for it in turn", name)
		case !verdict.Wait:
			verdict = registry.Verdict{Wait: true, Why: fmt.Sprintf("%q is not ready", name)}
		}
		if failure != "" && p.Life.Run == 0 {
			return registry.Verdict{Fail: api.ReasonDependency, Why: failure}
		}
	}
	return verdict
}

// satisfies reports whether what depends on d may start.
func satisfies(d *registry.Process) bool {
	if d.Life.Phase != api.Running {
		return (d.Life.Phase == api.Exited || d.Life.Phase == api.Watching) && d.Life.Exit.Clean() && d.Life.Exit.Reason == ""
	}
	return d.Current.PID != 0 && !d.Current.Unhealthy && (d.Current.Ready || d.Ready.IsZero() && d.Health == nil)
}

// Cycle returns the names on a path from a new process back to itself, through processes
// that are waiting to start. It returns nil if there is none.
func Cycle(v *registry.View, def *registry.Definition) []string {
	seen := map[*registry.Process]bool{}
	for _, name := range def.DependsOn {
		if path := waitsFor(v, v.Named(def.Workspace, name), def.Name, seen); path != nil {
			return append([]string{def.Name}, path...)
		}
	}
	return nil
}

// waitsFor returns the path by which p is pending on the process of a name, or nil.
func waitsFor(v *registry.View, p *registry.Process, name string, seen map[*registry.Process]bool) []string {
	if p == nil || p.Life.Phase != api.Pending || seen[p] {
		return nil
	}
	seen[p] = true
	if slices.Contains(p.DependsOn, name) {
		return []string{p.Name, name}
	}
	for _, next := range p.DependsOn {
		if path := waitsFor(v, v.Named(p.Workspace, next), name, seen); path != nil {
			return append([]string{p.Name}, path...)
		}
	}
	return nil
}

// Blocker returns the process that keeps p from running, or nil. That is a failed one if
// there is any, and never one that is only held back by another in turn.
func Blocker(v *registry.View, p *registry.Process) (blocker *registry.Process) {
	for _, d := range Needs(v, p) {
		heldBack := d.Life.Phase == api.Pending && (Dependencies{}).Decide(v, d).Wait || d.Ended() && d.Life.Exit.Reason == api.ReasonDependency
		if !satisfies(d) && !heldBack && (blocker == nil || d.Ended() && !blocker.Ended()) {
			blocker = d
		}
	}
	return blocker
}

// Needs returns all that p depends on, directly or not, the nearest first.
func Needs(v *registry.View, p *registry.Process) []*registry.Process {
	found := []*registry.Process{p}
	for i := 0; i < len(found); i++ {
		for _, name := range found[i].DependsOn {
			if d := v.Named(p.Workspace, name); d != nil && !slices.Contains(found, d) {
				found = append(found, d)
			}
		}
	}
	return found[1:]
}

// Dependents returns the live processes that name p as a dependency.
func Dependents(v *registry.View, p *registry.Process) []*registry.Process {
	return v.Where(func(other *registry.Process) bool {
		return !other.Ended() && other.Workspace == p.Workspace && slices.Contains(other.DependsOn, p.Name)
	})
}
