package relay

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/tend/tend/internal/wire/jsonrpc"
)

// A subscription that the server ends is renewed after a pause, which doubles while they keep ending early.
const (
	firstRenewal   = 100 * time.Millisecond
	longestRenewal = time.Minute
)

// listener is the hub's one subscription to a stateless server, from which it serves all clients.
type listener struct {
	// id is that of the request whose notifications count, and granted what the server has agreed to.
	id      string
	granted listenFilter
	// uris holds the resources that the server has been asked to report on.
	uris map[string]bool
	// requests counts those sent, so that only the end of the last brings a renewal.
	requests int
	pause    time.Duration
	// lapsed says that changes may have gone unreported.
	lapsed bool
}

// listen widens the subscription. The earlier request is left open and ignored: a
// server that keeps one subscription for each connection would end the new one with it.
func (l *Link) listen(uris []string) {
	l.hub.mu.Lock()
	s := &l.listener
	wider := s.id == "" || slices.ContainsFunc(uris, func(uri string) bool { return !s.uris[uri] })
	l.hub.mu.Unlock()
	if wider {
		l.requestListen(uris)
	}
}

func (l *Link) requestListen(uris []string) {
	l.hub.mu.Lock()
	s := &l.listener
	for _, uri := range uris {
		s.uris[uri] = true
	}
	s.requests++
	request, began := s.requests, time.Now()
	filter := listenFilter{Tools: true, Prompts: true, Resources: true, URIs: slices.Sorted(maps.Keys(s.uris))}
	l.hub.mu.Unlock()

	params := l.stamp(jsonrpc.Encode(jsonrpc.Object{"notifications": filter}), "")
	l.request(jsonrpc.Message{Method: methodListen, Params: params}, &pending{standing: true, done: func(reply jsonrpc.Message, _ error) {
		if string(jsonrpc.Get(reply.Error, "code")) != strconv.Itoa(jsonrpc.CodeMethodNotFound) {
			l.renewLater(request, time.Since(began))
		}
	}})
}

// renewLater follows the end of a request that has lasted so long.
func (l *Link) renewLater(request int, lasted time.Duration) {
	h, s := l.hub, &l.listener
	h.mu.Lock()
	defer h.mu.Unlock()
	due := func() bool { return h.link == l && s.requests == request }
	if hasNoNews := s.id != "" && len(s.granted.notices()) == 0 && len(s.uris) == 0; !due() || hasNoNews {
		return
	}
	if lasted > longestRenewal {
		s.pause = 0
	}
	s.pause, s.lapsed = min(max(2*s.pause, firstRenewal), longestRenewal), true
	time.AfterFunc(s.pause, func() {
		h.mu.Lock()
		renew := due()
		if renew {
			clear(s.uris) // one that nobody wants any more may be what the server refuses
		}
		h.mu.Unlock()
		if renew {
			uris, _ := h.wants(nil)
			l.requestListen(uris)
		}
	})
}

// acknowledged takes the server's word that a request is in force. After a lapse,
// clients are told that anything may have changed. The caller holds the lock.
func (l *Link) acknowledged(id string, params json.RawMessage) {
	s := &l.listener
	s.id, s.granted = id, listenFilter{}
	_ = json.Unmarshal(jsonrpc.Get(params, "notifications"), &s.granted) // what can't be read is not granted
	if !s.lapsed {
		return
	}
	s.lapsed = false
	for _, notice := range s.granted.notices() {
		for c := range l.hub.clients {
			c.notify(notice, true)
		}
	}
}

// notices returns a notification for each thing that the filter asks to hear of.
func (f listenFilter) notices() (all []jsonrpc.Message) {
	for _, list := range []string{"tools", "prompts", "resources"} {
		if m := jsonrpc.Notification("notifications/"+list+"/list_changed", empty()); f.passes(m) {
			all = append(all, m)
		}
	}
	for _, uri := range f.URIs {
		all = append(all, jsonrpc.Notification(methodUpdated, jsonrpc.Object{"uri": uri}))
	}
	return all
}

// endsListen handles a cancellation, by which a server may end a subscription. It reports false if m is about something else.
func (l *Link) endsListen(m jsonrpc.Message) bool {
	id := jsonrpc.Get(m.Params, "requestId")
	l.hub.mu.Lock()
	p := l.pending[jsonrpc.Key(id)]
	l.hub.mu.Unlock()
	switch {
	case p == nil || !p.standing:
		return false
	case p.client == nil:
		l.Fail(id, nil)
	default:
		// A result may follow, so the request stays open.
		m.Params = jsonrpc.Set(underSubscription(m.Params, p.id), p.id, "requestId")
		p.client.send(m)
	}
	return true
}

// underSubscription replaces the id of the subscription that params or a result name, if they name one.
func underSubscription(value, id json.RawMessage) json.RawMessage {
	if jsonrpc.Get(value, "_meta", metaSubscription) == nil {
		return value
	}
	return jsonrpc.Set(value, id, "_meta", metaSubscription)
}
