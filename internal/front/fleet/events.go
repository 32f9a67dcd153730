package fleet

import (
	"context"
	"sync"
	"time"

	"github.com/tend/tend/api"
)

// FollowEvents passes on the events of every host as they happen, each once, until ctx ends.
// Calls of visit come one at a time.
func (f *Fleet) FollowEvents(ctx context.Context, request api.EventsRequest, visit func(host string, event api.Event), notice func(Notice)) {
	var mu sync.Mutex
	seen := map[string]api.Event{}
	f.Follow(ctx, func(ctx context.Context, m *Member) error {
		mu.Lock()
		last, resuming := seen[m.Name]
		mu.Unlock()
		request, replaying := request, resuming
		if !resuming && m.Late && request.After == nil && !request.Undelivered {
			last.Time, replaying = m.Began, true
		}
		// A host that was away may be a new container, which counts its events from 1
		// again. So they are all asked for, and told apart by time.
		if replaying {
			request.After = new(int64(0))
		}
		for event, err := range m.Client.Events(ctx, request) {
			if err != nil {
				return err
			}
			if event.Seq > 0 && replaying && !follows(event, last.Time, last.Seq) {
				continue
			}
			mu.Lock()
			if event.Seq > 0 {
				seen[m.Name], replaying = api.Event{Time: event.Time, Seq: event.Seq}, false
			}
			visit(m.Name, event)
			mu.Unlock()
		}
		return nil
	}, func(n Notice) {
		if n.Kind == Left {
			mu.Lock()
			delete(seen, n.Host)
			mu.Unlock()
		}
		notice(n)
	})
}

func follows(event api.Event, at time.Time, seq int64) bool {
	return event.Time.After(at) || event.Time.Equal(at) && event.Seq > seq
}
