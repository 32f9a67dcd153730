package proxy

import (
	"bufio"
	"context"
	"io"
	"math"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/tend/tend/internal/daemon/registry"
)

const (
	// idleTime is under that of any common server, so that no request is sent just as the server hangs up.
	idleTime = time.Second
	maxIdle  = 256
)

// A transport takes requests to one server, and holds them back while that is being restarted.
//
// A plain GET, of which a dev server's page makes hundreds, is written and answered on the
// caller's goroutine. [http.Transport] would pass it through two more, at twice the cost. It
// does that to notice a connection that closes while idle, but a GET can simply be sent again.
type transport struct {
	*upstream
	general *http.Transport

	mu   sync.Mutex
	idle []*connection // the longest idle first
	// sweeping says that a timer will close those that have been idle for too long.
	sweeping bool
}

type connection struct {
	net.Conn
	run   *registry.Run
	limit io.LimitedReader
	in    *bufio.Reader
	out   *bufio.Writer
	since time.Time
}

func newTransport(u *upstream) *transport {
	return &transport{upstream: u, general: &http.Transport{
		DialContext:         func(ctx context.Context, _, _ string) (net.Conn, error) { return u.dial(ctx) },
		DisableCompression:  true,
		MaxIdleConnsPerHost: maxIdle,
		IdleConnTimeout:     idleTime,
	}}
}

func (t *transport) RoundTrip(r *http.Request) (*http.Response, error) {
	ctx := r.Context()
	repeatable := r.Body == nil && (r.Method == http.MethodGet || r.Method == http.MethodHead) && r.Header.Get("Upgrade") == ""
	for resent := false; ; {
		// A connection may still be open to the run that is ending.
		run, err := t.awaitRun(ctx)
		if err != nil {
			return nil, err
		}
		if !repeatable {
			return t.general.RoundTrip(forRun(r, run))
		}
		c := t.take(run)
		fresh := c == nil
		if fresh {
			conn, err := t.dial(ctx)
			if err != nil {
				return nil, err
			}
			c = &connection{Conn: conn, run: run, limit: io.LimitedReader{R: conn}, out: bufio.NewWriter(conn)}
			c.in = bufio.NewReader(&c.limit)
		}
		response, err := t.exchange(c, r)
		if err == nil || ctx.Err() != nil {
			return response, err
		}
		if fresh {
			// The next run gets one try at a request that a run has died with, which may be what killed it.
			if resent || registry.Get(t.r, run.Running) {
				return nil, err
			}
			resent = true
		}
		t.closeIdle(time.Now()) // the others are no likelier to work
	}
}

// forRun puts the run's id in the request's URL. [http.Transport] pools connections by that, so it uses none of an earlier run's.
func forRun(r *http.Request, run *registry.Run) *http.Request {
	r = r.Clone(r.Context())
	r.URL.Host = run.ID()
	return r
}

// exchange sends a request, and returns a response whose body frees the connection. An error closes it.
func (t *transport) exchange(c *connection, r *http.Request) (response *http.Response, err error) {
	detach := context.AfterFunc(r.Context(), func() { c.Close() })
	if err = r.Write(c.out); err == nil {
		err = c.out.Flush()
	}
	c.limit.N = http.DefaultMaxHeaderBytes
	for err == nil && (response == nil || response.StatusCode < http.StatusOK) { // early hints are only hints
		response, err = http.ReadResponse(c.in, r)
	}
	if err != nil {
		detach()
		c.Close()
		return nil, err
	}
	c.limit.N = math.MaxInt64
	response.Body = &body{Reader: response.Body, whole: response.Body == http.NoBody, done: func(whole bool) {
		if detach() && whole && !response.Close && c.in.Buffered() == 0 {
			t.put(c)
		} else {
			c.Close()
		}
	}}
	return response, nil
}

// A body says at its closing whether it was read to its end. Closing the one beneath would read on, through an endless stream too.
type body struct {
	io.Reader
	whole bool
	done  func(whole bool)
}

func (b *body) Read(p []byte) (int, error) {
	n, err := b.Reader.Read(p)
	b.whole = err == io.EOF
	return n, err
}

func (b *body) Close() error {
	if done := b.done; done != nil {
		b.done = nil
		done(b.whole)
	}
	return nil
}

// take returns an idle connection to a run, or nil.
func (t *transport) take(run *registry.Run) *connection {
	t.mu.Lock()
	defer t.mu.Unlock()
	last := len(t.idle) - 1
	if last < 0 || t.idle[last].run != run {
		return nil
	}
	c := t.idle[last]
	t.idle = t.idle[:last]
	return c
}

func (t *transport) put(c *connection) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.idle) == maxIdle {
		c.Close()
		return
	}
	c.since, t.idle = time.Now(), append(t.idle, c)
	if !t.sweeping {
		t.sweeping = true
		time.AfterFunc(idleTime, t.sweep)
	}
}

func (t *transport) sweep() {
	t.closeIdle(time.Now().Add(-idleTime))
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.sweeping = len(t.idle) > 0; t.sweeping {
		time.AfterFunc(time.Until(t.idle[0].since.Add(idleTime)), t.sweep)
	}
}

func (t *transport) closeIdle(before time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for len(t.idle) > 0 && !t.idle[0].since.After(before) {
		t.idle[0].Close()
		t.idle = t.idle[1:]
	}
}
