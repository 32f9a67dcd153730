package registry

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/tend/tend/api"
)

// maxInbox bounds the events kept for a lease that never asks.
const maxInbox = 1000

// eventLog numbers events and hands them on.
type eventLog struct {
	last      int64
	listeners map[*listener]bool

	observers   []func(api.Event)
	unobserved  []api.Event
	dispatching bool
}

// listener is one stream of events. It reads stored ones from the store, at its own pace.
type listener struct {
	*waiter
	passing []api.Event
}

func (r *Registry) loadEvents() (err error) {
	r.events.last, err = r.Store.LastEvent()
	return err
}

// announce publishes a change in p's life.
func (r *Registry) announce(p *process, kind api.EventType) {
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
	}
	if p.Foreground && p.Kind == api.KindCommand && p.Name == p.ID {
		return // an agent runs hundreds of these, and each call has its own answer
	}
	var leases []string
	if kind != api.EventStarted && kind != api.EventReady && !p.Foreground {
		leases = r.concerned(p)
	}
	if kind == api.EventStopped {
		leases = slices.DeleteFunc(leases, func(id string) bool { return id == p.Stopper })
	}
	r.publishAbout(p, event, leases)
}

// concerned returns the leases that started, reused, restarted or monitor p.
func (r *Registry) concerned(p *process) []string {
	var ids []string
	for id := range r.leases {
		if p.concerns(id) {
			ids = append(ids, id)
		}
	}
	return ids
}

func (r *Registry) publishAbout(p *process, event api.Event, leases []string) int64 {
	event.Workspace, event.Process, event.Name, event.Agent = p.Workspace, p.ID, p.Name, p.Agent
	seq := r.publish(event, leases)
	if event.Type != api.EventStarted && event.Type != api.EventReady {
		p.lastEvent = seq
		p.waiters.wake()
	}
	return seq
}

// publish stores an event, and queues it for the given leases.
func (r *Registry) publish(event api.Event, leases []string) int64 {
	r.events.last++
	event.Seq, event.Time = r.events.last, time.Now().UTC()
	r.batch.PutEvent(event)
	for _, id := range leases {
		if l := r.leases[id]; l != nil {
			r.enqueue(l, event)
		}
	}
	for l := range r.events.listeners {
		l.signal()
	}
	if len(r.events.observers) > 0 {
		r.events.unobserved = append(r.events.unobserved, event)
		if !r.events.dispatching {
			r.events.dispatching = true
			r.background(r.dispatch)
		}
	}
	return event.Seq
}

func (r *Registry) enqueue(l *lease, event api.Event) {
	if len(l.inbox) >= maxInbox {
		// Matches go first: later ones carry the running total, and the log has their lines.
		oldest := max(0, slices.IndexFunc(l.inbox, func(e api.Event) bool { return e.Type == api.EventMatch }))
		r.batch.Dequeue(l.ID, l.inbox[oldest].Seq)
		l.inbox = slices.Delete(l.inbox, oldest, oldest+1)
	}
	l.inbox = append(l.inbox, event)
	r.batch.Enqueue(l.ID, event.Seq)
	l.waiters.wake()
}

// Observe has observer called with every stored event, in order and one at a
// time. It may call the registry. Set observers before [Registry.Recover].
func (r *Registry) Observe(observer func(api.Event)) {
	r.events.observers = append(r.events.observers, observer)
}

// Unobserved returns the newest event's Seq if the observers may not have seen it yet, else 0.
func (r *Registry) Unobserved() int64 {
	r.lock()
	defer r.unlock()
	if !r.events.dispatching {
		return 0
	}
	return r.events.last
}

func (r *Registry) dispatch() {
	for {
		r.lock()
		events := r.events.unobserved
		r.events.unobserved, r.events.dispatching = nil, len(events) > 0
		r.unlock()
		if len(events) == 0 {
			return
		}
		for _, event := range events {
			for _, observer := range r.events.observers {
				observer(event)
			}
		}
	}
}

// Publish numbers and stores an event that no lease is waiting for.
func (r *Registry) Publish(event api.Event) {
	r.lock()
	defer r.unlock()
	r.publish(event, nil)
}

// Broadcast passes an event to the streams that are open now, and stores nothing.
// A stream that has fallen behind misses it.
func (r *Registry) Broadcast(event api.Event) {
	event.Seq, event.Time = 0, time.Now().UTC()
	r.lock()
	defer r.unlock()
	for l := range r.events.listeners {
		if len(l.passing) < maxInbox {
			l.passing = append(l.passing, event)
			l.signal()
		}
	}
}

// Listened reports whether a [Registry.Broadcast] would reach anyone.
func (r *Registry) Listened() bool {
	r.lock()
	defer r.unlock()
	return len(r.events.listeners) > 0
}

// Events streams events without consuming any.
func (r *Registry) Events(ctx context.Context, c api.Caller, req api.EventsRequest, send func(api.Event) error) error {
	const page = 256
	l := &listener{waiter: r.newWaiter()}
	r.lock()
	after := int64(0)
	if req.After != nil {
		after = min(*req.After, r.events.last) // a replaced store counts from 0 again
	} else if req.Follow && !req.Undelivered {
		after = r.events.last
	}
	r.events.listeners[l] = true
	r.unlock()
	defer func() {
		r.lock()
		defer r.unlock()
		delete(r.events.listeners, l)
	}()

	for events := []api.Event{{Type: api.EventPosition, Seq: after}}; ; {
		for _, event := range events {
			if err := send(event); err != nil {
				return err
			}
		}
		r.lock() // whoever woke us has committed by the time we get it
		passing := l.passing
		l.passing = nil
		r.unlock()
		stored, err := r.Store.Events(after, page)
		if err != nil {
			return err
		}
		if len(stored) > 0 {
			after = stored[len(stored)-1].Seq
		} else if len(passing) == 0 {
			if !req.Follow {
				return nil
			}
			if err := l.sleep(ctx, forever); err != nil {
				return err
			}
		}
		r.lock()
		events = slices.DeleteFunc(append(passing, stored...), func(e api.Event) bool {
			inScope := req.Everywhere || e.Workspace == c.Workspace || e.Agent != ""
			return !inScope || req.Undelivered && !r.undelivered(e.Seq)
		})
		r.unlock()
	}
}

// undelivered reports whether an agent has yet to be told of an event.
func (r *Registry) undelivered(seq int64) bool {
	for _, l := range r.leases {
		if i := slices.IndexFunc(l.inbox, func(e api.Event) bool { return e.Seq == seq }); l.Agent && !l.Gone && i >= 0 {
			if _, news := r.news(l, l.inbox[i], nil); news {
				return true
			}
		}
	}
	return false
}
