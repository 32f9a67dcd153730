package relay

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/wire/jsonrpc"
)

// listenFilter is what a subscriptions/listen request asks to hear of.
type listenFilter struct {
	Tools     bool     `json:"toolsListChanged,omitempty"`
	Prompts   bool     `json:"promptsListChanged,omitempty"`
	Resources bool     `json:"resourcesListChanged,omitempty"`
	URIs      []string `json:"resourceSubscriptions,omitempty"`
}

func (f listenFilter) passes(m jsonrpc.Message) bool {
	switch m.Method {
	case "notifications/tools/list_changed":
		return f.Tools
	case "notifications/prompts/list_changed":
		return f.Prompts
	case "notifications/resources/list_changed":
		return f.Resources
	case methodUpdated:
		return covers(f.URIs, jsonrpc.Text(m.Params, "uri"))
	}
	return false
}

// covers reports whether uri is one of the subscribed, or lies below one.
func covers(subscribed []string, uri string) bool {
	return slices.ContainsFunc(subscribed, func(s string) bool {
		return uri == s || strings.HasPrefix(uri, strings.TrimSuffix(s, "/")+"/")
	})
}

// severity orders log levels. It is -1 for none.
func severity(level string) int {
	return slices.Index([]string{"debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"}, level)
}

// setupOf returns m if it sets up a session, else nothing, so that other params aren't held on to.
func setupOf(m jsonrpc.Message) jsonrpc.Message {
	switch m.Method {
	case methodInitialize, methodDiscover, methodSetLevel, methodSubscribe, methodUnsubscribe:
		return m
	}
	return jsonrpc.Message{}
}

// record notes in a session a request that has succeeded.
func record(s *api.MCPSession, m jsonrpc.Message) {
	switch m.Method {
	case methodInitialize:
		s.Initialize = m.Params
	case methodSetLevel:
		s.LogLevel = jsonrpc.Text(m.Params, "level")
	case methodSubscribe, methodUnsubscribe:
		uri := jsonrpc.Text(m.Params, "uri")
		s.Resources = slices.DeleteFunc(slices.Clone(s.Resources), func(u string) bool { return u == uri })
		if m.Method == methodSubscribe {
			s.Resources = append(s.Resources, uri)
		}
	}
}

// wants returns what all clients but one have asked for together: every
// resource, and the most talkative log level.
func (h *Hub) wants(except *client) (uris []string, level string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for c := range h.clients {
		if c == except {
			continue
		}
		uris = append(uris, c.session.Resources...)
		for _, filter := range c.listens {
			uris = append(uris, filter.URIs...)
		}
		if own := c.session.LogLevel; own != "" && (level == "" || severity(own) < severity(level)) {
			level = own
		}
	}
	slices.Sort(uris)
	return slices.Compact(uris), level
}

// tell sends a request whose reply doesn't matter.
func (l *Link) tell(method string, params jsonrpc.Object) {
	l.request(jsonrpc.Message{Method: method, Params: l.stamp(jsonrpc.Encode(params), "")}, &pending{done: func(jsonrpc.Message, error) {}})
}

// restore asks a run for what the clients want to hear of.
func (l *Link) restore(resumed bool) {
	uris, level := l.hub.wants(nil)
	if l.stateless() != "" && !l.hub.Sole {
		l.listen(uris)
	} else if !resumed {
		for _, uri := range uris {
			l.tell(methodSubscribe, jsonrpc.Object{"uri": uri})
		}
		if level != "" {
			l.tell(methodSetLevel, jsonrpc.Object{"level": level})
		}
	}
}

// release ends the subscriptions that only a departed client had.
func (l *Link) release(c *client) {
	if l.hub.Sole || l.stateless() != "" {
		return
	}
	others, _ := l.hub.wants(c)
	l.hub.mu.Lock()
	own := c.session.Resources
	l.hub.mu.Unlock()
	for _, uri := range own {
		if !slices.Contains(others, uri) {
			l.tell(methodUnsubscribe, jsonrpc.Object{"uri": uri})
		}
	}
}

