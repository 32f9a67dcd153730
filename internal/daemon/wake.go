package daemon

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/service"
)

// A woken agent need not call tend, so its event may stay undelivered. Without a
// memory of each session, that event would wake it at the end of every turn, for ever.
type waker struct {
	service *service.Service

	mu       sync.Mutex
	sessions map[string]*session
}

type session struct {
	// woken is the last event that the session was woken for.
	woken int64
	// replace ends the wait in progress, and is nil if there is none.
	replace *context.CancelFunc
}

const (
	keptSessions = 1024
	// wakeEvents is enough to say why; the agent's next call delivers them all.
	wakeEvents = 10
)

func mountWake(s *Server) {
	w := &waker{service: s.Service, sessions: map[string]*session{}}
	Handle(s, api.Wake, w.wait)
}

func (w *waker) wait(ctx context.Context, c api.Caller, req api.WakeRequest) (api.WakeResult, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	s, after := w.enter(c.Workspace+"\n"+req.Session, &cancel)
	events, err := w.news(ctx, c, after)

	w.mu.Lock()
	defer w.mu.Unlock()
	if s.replace != &cancel {
		return api.WakeResult{}, nil
	}
	if s.replace = nil; len(events) > 0 {
		s.woken = events[len(events)-1].Seq
	}
	return api.WakeResult{Events: events[max(0, len(events)-wakeEvents):]}, err
}

func (w *waker) enter(key string, cancel *context.CancelFunc) (s *session, after int64) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if s = w.sessions[key]; s == nil {
		if len(w.sessions) >= keptSessions {
			maps.DeleteFunc(w.sessions, func(_ string, s *session) bool { return s.replace == nil })
		}
		s = &session{}
		w.sessions[key] = s
	}
	if s.replace != nil {
		(*s.replace)()
	}
	s.replace = cancel
	return s, s.woken
}

// news returns the undelivered events after a number, waiting for the first if anything is live.
func (w *waker) news(ctx context.Context, c api.Caller, after int64) (events []api.Event, err error) {
	list, err := w.service.List(ctx, c, api.ListRequest{})
	if err != nil {
		return nil, err
	}
	first := errors.New("the first event has come")
	for _, follow := range []bool{slices.ContainsFunc(list.Processes, func(p api.Process) bool { return !p.State.Ended() }), false} {
		err = w.service.Events(ctx, c, api.EventsRequest{After: new(after), Follow: follow, Undelivered: true}, func(event api.Event) error {
			if event.Type == api.EventPosition || event.Workspace != c.Workspace {
				return nil
			}
			if events, after = append(events, event), event.Seq; follow {
				return first
			}
			return nil
		})
		if !errors.Is(err, first) {
			break
		}
	}
	return events, err
}
