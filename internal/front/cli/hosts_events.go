package cli

import (
	"context"
	"slices"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/front/fleet"
)

type eventOnHost struct {
	Host string `json:"host"`
	api.Event
}

// events prints the events of every host: as they happen, or the stored ones in order of time.
func (s *span) events(ctx context.Context, request api.EventsRequest, once bool) (err error) {
	if request.After != nil && *request.After != 0 {
		return misusef("each host numbers its own events, so with several --after can only be 0")
	}
	ctx, finish := context.WithCancel(ctx)
	defer finish()
	show := func(host string, event api.Event) {
		if ctx.Err() != nil {
			return
		}
		if err = s.printEvent(eventOnHost{host, event}); err != nil || once {
			finish()
		}
	}
	if request.Follow {
		s.fleet.FollowEvents(ctx, request, show, func(n fleet.Notice) { s.app.notef("%s", n.Text) })
		return err
	}
	for _, e := range s.storedEvents(ctx, request) {
		show(e.Host, e.Event)
	}
	return err
}

func (s *span) storedEvents(ctx context.Context, request api.EventsRequest) (all []eventOnHost) {
	fleet.Ask(ctx, s.fleet, fleet.Question[[]eventOnHost]{
		Ask: func(ctx context.Context, m *fleet.Member) (events []eventOnHost, _ error) {
			for event, err := range m.Client.Events(ctx, request) {
				if err != nil {
					return nil, err
				}
				events = append(events, eventOnHost{m.Name, event})
			}
			return events, nil
		},
		Answer: func(_ *fleet.Member, events []eventOnHost) { all = append(all, events...) },
		Notice: s.notice,
	})
	slices.SortStableFunc(all, func(a, b eventOnHost) int { return a.Time.Compare(b.Time) })
	return all
}

func (s *span) printEvent(e eventOnHost) error {
	switch at := localTime(e.Time); {
	case s.app.json:
		return s.app.printJSONLine(e)
	case s.app.everywhere && e.Workspace != "":
		return s.app.printf("%s  %s  %s  %s", at, e.Host, e.Workspace, e.Event)
	default:
		return s.app.printf("%s  %s  %s", at, e.Host, e.Event)
	}
}