// subscription handles a request of one of many clients that would change what
// the others hear. It reports false if m is to be forwarded as it is.
func (l *Link) subscription(c *client, m jsonrpc.Message) bool {
	h := l.hub
	stateless := l.stateless() != ""
	switch m.Method {
	case methodListen:
		return stateless && l.acknowledge(c, m)
	case methodSubscribe:
		if !stateless {
			return false
		}
		l.listen([]string{jsonrpc.Text(m.Params, "uri")})
	case methodUnsubscribe:
		if others, _ := h.wants(c); !stateless && !slices.Contains(others, jsonrpc.Text(m.Params, "uri")) {
			return false
		}
	case methodSetLevel:
		own := severity(jsonrpc.Text(m.Params, "level"))
		if _, others := h.wants(c); !stateless && (others == "" || own <= severity(others)) {
			return false
		}
	default:
		return false
	}
	h.mu.Lock()
	record(&c.session, m)
	h.mu.Unlock()
	c.send(jsonrpc.Reply(m.ID, empty()))
	return true
}

// acknowledge serves a client's subscriptions/listen from the hub's own.
func (l *Link) acknowledge(c *client, m jsonrpc.Message) bool {
	var filter listenFilter
	if json.Unmarshal(jsonrpc.Get(m.Params, "notifications"), &filter) != nil {
		return false
	}
	l.listen(filter.URIs)
	l.hub.mu.Lock()
	defer l.hub.mu.Unlock()
	offers := func(path ...string) bool {
		return string(jsonrpc.Get(jsonrpc.Get(l.state.Greeting, "capabilities"), path...)) == "true"
	}
	filter.Tools = filter.Tools && offers("tools", "listChanged")
	filter.Prompts = filter.Prompts && offers("prompts", "listChanged")
	filter.Resources = filter.Resources && offers("resources", "listChanged")
	if !offers("resources", "subscribe") {
		filter.URIs = nil
	}
	c.listens[jsonrpc.Key(m.ID)] = filter
	c.send(jsonrpc.Notification(methodAcknowledged, jsonrpc.Object{"notifications": filter, "_meta": jsonrpc.Object{metaSubscription: m.ID}}))
	return true
}

// serverNotification passes m to the clients that it concerns, and reports whether it was routine.
func (l *Link) serverNotification(m jsonrpc.Message) bool {
	if m.Method == methodCancelled && l.endsListen(m) {
		return true
	}
	h := l.hub
	subscription := jsonrpc.Key(jsonrpc.Get(m.Params, "_meta", metaSubscription))
	h.mu.Lock()
	defer h.mu.Unlock()
	if c := h.sole(); c != nil {
		if p := l.pending[subscription]; p != nil {
			m.Params = jsonrpc.Set(m.Params, p.id, "_meta", metaSubscription)
		} else if m.Method == methodCancelled {
			m.Params = jsonrpc.Set(m.Params, l.outwardID(jsonrpc.Get(m.Params, "requestId")), "requestId")
		}
		c.send(m)
		return true
	}
	if !l.mcp {
		for c := range h.clients {
			c.send(m)
		}
		return false
	}
	switch {
	case m.Method == methodProgress:
		if p := l.pending[jsonrpc.Key(jsonrpc.Get(m.Params, "progressToken"))]; p != nil && p.token != nil {
			m.Params = jsonrpc.Set(m.Params, p.token, "progressToken")
			p.client.send(m)
			return true
		}
		return false
	case m.Method == methodAcknowledged:
		l.acknowledged(subscription, m.Params)
		return true
	case m.Method == methodCancelled, subscription != "" && subscription != l.listener.id:
		return true
	}
	for c := range h.clients {
		c.notify(m, subscription != "")
	}
	return false
}

// notify gives one of many clients a notification, if it asked for it. The caller holds the lock.
func (c *client) notify(m jsonrpc.Message, subscribed bool) {
	for id, filter := range c.listens {
		if filter.passes(m) {
			c.send(jsonrpc.Message{Method: m.Method, Params: jsonrpc.Set(m.Params, json.RawMessage(id), "_meta", metaSubscription)})
		}
	}
	switch {
	case c.session.Initialize == nil && m.Method != methodLog:
	case m.Method == methodUpdated && !covers(c.session.Resources, jsonrpc.Text(m.Params, "uri")):
	case m.Method == methodLog && severity(jsonrpc.Text(m.Params, "level")) < severity(c.session.LogLevel):
	case subscribed:
		c.send(jsonrpc.Message{Method: m.Method, Params: jsonrpc.Set(m.Params, nil, "_meta", metaSubscription)})
	default:
		c.send(m)
	}
}
