package relay

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/version"
	"github.com/tend/tend/internal/wire/jsonrpc"
)

// MCP revisions are dates, so they compare as text.
const (
	oldestRevision    = "2024-11-05"
	lastWithHandshake = "2025-11-25"
	firstStateless    = "2026-07-28"
)

const (
	methodInitialize   = "initialize"
	methodInitialized  = "notifications/initialized"
	methodDiscover     = "server/discover"
	methodPing         = "ping"
	methodCancelled    = "notifications/cancelled"
	methodProgress     = "notifications/progress"
	methodSetLevel     = "logging/setLevel"
	methodLog          = "notifications/message"
	methodSubscribe    = "resources/subscribe"
	methodUnsubscribe  = "resources/unsubscribe"
	methodUpdated      = "notifications/resources/updated"
	methodListen       = "subscriptions/listen"
	methodAcknowledged = "notifications/subscriptions/acknowledged"

	metaVersion      = "io.modelcontextprotocol/protocolVersion"
	metaClient       = "io.modelcontextprotocol/clientInfo"
	metaServer       = "io.modelcontextprotocol/serverInfo"
	metaCapabilities = "io.modelcontextprotocol/clientCapabilities"
	metaLogLevel     = "io.modelcontextprotocol/logLevel"
	metaSubscription = "io.modelcontextprotocol/subscriptionId"

	codeUnsupportedVersion = "-32022"
)

func ourselves() jsonrpc.Object { return jsonrpc.Object{"name": "tend", "version": version.String()} }

// Handshake prepares the run for messages, and tells it what its clients had
// told the run before. [Link.Receive] must be fed meanwhile.
func (l *Link) Handshake(ctx context.Context) error {
	h := l.hub
	h.mu.Lock()
	resumed := l.state.Ready
	h.mu.Unlock()
	if l.mcp && !resumed {
		if err := l.greet(ctx); err != nil {
			h.mu.Lock()
			defer h.mu.Unlock()
			if l.err == nil && ctx.Err() == nil {
				l.probing, h.noProbe = false, false
				l.err = api.Errorf(api.Failure, "agent %q failed the MCP handshake: %v; see tend agent logs %s, then restart it", h.Name, err, h.Name)
				h.poke()
			}
			return err
		}
	}
	if l.mcp {
		l.restore(resumed)
	}
	l.update(func(s *State) { s.Ready = true })
	return nil
}

func (l *Link) greet(ctx context.Context) error {
	h := l.hub
	var own json.RawMessage
	if h.Sole {
		// The handshake is the client's to make. If it made one with an earlier run, it is made again.
		session, err := h.soleSession(ctx)
		if own = session.Initialize; err != nil || own == nil {
			return err
		}
	}
	ctx, cancel := context.WithTimeoutCause(ctx, h.HandshakeTimeout, fmt.Errorf("no answer within %s", h.HandshakeTimeout))
	defer cancel()
	if h.Sole {
		return l.initialize(ctx, own, nil)
	}

	revision, late, err := l.probe(ctx)
	if err != nil || revision == "" {
		return err
	}
	// No roots, sampling or elicitation: with many clients they would have no owner.
	return l.initialize(ctx, jsonrpc.Encode(jsonrpc.Object{
		"protocolVersion": revision, "capabilities": empty(), "clientInfo": ourselves(),
	}), late)
}

// probe tries server/discover. It returns the revision to initialize with, or
// none if the server needs no handshake; and the reply, if that is still to come.
func (l *Link) probe(ctx context.Context) (revision string, late <-chan outcome, err error) {
	h := l.hub
	h.mu.Lock()
	probing := !h.noProbe
	l.probing = probing
	h.mu.Unlock()
	if !probing {
		return lastWithHandshake, nil, nil
	}
	_, result := l.begin(jsonrpc.Message{Method: methodDiscover, Params: stamp(empty(), firstStateless, "")})
	patience := time.NewTimer(h.ProbeTimeout)
	defer patience.Stop()
	select {
	case <-ctx.Done():
		return "", nil, context.Cause(ctx)
	case <-patience.C:
		return lastWithHandshake, result, nil
	case o := <-result:
		if o.err != nil || l.discovered(o.reply) {
			return "", nil, o.err
		}
		if string(jsonrpc.Get(o.reply.Error, "code")) != codeUnsupportedVersion {
			return lastWithHandshake, nil, nil
		}
		var supported []string
		_ = json.Unmarshal(jsonrpc.Get(o.reply.Error, "data", "supported"), &supported)
		known := slices.DeleteFunc(slices.Clone(supported), func(r string) bool { return r > lastWithHandshake })
		if len(known) == 0 {
			return "", nil, fmt.Errorf("it speaks only revisions %q, and tend speaks %s to %s", supported, oldestRevision, firstStateless)
		}
		return slices.Max(known), nil, nil
	}
}

