package tend

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"sync"
)

const (
	maxIdleConns = 8
	// requestBuffer lets a start, with its environment, go in one write.
	requestBuffer = 16 << 10
)

// transport is what a [Client] needs of [http.Transport].
type transport interface {
	http.RoundTripper
	CloseIdleConnections()
}

// localTransport makes each request on its caller's goroutine. http.Transport
// hands it to three others, and waking their threads takes longer than most calls do.
//
// Nothing watches an idle connection. That is safe only on a local socket, which
// shows at once that the daemon has gone.
type localTransport struct {
	dial func(context.Context) (net.Conn, error)

	mu   sync.Mutex
	idle []*localConn
}

type localConn struct {
	net.Conn
	in  *bufio.Reader
	out *bufio.Writer
	// sent says that the daemon may have some of the current request.
	sent bool
}

func (c *localConn) Write(p []byte) (int, error) {
	n, err := c.Conn.Write(p)
	c.sent = c.sent || n > 0
	return n, err
}

// RoundTrip needs a request with GetBody.
func (t *localTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	for conn := t.take(); conn != nil; conn = t.take() {
		if hungUp(conn.Conn) {
			conn.Close()
			continue
		}
		if response, err := t.exchange(conn, request); err == nil || conn.sent {
			return response, err
		}
		request.Body, _ = request.GetBody() // it is in memory
	}
	socket, err := t.dial(request.Context())
	if err != nil {
		return nil, err
	}
	conn := &localConn{Conn: socket, in: bufio.NewReader(socket)}
	conn.out = bufio.NewWriterSize(conn, requestBuffer)
	return t.exchange(conn, request)
}

func (t *localTransport) exchange(conn *localConn, request *http.Request) (*http.Response, error) {
	ctx := request.Context()
	if err := ctx.Err(); err != nil {
		conn.Close()
		return nil, err
	}
	conn.sent = false
	body := &localBody{transport: t, conn: conn, ctx: ctx, unwatch: context.AfterFunc(ctx, func() { conn.Close() })}
	// A write may fail because the daemon has answered early, as it does a request that is too large.
	unsent := errors.Join(request.Write(conn.out), conn.out.Flush())
	response, err := http.ReadResponse(conn.in, request)
	if err != nil {
		body.Close()
		return nil, body.explain(err)
	}
	body.Reader, body.reusable = response.Body, unsent == nil && !response.Close
	response.Body = body
	return response, nil
}

func (t *localTransport) take() (conn *localConn) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if last := len(t.idle) - 1; last >= 0 {
		conn, t.idle = t.idle[last], t.idle[:last]
	}
	return conn
}

func (t *localTransport) keep(conn *localConn) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.idle) == maxIdleConns {
		return false
	}
	t.idle = append(t.idle, conn)
	return true
}

func (t *localTransport) CloseIdleConnections() {
	for conn := t.take(); conn != nil; conn = t.take() {
		conn.Close()
	}
}

// localBody gives its connection back when it is closed after its end.
type localBody struct {
	io.Reader
	transport       *localTransport
	conn            *localConn
	ctx             context.Context
	unwatch         func() bool
	reusable, ended bool
}

func (b *localBody) Read(p []byte) (int, error) {
	n, err := b.Reader.Read(p)
	if b.ended = errors.Is(err, io.EOF); err != nil && !b.ended {
		err = b.explain(err)
	}
	return n, err
}

// explain blames a failure on the context, if that has ended.
func (b *localBody) explain(err error) error {
	if b.ctx.Err() != nil {
		return b.ctx.Err()
	}
	return err
}

// Close must be called once.
func (b *localBody) Close() error {
	if b.unwatch() && b.reusable && b.ended && b.transport.keep(b.conn) {
		return nil
	}
	return b.conn.Close()
}
