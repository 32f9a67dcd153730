package lease

import (
	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/events"
	"github.com/tend/tend/internal/daemon/registry"
)

// maxTold bounds how many stopped processes an agent that comes back is told of.
const maxTold = 20

// told is kept with the run, so that only the first agent to come back hears of its end.
const told registry.RunSlot[struct{ Told bool }] = "lease_ended"

// tellOfStopped tells a new agent what was stopped with an earlier lease of its owner and workspace.
// Its model may well remember starting those, and would otherwise take them to be running.
func (l *lease) tellOfStopped(tx *registry.Tx) {
	if !l.Agent {
		return
	}
	stopped := tx.Where(func(p *registry.Process) bool {
		return p.Workspace == l.Workspace && p.Owner == l.Owner && endedWithLease(tx.View, p) && !told.Of(tx.View, p).Told
	})
	for _, p := range stopped {
		told.Of(tx.View, p).Told = true
		tx.Save(p)
	}
	for _, p := range events.Newest(stopped, maxTold) {
		message := "was stopped when your earlier session ended; process_restart brings it back"
		tx.PublishAbout(p, api.Event{Type: api.EventLeaseEnded, Message: message}, []string{l.ID})
	}
}

// endedWithLease reports whether the end of a lease has stopped p, or is doing so, and nothing has taken its name since.
func endedWithLease(v *registry.View, p *registry.Process) bool {
	life := p.Life
	stopped := life.Phase == api.Stopped && life.Exit.Reason == api.ReasonLeaseEnded || life.Phase == api.Stopping && life.Stop.Reason == api.ReasonLeaseEnded
	return stopped && p.Log != "" && p.Agent == "" && v.Named(p.Workspace, p.Label()) == p
}
