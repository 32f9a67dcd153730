package registry

import (
	"fmt"
	"slices"
	"time"

	"github.com/tend/tend/api"
)

// announce publishes a change in p's life.
func (tx *Tx) announce(p *Process, kind api.EventType) {
	if p.Foreground && p.Kind == api.KindCommand && p.Name == p.ID {
		return // an agent runs hundreds of these, and each call has its own answer
	}
	event := api.Event{Type: kind, Exit: p.Life.Exit}
	switch kind {
	case api.EventStarted:
		event.Message, event.Exit = fmt.Sprintf("started (pid %d)", p.Current.PID), nil
	case api.EventReady:
		event.Message = "is ready"
	case api.EventExited:
		event.Message = fmt.Sprintf("exited with %s", event.Exit)
	case api.EventStopped:
		event.Message = fmt.Sprintf("was stopped (%s)", event.Exit)
	case api.EventCrashed:
		event.Message = fmt.Sprintf("crashed (%s), and restarts in %s", event.Exit, time.Until(p.Life.Due).Round(100*time.Millisecond))
	case api.EventCrashLimit:
		event.Message = fmt.Sprintf("keeps crashing, and will not be restarted (%s)", event.Exit)
	case api.EventStartFailed:
		event.Message = fmt.Sprintf("could not start (%s)", event.Exit)
	case api.EventLost:
		event.Message = "was lost: the keeper died or the machine restarted, so its exit is unknown"
	case api.EventUnhealthy:
		event.Message = "is failing its health check"
		if p.HealthError != "" {
			event.Lines = []api.Line{{Cursor: p.OutputEnd, Text: p.HealthError}}
		}
	case api.EventRestarting:
		event.Message = fmt.Sprintf("exited with %s, and restarts in %s", event.Exit, time.Until(p.Life.Due).Round(100*time.Millisecond))
	}
	if event.Exit != nil {
		event.Cause = tx.Describe(p, "").Cause
	}
	var leases []string
	if isNews(kind) && !p.Foreground {
		leases = p.Concerned()
	}
	if kind == api.EventStopped {
		leases = slices.DeleteFunc(leases, func(id string) bool { return id == p.Stopper })
	}
	tx.PublishAbout(p, event, leases)
}

// isNews reports whether an event is more than what whoever started the process expects.
func isNews(kind api.EventType) bool {
	return kind != api.EventStarted && kind != api.EventReady && kind != api.EventRestarting
}

// PublishAbout is [Tx.Publish] for an event about p.
func (tx *Tx) PublishAbout(p *Process, event api.Event, leases []string) (seq int64) {
	event.Workspace, event.Process, event.Name, event.Agent = p.Workspace, p.ID, p.Label(), p.Agent
	seq = tx.Publish(event, leases)
	if isNews(event.Type) {
		p.LastNews = seq
		p.waiters.Wake()
	}
	return seq
}

// Publish numbers and stores an event, and has the given leases told of it.
func (tx *Tx) Publish(event api.Event, leases []string) (seq int64) {
	tx.lastEvent++
	event.Seq, event.Time = tx.lastEvent, time.Now().UTC()
	tx.Batch.PutEvent(event)
	tx.eventWaiters.Wake()
	for _, o := range tx.r.observers {
		if o.Published != nil {
			o.Published(tx, event, leases)
		}
	}
	return event.Seq
}

// LastEvent returns the Seq of the newest event.
func (v *View) LastEvent() int64 { return v.lastEvent }
