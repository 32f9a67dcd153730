package relay

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/sys/quickio"
	"github.com/tend/tend/internal/wire/jsonrpc"
)

// backlogLines is how many messages of the greatest size may wait for one client.
const backlogLines = 4

// client is one connected host.
type client struct {
	hub *Hub
	out *quickio.Queue

	session api.MCPSession
	// listens holds the host's open subscriptions/listen requests, by id.
	listens map[string]listenFilter

	// connected ends with the connection.
	connected context.Context
	// supplying ends the gathering of input for a call, by the call's id. questions holds the requests for that input.
	supplying map[string]context.CancelFunc
	questions map[string]chan<- jsonrpc.Message
}

// Serve carries a client's messages until its connection ends, and closes it.
// session is what the client had set up before, if this is not its first connection.
func (h *Hub) Serve(ctx context.Context, conn io.ReadWriteCloser, session api.MCPSession) {
	quick := quickio.Wrap(conn)
	connected, disconnect := context.WithCancel(ctx)
	defer disconnect()
	c := &client{
		hub: h, out: quickio.NewQueue(quick, func() {}), session: session, listens: map[string]listenFilter{},
		connected: connected, supplying: map[string]context.CancelFunc{}, questions: map[string]chan<- jsonrpc.Message{},
	}
	defer c.out.Close()
	defer context.AfterFunc(ctx, c.out.Close)()

	h.mu.Lock()
	if earlier := h.sole(); earlier != nil { // the same host, whose cut has not been seen yet
		delete(h.clients, earlier)
		earlier.out.Close()
	}
	h.clients[c] = struct{}{}
	h.poke()
	h.mu.Unlock()

	_ = jsonrpc.Scan(quick, h.MaxLine, func(line jsonrpc.Line) {
		if m, refusal := parseFromHost(line, h.MaxLine); refusal != nil {
			c.send(*refusal)
		} else {
			c.handle(ctx, m)
		}
	})

	h.mu.Lock()
	delete(h.clients, c)
	h.mu.Unlock()
	if l := h.Link(); l != nil && ctx.Err() == nil {
		l.abandon(c, jsonrpc.Encode(jsonrpc.Object{"reason": "the client has gone"}), func(*pending) bool { return true })
		l.release(c)
	}
}

// parseFromHost returns the line's message, or the error to answer it with.
func parseFromHost(line jsonrpc.Line, limit int) (jsonrpc.Message, *jsonrpc.Message) {
	if line.TooLong {
		return jsonrpc.Message{}, new(jsonrpc.Failure(line.ID, jsonrpc.CodeInvalidRequest,
			fmt.Sprintf("tend: the message is over the limit of %s on one line", api.FormatSize(int64(limit)))))
	}
	m, err := jsonrpc.Parse(line.Data)
	switch {
	case errors.Is(err, jsonrpc.ErrNotJSON):
		return m, new(jsonrpc.Failure(nil, jsonrpc.CodeParse, "tend: "+err.Error()))
	case err != nil || m.Method == "" && m.Result == nil && m.Error == nil:
		return m, new(jsonrpc.Failure(m.ID, jsonrpc.CodeInvalidRequest, "tend: "+jsonrpc.ErrNotObject.Error()))
	}
	return m, nil
}

// send never waits, so that a client that doesn't read holds up no other. Past its backlog, it is hung up on.
func (c *client) send(m jsonrpc.Message) {
	if c.out.Size() > backlogLines*c.hub.MaxLine {
		c.out.Close()
	}
	c.out.Put(m.Line())
}

func (c *client) fail(id json.RawMessage, err error) {
	c.send(jsonrpc.Failure(id, jsonrpc.CodeInternal, "tend: "+err.Error()))
}

func (c *client) handle(ctx context.Context, m jsonrpc.Message) {
	h := c.hub
	if m.Method == MethodPermission {
		if m.IsRequest() {
			c.fail(m.ID, ErrPersonOnly)
		}
		return
	}
	if m.IsRequest() {
		l, err := h.Ready(ctx, h.HandshakeTimeout)
		if err != nil {
			c.fail(m.ID, err)
		} else if reply, ok := l.answerFromHandshake(m); ok {
			h.mu.Lock()
			record(&c.session, m)
			h.mu.Unlock()
			c.send(reply)
		} else if !l.mcp || h.Sole || !l.subscription(c, m) {
			c.forward(l, m, 1)
		}
		return
	}

	if answer := c.takeQuestion(m.ID); answer != nil {
		answer <- m
		return
	}

	// The rest is about the present run, so it starts no other.
	l := h.Link()
	switch {
	case m.Method == methodCancelled:
		c.cancel(l, m.Params)
	case l == nil:
	case m.IsReply():
		if id, ok := strings.CutPrefix(jsonrpc.Text(m.ID), l.run+":"); ok && json.Valid([]byte(id)) {
			m.ID, _ = jsonrpc.Compact(json.RawMessage(id))
			_ = l.Send(m)
		}
	case h.Sole || !l.mcp || m.Method != methodInitialized:
		_ = l.Send(m)
	}
}

