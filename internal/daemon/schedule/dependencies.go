// Package schedule holds the gates that decide when a pending process may run.
package schedule

import (
	"fmt"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/registry"
)

// Dependencies is the gate that holds a process back until all that it depends on is
// ready, or running if it has no readiness, or has exited with code 0.
type Dependencies struct{}

// Decide fails a first run whose dependency has failed. A later run only waits for one
// that is on its way: the process has run before, and may know how to do without.
func (Dependencies) Decide(v *registry.View, p *registry.Process) (verdict registry.Verdict) {
	for _, name := range p.DependsOn {
		var failure string
		switch d := v.Named(p.Workspace, name); {
		case d == nil:
			failure = fmt.Sprintf("%q is gone", name)
		case (d.Life.Phase == api.Exited || d.Life.Phase == api.Watching) && d.Life.Exit.Clean() && d.Life.Exit.Reason == "":
		case d.Ended():
			failure = fmt.Sprintf("%q %s (%s)", name, d.Life.Phase, d.Life.Exit)
		case !verdict.Wait && !isUp(d):
			verdict = registry.Verdict{Wait: true, Why: fmt.Sprintf("%q is not ready", name)}
		}
		if failure != "" && p.Life.Run == 0 {
			return registry.Verdict{Fail: api.ReasonDependency, Why: failure}
		}
	}
	return verdict
}

func isUp(p *registry.Process) bool {
	return p.Life.Phase == api.Running && p.Current.PID != 0 && (p.Ready.IsZero() || p.Current.Ready)
}
