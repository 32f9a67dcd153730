package registry

import (
	"fmt"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/lifecycle"
)

// checkDependencies starts or fails each pending process whose dependencies have been decided.
func (r *Registry) checkDependencies() {
	for again := len(r.pending) > 0 && !r.closing; again; {
		again = false
		for p := range r.pending {
			if event := r.decide(p); event != nil {
				r.step(p, event)
				again = true // its own dependents may now be decided
			}
		}
	}
}

func (r *Registry) decide(p *process) lifecycle.Event {
	var verdict lifecycle.Event = lifecycle.Unblocked{}
	for _, text := range p.DependsOn {
		switch d := r.byName[name{p.Workspace, text}]; {
		case d == nil:
			return lifecycle.DependencyFailed{Error: fmt.Sprintf("%q is gone", text)}
		case d.Life.Phase == api.Exited && d.Life.Exit.Clean():
		case d.ended():
			return lifecycle.DependencyFailed{Error: fmt.Sprintf("%q %s (%s)", text, d.Life.Phase, d.Life.Exit)}
		case d.Life.Phase != api.Running, d.Current.PID == 0, !d.Ready.IsZero() && !d.Current.Ready:
			verdict = nil
		}
	}
	return verdict
}

// stillBlocked refuses to let a restart be the way past dependencies that have never let p run.
func (r *Registry) stillBlocked(p *process) error {
	if p.Life.Run > 0 {
		return nil
	}
	why := "is not ready"
	switch verdict := r.decide(p).(type) {
	case lifecycle.Unblocked:
		return nil
	case lifecycle.DependencyFailed:
		why = verdict.Error
	}
	return api.Errorf(api.Conflict, "%q has never run, since its dependency %s; start it again instead, which waits for its dependencies", p.Name, why)
}
