// Package events hands the registry's events to those who only listen: clients'
// streams, and other parts of the daemon. What a lease is told is in package lease.
package events

import (
	"context"
	"slices"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/registry"
)

// maxPassing bounds the unstored events that wait for one slow stream.
const maxPassing = 1000

// Feed is the set of listeners. Its fields are guarded by the registry's mutex.
type Feed struct {
	r       *registry.Registry
	streams map[*stream]bool

	subscribers []func(api.Event)
	queue       []api.Event // for the subscribers
	dispatching bool
}

// stream is one client's. It reads stored events from the store, at its own pace.
type stream struct {
	*registry.Waiter
	passing []api.Event
}

// New returns the feed of a registry that has yet to recover.
func New(r *registry.Registry) *Feed {
	f := &Feed{r: r, streams: map[*stream]bool{}}
	r.AddObserver(registry.Observer{Published: f.published})
	return f
}

// Subscribe has subscriber called with every stored event, in order and one at a
// time, without the mutex. Subscribe before the registry recovers.
func (f *Feed) Subscribe(subscriber func(api.Event)) {
	f.subscribers = append(f.subscribers, subscriber)
}

func (f *Feed) published(tx *registry.Tx, event api.Event, _ []string) {
	if len(f.subscribers) == 0 {
		return
	}
	if f.queue = append(f.queue, event); !f.dispatching {
		f.dispatching = true
		tx.Go(f.dispatch)
	}
}

func (f *Feed) dispatch() {
	for {
		var events []api.Event
		f.r.View(func(*registry.View) { events, f.queue, f.dispatching = f.queue, nil, len(f.queue) > 0 })
		if len(events) == 0 {
			return
		}
		for _, event := range events {
			for _, subscriber := range f.subscribers {
				subscriber(event)
			}
		}
	}
}

// Undispatched returns the newest event's Seq if the subscribers may not have seen it yet, else 0.
func (f *Feed) Undispatched() int64 {
	return registry.Get(f.r, func(v *registry.View) int64 {
		if !f.dispatching {
			return 0
		}
		return v.LastEvent()
	})
}

// Publish numbers and stores an event that no lease is waiting for.
func (f *Feed) Publish(event api.Event) {
	f.r.Update(func(tx *registry.Tx) { tx.Publish(event, nil) })
}

// Broadcast passes an event to the streams that are open now, and stores nothing.
// A stream that has fallen behind misses it.
func (f *Feed) Broadcast(event api.Event) {
	event.Seq, event.Time = 0, time.Now().UTC()
	f.r.View(func(*registry.View) {
		for s := range f.streams {
			if len(s.passing) < maxPassing {
				s.passing = append(s.passing, event)
				s.Wake()
			}
		}
	})
}

// Listened reports whether a [Feed.Broadcast] would reach anyone.
func (f *Feed) Listened() bool {
	return registry.Get(f.r, func(*registry.View) bool { return len(f.streams) > 0 })
}

// Stream sends its position, and then the wanted events after it. With a nil after, it begins now.
func (f *Feed) Stream(ctx context.Context, after *int64, follow bool, wanted func(*registry.View, api.Event) bool, send func(api.Event) error) error {
	const page = 256
	s := &stream{Waiter: f.r.NewWaiter()}
	defer s.Close()
	var position int64
	f.r.View(func(v *registry.View) {
		if position = v.LastEvent(); after != nil {
			position = min(*after, position) // a replaced store counts from 0 again
		}
		f.streams[s] = true
		s.JoinEvents(v)
	})
	defer f.r.View(func(*registry.View) { delete(f.streams, s) })

	for events := []api.Event{{Type: api.EventPosition, Seq: position}}; ; {
		for _, event := range events {
			if err := send(event); err != nil {
				return err
			}
		}
		// Whoever woke us has committed by the time we get the mutex.
		f.r.View(func(*registry.View) { events, s.passing = s.passing, nil })
		stored, err := f.r.Store.Events(position, page)
		if err != nil {
			return err
		}
		if len(stored) > 0 {
			position = stored[len(stored)-1].Seq
		} else if len(events) == 0 {
			if !follow {
				return nil
			}
			if err := s.Sleep(ctx, registry.Forever); err != nil {
				return err
			}
		}
		f.r.View(func(v *registry.View) {
			events = slices.DeleteFunc(append(events, stored...), func(e api.Event) bool { return !wanted(v, e) })
		})
	}
}
