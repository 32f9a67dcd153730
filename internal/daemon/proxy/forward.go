package proxy

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"time"
)

const (
	// idleTime is under that of any common server, so that no request is sent just as the server hangs up.
	idleTime = time.Second
	// flushTime is the longest that a part of a body of known length is held. Other bodies are never held.
	flushTime = 50 * time.Millisecond
	// resends bounds how often a request that is safe to repeat is sent again, after a server died with it.
	resends = 2
)

// A route forwards the requests for one host.
type route struct {
	target
	once    sync.Once
	forward *httputil.ReverseProxy
}

// ServeHTTP answers only to the names that have been given out. A page that has
// rebound its own name to this machine sends that name, and is refused.
func (x *Proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	host := strings.TrimSuffix(strings.ToLower((&url.URL{Host: r.Host}).Hostname()), ".")
	x.mu.Lock()
	to := x.names.routes[host]
	x.mu.Unlock()
	switch {
	case r.Method == http.MethodConnect:
		writePage(w, http.StatusMethodNotAllowed, "This is tend's proxy, which opens no tunnels.\n")
	case to == nil:
		writePage(w, http.StatusForbidden, fmt.Sprintf("This is tend's proxy, and no process has the address %.260q.\nSee the addresses with tend ps.\n", host))
	default:
		to.once.Do(func() { to.forward = newForwarder(&upstream{r: x.r, ports: x.ports, target: to.target}) })
		w.Header()["Content-Type"] = nil // or a body that has none would be given a guess
		to.forward.ServeHTTP(w, r)
	}
}

func newForwarder(u *upstream) *httputil.ReverseProxy {
	transport := &http.Transport{
		DialContext:         func(ctx context.Context, _, _ string) (net.Conn, error) { return u.dial(ctx) },
		DisableCompression:  true,
		MaxIdleConnsPerHost: 256,
		IdleConnTimeout:     idleTime,
	}
	return &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			// The Host stays as it is, so that the server's redirects and cookies are for this address.
			r.Out.URL.Scheme, r.Out.URL.Host, r.Out.URL.RawQuery = "http", "localhost", r.In.URL.RawQuery
			r.SetXForwarded()
		},
		Transport:     patientTransport{u, transport},
		FlushInterval: flushTime,
		BufferPool:    buffers{},
		ErrorLog:      slog.NewLogLogger(slog.Default().Handler(), slog.LevelDebug),
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			writePage(w, http.StatusBadGateway, u.explain(err))
		},
	}
}

// patientTransport holds a request back while its server is being restarted.
type patientTransport struct {
	*upstream
	transport *http.Transport
}

func (t patientTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	for sent := 0; ; sent++ {
		// The transport would use a connection that is still open to the run that is ending.
		run, err := t.awaitRun(r.Context())
		if err != nil {
			return nil, err
		}
		response, err := t.transport.RoundTrip(r)
		repeatable := r.Body == nil && (r.Method == http.MethodGet || r.Method == http.MethodHead)
		if err == nil || !repeatable || sent == resends || errors.Is(err, errDown) || t.isRunning(run) {
			return response, err
		}
	}
}

// buffers lends the proxy what it copies bodies through.
type buffers struct{}

type buffer [32 << 10]byte

var spareBuffers = sync.Pool{New: func() any { return new(buffer) }}

func (buffers) Get() []byte  { return spareBuffers.Get().(*buffer)[:] }
func (buffers) Put(b []byte) { spareBuffers.Put((*buffer)(b)) }
