package registry

import (
	"slices"

	"github.com/tend/tend/internal/daemon/lifecycle"
)

// admitPending starts or fails each pending process that the gates have decided on.
func (tx *Tx) admitPending() {
	for again := len(tx.pending) > 0 && !tx.closing && !tx.recovering; again; {
		again = false
		for _, p := range slices.Clone(tx.pending) {
			verdict := tx.AskGates(p)
			if !verdict.Wait {
				tx.Step(p, verdict.event())
				again = true // that may decide others
			} else if p.waitingFor != verdict.Why {
				p.waitingFor = verdict.Why
				tx.Changed(p)
			}
		}
	}
}

// AskGates returns the verdict of the first gate that would not let p run now.
func (v *View) AskGates(p *Process) Verdict { return v.AskOtherGates(p, nil) }

// AskOtherGates is [View.AskGates] for a gate that keeps a line, and must know who else would hold p back.
func (v *View) AskOtherGates(p *Process, asker Gate) Verdict {
	for _, gate := range v.r.gates {
		if gate == asker {
			continue
		}
		if verdict := gate.Decide(v, p); verdict != (Verdict{}) {
			return verdict
		}
	}
	return Verdict{}
}

func (verdict Verdict) event() lifecycle.Event {
	if verdict.Fail != "" {
		return lifecycle.Refused{Reason: verdict.Fail, Error: verdict.Why}
	}
	return lifecycle.Admitted{}
}
