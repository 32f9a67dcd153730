package registry

import (
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/lifecycle"
	"github.com/tend/tend/internal/sys/tree"
)

// Step feeds an event to p's lifecycle, and arranges whatever that calls for.
func (tx *Tx) Step(p *Process, event lifecycle.Event) {
	if p.removed {
		return
	}
	wasEnded := p.Ended()
	actions := tx.advance(p, event)
	tx.index(p)
	tx.Touch(p)
	tx.perform(p, actions)
	if p.Ended() && !wasEnded {
		tx.retire(p)
	}
}

// advance is the part of Step that touches nothing but p.
func (tx *Tx) advance(p *Process, event lifecycle.Event) []lifecycle.Action {
	life, actions := lifecycle.Step(p.Policy, p.Life, event, time.Now())
	next := life.Run != p.Life.Run
	p.Life = life
	if next {
		if p.Run != nil {
			p.Run.cancel()
		}
		tx.beginRun(p, tree.NewMark())
		p.Ports, p.Unlisted, p.Stopper, p.waitingFor = nil, false, "", ""
	}
	if life.Due.IsZero() && p.timer != nil {
		p.timer.Stop()
	}
	return actions
}

// beginRun gives p a run for the number that its lifecycle has reached.
func (tx *Tx) beginRun(p *Process, mark tree.Mark) {
	record := tx.r.newRunRecord()
	record.Mark, record.Size, record.LogStart = mark, p.TerminalSize(), p.OutputEnd
	p.Run, p.Current = tx.r.newRun(p), record
}

func (tx *Tx) perform(p *Process, actions []lifecycle.Action) {
	for _, action := range actions {
		switch action := action.(type) {
		case lifecycle.Spawn:
			tx.beginSpawn(p.Run)
		case lifecycle.EndTree:
			tx.beginStop(p.Run, action)
		case lifecycle.ArmTimer:
			tx.armTimer(p, action.After)
		case lifecycle.Announce:
			tx.announce(p, action.Type)
		}
	}
}

func (tx *Tx) armTimer(p *Process, after time.Duration) {
	if p.timer != nil {
		p.timer.Stop()
	}
	// A timer that has fired can't be stopped, so it checks that it is still the one.
	var timer *time.Timer
	run := p.Life.Run
	timer = tx.r.After(after, func(tx *Tx) {
		if p.timer == timer {
			tx.Step(p, lifecycle.TimerElapsed{Run: run})
		}
	})
	p.timer = timer
}

// retire does what is due when a process has ended.
func (tx *Tx) retire(p *Process) {
	if p.Run != nil {
		p.Run.cancel()
	}
	if p.Kind.IsResource() {
		tx.Remove(p)
		return
	}
	if p.Foreground || p.Life.Exit.Reason == api.ReasonLeaseEnded {
		p.Unlisted = true // its caller has been told, or is gone
	}
	for _, o := range tx.r.observers {
		if o.Ended != nil {
			o.Ended(tx, p)
		}
	}
	p.Foreground = false
}
