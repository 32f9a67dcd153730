package proxy

import (
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
)

// A request's hopHeader grows by one character each time that it passes. At maxHops it is going round in circles.
const hopHeader, maxHops = "X-Tend-Hops", 8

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
	case len(r.Header.Get(hopHeader)) >= maxHops:
		writePage(w, http.StatusLoopDetected, fmt.Sprintf("%q keeps passing this request back to tend's proxy.\n"+
			"Have it send the Host of the server that it means, as changeOrigin: true does in Vite and webpack.\n", to.Name))
	default:
		to.once.Do(func() { to.forward = newForwarder(&upstream{r: x.r, ports: x.ports, target: to.target}) })
		w.Header()["Content-Type"] = nil // or a body that has none would be given a guess
		to.forward.ServeHTTP(w, r)
	}
}

func newForwarder(u *upstream) *httputil.ReverseProxy {
	return &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			// The Host stays as it is, so that the server's redirects and cookies are for this address.
			r.Out.URL.Scheme, r.Out.URL.Host, r.Out.URL.RawQuery = "http", "localhost", r.In.URL.RawQuery
			r.SetXForwarded()
			r.Out.Header.Set(hopHeader, r.In.Header.Get(hopHeader)+"1")
		},
		Transport:  newTransport(u),
		BufferPool: buffers{},
		ErrorLog:   slog.NewLogLogger(slog.Default().Handler(), slog.LevelDebug),
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			writePage(w, http.StatusBadGateway, u.explain(err))
		},
	}
}

// buffers lends the proxy what it copies bodies through.
type buffers struct{}

type buffer [32 << 10]byte

var spareBuffers = sync.Pool{New: func() any { return new(buffer) }}

func (buffers) Get() []byte  { return spareBuffers.Get().(*buffer)[:] }
func (buffers) Put(b []byte) { spareBuffers.Put((*buffer)(b)) }
