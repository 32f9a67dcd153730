// Package relay carries JSON-RPC between one supervised server and its clients.
//
// A [Hub] outlives the server's runs. Each run is a [Link], with request ids and
// an MCP handshake of its own, so nothing meant for one run reaches another.
// [Bridge] is the host's end, and outlives the daemon in the same way.
package relay

import (
	"context"
	"encoding/json"
	"errors"
	"sync"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/wire/jsonrpc"
)

// Options describe a hub's server.
type Options struct {
	// Name is the agent's id, for error messages.
	Name string
	// Sole says that the server has one client, which makes its own handshake and
	// answers the server's requests. Otherwise the hub does both.
	Sole bool
	// Wake is called while a message waits for a run. It starts one if none is on
	// its way, or says why there will be none.
	Wake func(context.Context) error
	// MaxLine bounds one message, and what waits for a slow client is bounded by a few of them.
	MaxLine int
	// ProbeTimeout is how long server/discover may go unanswered before initialize is tried.
	ProbeTimeout time.Duration
	// HandshakeTimeout bounds the handshake, and a client's wait for a run.
	HandshakeTimeout time.Duration
}

// Hub joins clients to the present run of a server.
type Hub struct {
	Options

	mu      sync.Mutex // guards the hub, its links and its clients
	link    *Link
	clients map[*client]struct{}
	changed chan struct{}
	// ended is the last run that ended while it was the present one.
	ended *Link
	// noProbe is set once a run has ended at server/discover, as strict older servers do.
	noProbe bool
}

// NewHub returns a hub with no run and no client.
func NewHub(options Options) *Hub {
	return &Hub{Options: options, clients: map[*client]struct{}{}, changed: make(chan struct{})}
}

// Poke makes waiting messages call Wake again.
func (h *Hub) Poke() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.poke()
}

func (h *Hub) poke() {
	close(h.changed)
	h.changed = make(chan struct{})
}

// Link returns the present run, or nil.
func (h *Hub) Link() *Link {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.link
}

// Ready waits for a run that can take messages, for at most patience if that is not 0.
func (h *Hub) Ready(ctx context.Context, patience time.Duration) (*Link, error) {
	return h.await(ctx, patience, h.Wake)
}

// Probe pings the run that is on its way, and starts none. It gives up when expected returns an error.
func (h *Hub) Probe(ctx context.Context, expected func() error) error {
	l, err := h.await(ctx, 0, func(context.Context) error { return expected() })
	if err == nil {
		_, err = l.Ping(ctx)
	}
	return err
}

func (h *Hub) await(ctx context.Context, patience time.Duration, wake func(context.Context) error) (*Link, error) {
	h.mu.Lock()
	l, before := h.link, h.ended
	ready := l != nil && l.state.Ready
	h.mu.Unlock()
	if ready {
		return l, nil
	}
	if patience > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, patience,
			api.Errorf(api.Failure, "agent %q was not ready within %s; see tend agent logs %s", h.Name, patience, h.Name))
		defer cancel()
	}
	for {
		h.mu.Lock()
		l, changed := h.link, h.changed
		var err error
		if h.ended != before {
			err = h.ended.err
		} else if l != nil {
			ready, err = l.state.Ready, l.err
		}
		h.mu.Unlock()
		if err == nil && l == nil {
			err = wake(ctx)
		}
		if err != nil || ready {
			return l, err
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

// Call makes one request of tend's own, and returns the reply. It is never made twice.
func (h *Hub) Call(ctx context.Context, method string, params json.RawMessage, timeout time.Duration) (jsonrpc.Message, error) {
	l, err := h.Ready(ctx, h.HandshakeTimeout)
	if err != nil {
		return jsonrpc.Message{}, err
	}
	request := jsonrpc.Message{Method: method, Params: params}
	if reply, ok := l.answerFromHandshake(request); ok {
		return reply, nil
	}
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	request.Params = l.stamp(params, "")
	reply, err := l.call(limited, request)
	if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
		err = api.Errorf(api.Timeout, "%q timed out: agent %q did not answer within %s; allow it longer, or see tend agent logs %s",
			method, h.Name, timeout, h.Name)
	}
	return reply, err
}
