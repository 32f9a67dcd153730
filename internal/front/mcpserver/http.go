package mcpserver

import (
	"context"
	"errors"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/tend/tend/internal/wire/httpguard"
)

const (
	sessionHeader = "Mcp-Session-Id"
	versionHeader = "Mcp-Protocol-Version"
)

// ServeHTTP serves streamable HTTP on listener, at any path, until ctx ends.
// Each session has a lease. The stateless revision has no sessions, so its
// clients have one for each client name.
func ServeHTTP(ctx context.Context, open Opener, listener net.Listener, guard httpguard.Guard) error {
	s := newServer(ctx, open, httpConnection)
	defer s.shutDown()
	// The SDK serves the new revision only when stateless, and then ignores older
	// clients' cancellations: hence one handler for each.
	handler := func(stateless bool) http.Handler {
		return mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return s.sdk }, &mcp.StreamableHTTPOptions{
			Stateless:                    stateless,
			PropagateRequestCancellation: true,
			MaxRequestBodyBytes:          maxMessageBytes,
			DisableLocalhostProtection:   true, // the guard's job
		})
	}
	front := &httpFront{server: s, stateless: handler(true), stateful: handler(false), visits: map[*window]*visit{}}
	web := &http.Server{Handler: guard.Wrap(front), ReadHeaderTimeout: 30 * time.Second}
	defer context.AfterFunc(ctx, func() { _ = web.Close() })()
	if err := web.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

func httpConnection(sessionID, clientName string) string {
	if sessionID != "" {
		return "session " + sessionID
	}
	return "client " + clientName
}

type httpFront struct {
	*server
	stateless, stateful http.Handler

	visiting sync.Mutex
	visits   map[*window]*visit
}

// A visit lasts while a session has any request open.
type visit struct {
	requests int
	// listened is set if one of them was the stream that a client keeps open for as long as it runs.
	listened bool
}

func (f *httpFront) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	handler := f.stateful
	if r.Header.Get(versionHeader) >= firstStateless {
		handler = f.stateless
	}
	r = r.Clone(r.Context())
	writer := &replyWriter{ResponseWriter: w, request: r.Context(), exchange: f.exchanges.begin(r.Header)}
	if id := r.Header.Get(sessionHeader); id != "" {
		defer f.attend(windowKey{connection: httpConnection(id, "")}, r, writer)()
	}
	handler.ServeHTTP(writer, r)
	f.exchanges.end(writer.exchange, writer.written)
}

// attend follows whether a session's client is still there. Few clients say
// goodbye with DELETE, and a killed one cannot; but its event stream closes. The
// lease is then let go, and taken over again should the client come back.
func (f *httpFront) attend(key windowKey, r *http.Request, writer *replyWriter) (leave func()) {
	f.mu.Lock()
	w := f.windows[key]
	f.mu.Unlock()
	if w == nil {
		return func() {}
	}
	if r.Method == http.MethodDelete {
		w.cancelCalls() // the SDK would wait for them
	}
	f.visiting.Lock()
	defer f.visiting.Unlock()
	if f.visits[w] == nil {
		f.visits[w] = &visit{}
	}
	v := f.visits[w]
	v.requests++
	w.prepare()

	return func() {
		deleted := r.Method == http.MethodDelete && writer.status == http.StatusNoContent
		if deleted {
			f.mu.Lock()
			delete(f.windows, key)
			f.mu.Unlock()
		}
		f.visiting.Lock()
		defer f.visiting.Unlock()
		v.requests--
		v.listened = v.listened || r.Method == http.MethodGet && writer.status < http.StatusBadRequest
		last := v.requests == 0
		if last {
			delete(f.visits, w)
		}
		if deleted || last && v.listened {
			w.release()
		}
	}
}

// replyWriter notices whether a tool's reply went out while its client was still connected.
type replyWriter struct {
	http.ResponseWriter
	request  context.Context
	exchange *exchange
	status   int
	written  bool
}

func (w *replyWriter) WriteHeader(status int) {
	w.status = status
	w.ResponseWriter.WriteHeader(status)
}

func (w *replyWriter) Write(data []byte) (int, error) {
	// Look before writing: a client may hang up the moment it has its reply.
	reply := w.request.Err() == nil && w.exchange.answered()
	n, err := w.ResponseWriter.Write(data)
	w.written = reply && err == nil
	return n, err
}

// Unwrap lets the SDK flush.
func (w *replyWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
