package relay

import (
	"context"
	"encoding/json"
	"maps"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/wire/jsonrpc"
)

// idBlock is how many request ids are reserved by one write to the store.
const idBlock = 1000

// Wire is what a link needs of its run.
type Wire interface {
	// Send writes one whole message to the run's stdin.
	Send(line []byte) error
	// Save stores the state, for the next daemon to resume from.
	Save(State)
}

// State is what a link keeps across a restart of the daemon.
type State struct {
	// Reserved is an id above all that were used, so that a late reply fits no new call.
	Reserved int64 `json:"reserved,omitempty"`
	Ready    bool  `json:"ready,omitempty"`
	// Stateless is the revision in use, if it is one that has no initialize.
	Stateless string `json:"stateless,omitempty"`
	// Greeting is the result of the hub's handshake.
	Greeting json.RawMessage `json:"greeting,omitempty"`
}

// Link is one run of a hub's server.
type Link struct {
	hub  *Hub
	run  string
	mcp  bool
	wire Wire

	state   State
	lastID  int64
	pending map[string]*pending
	// err is why the link takes no more calls.
	err      error
	probing  bool
	listener listener
}

// pending is a request that awaits its reply.
type pending struct {
	// done is called once, without the hub's lock, unless the request is abandoned.
	done func(jsonrpc.Message, error)
	// client sent the request under id, and wants progress under token.
	client    *client
	id, token json.RawMessage
	// standing is set on a request that is meant to stay open.
	standing bool
}

// Attach makes a run the hub's present one. Messages wait until its [Link.Handshake].
func (h *Hub) Attach(run string, protocol api.Protocol, wire Wire, saved State) *Link {
	l := &Link{
		hub: h, run: run, mcp: protocol == api.ProtocolMCP, wire: wire,
		state: saved, lastID: saved.Reserved, pending: map[string]*pending{}, listener: listener{uris: map[string]bool{}},
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.link = l
	h.poke()
	return l
}

// Retire makes new messages wait for the next run. Calls under way may still be answered.
func (l *Link) Retire() {
	h := l.hub
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.link == l {
		h.link = nil
		h.poke()
	}
}

// Working reports whether a client waits for the run to answer a call.
func (l *Link) Working() bool {
	l.hub.mu.Lock()
	defer l.hub.mu.Unlock()
	for _, p := range l.pending {
		if p.client != nil && !p.standing {
			return true
		}
	}
	return false
}

// Close ends the link, and fails its calls with cause.
func (l *Link) Close(cause error) {
	h := l.hub
	h.mu.Lock()
	l.err = cause
	if h.link == l {
		if h.link = nil; !l.probing {
			h.ended = l
		}
		if !l.state.Ready {
			h.noProbe = l.probing
		}
	}
	h.poke()
	h.mu.Unlock()
	l.FailAll(cause)
}

// FailAll ends every call that is under way.
func (l *Link) FailAll(cause error) {
	l.hub.mu.Lock()
	calls := l.pending
	l.pending = map[string]*pending{}
	l.hub.mu.Unlock()
	for _, p := range calls {
		p.done(jsonrpc.Message{}, cause)
	}
}

// Send writes a message that awaits no reply.
func (l *Link) Send(m jsonrpc.Message) error { return l.wire.Send(m.Line()) }

// request sends m under a new id, which it returns. Any failure goes to p.done.
func (l *Link) request(m jsonrpc.Message, p *pending) json.RawMessage {
	l.hub.mu.Lock()
	err := l.err
	if err == nil {
		if l.lastID++; l.lastID > l.state.Reserved {
			l.state.Reserved += idBlock
			l.wire.Save(l.state)
		}
		m.ID = jsonrpc.NumberedID(l.lastID)
		l.pending[string(m.ID)] = p
	}
	l.hub.mu.Unlock()
	if err != nil {
		p.done(jsonrpc.Message{}, err)
		return nil
	}
	if p.token != nil {
		m.Params = jsonrpc.Set(m.Params, m.ID, "_meta", "progressToken")
	}
	if err := l.Send(m); err != nil {
		l.Fail(m.ID, err)
	}
	return m.ID
}

func (l *Link) take(id json.RawMessage) *pending {
	key := jsonrpc.Key(id)
	l.hub.mu.Lock()
	defer l.hub.mu.Unlock()
	p := l.pending[key]
	delete(l.pending, key)
	return p
}

// Fail ends the call with the given id, if there is one.
func (l *Link) Fail(id json.RawMessage, cause error) {
	if p := l.take(id); p != nil {
		p.done(jsonrpc.Message{}, cause)
	}
}

type outcome struct {
	reply jsonrpc.Message
	err   error
}

func (l *Link) begin(m jsonrpc.Message) (json.RawMessage, <-chan outcome) {
	result := make(chan outcome, 1)
	return l.request(m, &pending{done: func(reply jsonrpc.Message, err error) { result <- outcome{reply, err} }}), result
}

func (l *Link) call(ctx context.Context, m jsonrpc.Message) (jsonrpc.Message, error) {
	id, result := l.begin(m)
	select {
	case o := <-result:
		return o.reply, o.err
	case <-ctx.Done():
		if l.take(id) != nil && l.mcp && m.Method != methodInitialize {
			_ = l.Send(jsonrpc.Notification(methodCancelled, jsonrpc.Object{"requestId": id}))
		}
		return jsonrpc.Message{}, ctx.Err()
	}
}

// abandon drops c's calls that match, and tells an MCP server so with the given params.
func (l *Link) abandon(c *client, params json.RawMessage, match func(*pending) bool) {
	var ids []string
	l.hub.mu.Lock()
	maps.DeleteFunc(l.pending, func(id string, p *pending) bool {
		if p.client != c || !match(p) {
			return false
		}
		ids = append(ids, id)
		return true
	})
	l.hub.mu.Unlock()
	for _, id := range ids {
		if l.mcp {
			_ = l.Send(jsonrpc.Message{Method: methodCancelled, Params: jsonrpc.Set(params, json.RawMessage(id), "requestId")})
		}
	}
}

// Ping asks whether the run is alive, and returns its result. Any reply, even an error, says that it is.
func (l *Link) Ping(ctx context.Context) (json.RawMessage, error) {
	request := jsonrpc.Message{Method: methodPing, Params: l.stamp(empty(), "")}
	if l.stateless() != "" {
		request.Method = methodDiscover
	}
	reply, err := l.call(ctx, request)
	return reply.Result, err
}

// Receive routes a message from the run. It reports whether a call or a client
// expected it. A request that nobody can answer is refused, never left waiting.
func (l *Link) Receive(m jsonrpc.Message) (expected bool) {
	switch {
	case m.IsReply():
		p := l.take(m.ID)
		if p != nil {
			p.done(m, nil)
		}
		return p != nil
	case m.IsRequest():
		return l.serverRequest(m)
	case m.Method != "":
		return l.serverNotification(m)
	}
	return false
}

func (l *Link) stateless() string {
	l.hub.mu.Lock()
	defer l.hub.mu.Unlock()
	return l.state.Stateless
}

func (l *Link) update(change func(*State)) {
	l.hub.mu.Lock()
	defer l.hub.mu.Unlock()
	change(&l.state)
	l.wire.Save(l.state)
	l.hub.poke()
}

func empty() json.RawMessage { return json.RawMessage("{}") }