// discovered takes a reply to server/discover as the handshake, if it is one.
func (l *Link) discovered(reply jsonrpc.Message) bool {
	var supported []string
	_ = json.Unmarshal(jsonrpc.Get(reply.Result, "supportedVersions"), &supported)
	ok := slices.Contains(supported, firstStateless)
	l.update(func(s *State) {
		l.probing = false
		if ok {
			s.Stateless, s.Greeting = firstStateless, reply.Result
		}
	})
	return ok
}

// initialize makes the older handshake. A server that was only slow to start
// answers the probe first, and may then refuse initialize; so the probe still counts.
func (l *Link) initialize(ctx context.Context, params json.RawMessage, probe <-chan outcome) error {
	_, result := l.begin(jsonrpc.Message{Method: methodInitialize, Params: params})
	for {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case o := <-probe:
			if o.err == nil && l.discovered(o.reply) {
				return nil
			}
		case o := <-result:
			if len(probe) > 0 {
				if early := <-probe; early.err == nil && l.discovered(early.reply) {
					return nil
				}
			}
			if o.err != nil {
				return o.err
			}
			if o.reply.Error != nil {
				return errors.New(api.OneLine(jsonrpc.Text(o.reply.Error, "message")))
			}
			l.update(func(s *State) { l.probing, s.Greeting = false, o.reply.Result })
			return l.Send(jsonrpc.Notification(methodInitialized, empty()))
		}
	}
}

// answerFromHandshake answers the requests that a server with many clients must not see.
func (l *Link) answerFromHandshake(m jsonrpc.Message) (jsonrpc.Message, bool) {
	if !l.mcp || l.hub.Sole {
		return jsonrpc.Message{}, false
	}
	l.hub.mu.Lock()
	state := l.state
	l.hub.mu.Unlock()
	switch {
	case m.Method == methodInitialize:
		return jsonrpc.Message{ID: m.ID, Result: initializeResult(state, l.hub.Name, jsonrpc.Text(m.Params, "protocolVersion"))}, true
	case m.Method == methodDiscover && state.Stateless == "":
		return jsonrpc.Failure(m.ID, jsonrpc.CodeMethodNotFound, "Method not found"), true
	case m.Method == methodPing && state.Stateless != "":
		return jsonrpc.Reply(m.ID, empty()), true
	}
	return jsonrpc.Message{}, false
}

func initializeResult(state State, name, asked string) json.RawMessage {
	result := state.Greeting
	if state.Stateless != "" {
		server := jsonrpc.Get(result, "_meta", metaServer)
		if server == nil {
			server = jsonrpc.Encode(jsonrpc.Object{"name": name, "version": "0"})
		}
		result = jsonrpc.Set(jsonrpc.Encode(jsonrpc.Object{
			"protocolVersion": lastWithHandshake, "serverInfo": server, "capabilities": jsonrpc.Get(result, "capabilities"),
		}), jsonrpc.Get(result, "instructions"), "instructions")
	}
	// A client gives up on a revision newer than its own. Those with a handshake only ever added fields.
	if asked >= oldestRevision && asked < jsonrpc.Text(result, "protocolVersion") {
		result = jsonrpc.Set(result, jsonrpc.Encode(asked), "protocolVersion")
	}
	return result
}

// stamp adds to params what a stateless server needs on every request.
func (l *Link) stamp(params json.RawMessage, level string) json.RawMessage {
	if revision := l.stateless(); revision != "" {
		return stamp(params, revision, level)
	}
	return params
}

func stamp(params json.RawMessage, revision, level string) json.RawMessage {
	meta := jsonrpc.Get(params, "_meta")
	if jsonrpc.Get(meta, metaVersion) != nil {
		return params
	}
	meta = jsonrpc.Set(meta, jsonrpc.Encode(revision), metaVersion)
	meta = jsonrpc.Set(meta, jsonrpc.Encode(ourselves()), metaClient)
	meta = jsonrpc.Set(meta, empty(), metaCapabilities)
	if level != "" {
		meta = jsonrpc.Set(meta, jsonrpc.Encode(level), metaLogLevel)
	}
	return jsonrpc.Set(params, meta, "_meta")
}
