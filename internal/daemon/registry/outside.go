package registry

import (
	"context"

	"github.com/tend/tend/internal/daemon/backend"
	"github.com/tend/tend/internal/sys/tree"
)

// Outside looks after work that runs have handed to a service outside their trees, as
// containers are handed to Docker. It is asked only about runs that are marked by [Tx.SetOutside].
type Outside interface {
	// Ports returns those on which p's work is served now. Known is false if the service won't tell.
	Ports(v *View, p *Process) (ports []int, known bool)
	// Members describes p's work as it was last measured. They have no pids.
	Members(v *View, p *Process) []tree.Process
	// End ends a run's work, once its tree is gone. A forced stop cancels the ctx of a polite one.
	End(ctx context.Context, run *Run, force bool) error
}

// AddOutside says who looks after such work. Call it before [Registry.Recover].
func (r *Registry) AddOutside(outside Outside) { r.outside = outside }

// SetOutside says whether p's current run has work outside its tree. That work keeps
// the process active after the run has ended, as leftovers do.
func (tx *Tx) SetOutside(p *Process, has bool) {
	p.Current.Outside = has
	tx.Touch(p)
}

// OutsidePorts is [Outside.Ports] for any process.
func (v *View) OutsidePorts(p *Process) (ports []int, known bool) {
	if !p.Current.Outside || !p.Life.Tree {
		return nil, false
	}
	return v.r.outside.Ports(v, p)
}

// outsideFacts returns what is wanted of the work that the processes have outside their trees.
func (v *View) outsideFacts(want backend.Want, processes []*Process) map[*Process]backend.Facts {
	found := map[*Process]backend.Facts{}
	for _, p := range processes {
		if !p.Current.Outside || !p.Life.Tree || want&(backend.WantMemory|backend.WantMembers) == 0 {
			continue
		}
		facts := backend.Facts{Members: v.r.outside.Members(v, p)}
		for _, member := range facts.Members {
			facts.Memory += member.RSS
		}
		found[p] = facts
	}
	return found
}

// endOutside is the last part of a stop. It reports false if a forced stop has taken over.
func (run *Run) endOutside(force bool) (finished bool, err error) {
	r, p := run.Registry, run.Process
	if !Get(r, func(v *View) bool { return run.Current(v) && p.Current.Outside }) {
		return true, nil
	}
	ctx := run.asking
	if force {
		ctx = r.ctx
	}
	if err = r.outside.End(ctx, run, force); ctx.Err() != nil {
		return false, nil
	}
	r.Update(func(tx *Tx) {
		if run.Current(tx.View) {
			tx.SetOutside(p, false)
			p.Ports = nil
		}
	})
	return true, err
}