// cancel passes a cancellation on under the id that the server knows.
func (c *client) cancel(l *Link, params json.RawMessage) {
	key := jsonrpc.Key(jsonrpc.Get(params, "requestId"))
	c.hub.mu.Lock()
	delete(c.listens, key)
	if stop := c.supplying[key]; stop != nil {
		stop()
	}
	c.hub.mu.Unlock()
	if l != nil {
		l.abandon(c, params, func(p *pending) bool { return jsonrpc.Key(p.id) == key })
	}
}

// forward makes a client's call of the run. round counts from 1 the times that it has been made.
func (c *client) forward(l *Link, m jsonrpc.Message, round int) {
	h := c.hub
	// older is the call, if it comes from a client that can't read all that a stateless server may answer.
	var older *jsonrpc.Message
	if !h.Sole && l.stateless() != "" && jsonrpc.Get(m.Params, "_meta", metaVersion) == nil {
		older = new(m)
	}
	p := &pending{client: c, id: m.ID, standing: m.Method == methodListen}
	setup := setupOf(m)
	p.done = func(reply jsonrpc.Message, err error) {
		if err != nil {
			c.fail(p.id, err)
			return
		}
		if older != nil && needsInput(reply) {
			c.supplyInput(l, *older, reply.Result, round)
			return
		}
		if p.standing {
			reply.Result = underSubscription(reply.Result, p.id)
		}
		if setup.Method != "" && reply.Error == nil {
			h.mu.Lock()
			record(&c.session, setup)
			h.mu.Unlock()
			l.noteEra(setup)
		}
		reply.ID = p.id
		c.send(reply)
	}
	if l.mcp && !h.Sole {
		if bytes.Contains(m.Params, []byte("progressToken")) {
			p.token = jsonrpc.Get(m.Params, "_meta", "progressToken")
		}
	}
	if older != nil {
		h.mu.Lock()
		session := c.session
		h.mu.Unlock()
		m.Params = jsonrpc.Set(l.stamp(m.Params, session.LogLevel), inputCapabilities(session.Initialize), "_meta", metaCapabilities)
	}
	l.request(m, p)
}

// noteEra learns from a sole client's handshake how the run's health is to be asked for.
func (l *Link) noteEra(request jsonrpc.Message) {
	if l.hub.Sole && (request.Method == methodDiscover || request.Method == methodInitialize) {
		l.update(func(s *State) { s.Stateless = jsonrpc.Text(request.Params, "_meta", metaVersion) })
	}
}

// sole returns the client that the run's requests go to, or nil. The caller holds the lock.
func (h *Hub) sole() *client {
	if h.Sole {
		for c := range h.clients {
			return c
		}
	}
	return nil
}

// soleSession waits until the sole client is connected, and returns what it has set up.
func (h *Hub) soleSession(ctx context.Context) (api.MCPSession, error) {
	for {
		h.mu.Lock()
		c, changed := h.sole(), h.changed
		if c != nil {
			defer h.mu.Unlock()
			return c.session, nil
		}
		h.mu.Unlock()
		select {
		case <-changed:
		case <-ctx.Done():
			return api.MCPSession{}, ctx.Err()
		}
	}
}

// outwardID is the id under which a client sees the run's request. It names the
// run, so that a late answer is not taken for one to the next run's request.
func (l *Link) outwardID(id json.RawMessage) json.RawMessage {
	return jsonrpc.Encode(l.run + ":" + jsonrpc.Key(id))
}

func (l *Link) serverRequest(m jsonrpc.Message) bool {
	l.hub.mu.Lock()
	c := l.hub.sole()
	l.hub.mu.Unlock()
	switch {
	case c != nil:
		m.ID = l.outwardID(m.ID)
		c.send(m)
	case m.Method == methodPing:
		_ = l.Send(jsonrpc.Reply(m.ID, empty()))
	default:
		_ = l.Send(jsonrpc.Failure(m.ID, jsonrpc.CodeMethodNotFound, "Method not found"))
		return false
	}
	return true
}

// MethodPermission answers an agent's permission request. Clients may not send it.
const MethodPermission = "notification/response"

// ErrPersonOnly refuses a client's or a call's [MethodPermission].
var ErrPersonOnly error = &api.Error{
	Kind:    api.Forbidden,
	Message: "only a person answers a permission request; ask them to run tend notifications",
}
