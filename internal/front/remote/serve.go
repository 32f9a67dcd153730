package remote

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/tend/tend/api"
)

// Local is this machine, as a link sees it.
type Local interface {
	// Describe gives the origin and workspace of a caller in dir. Either argument may be empty.
	Describe(dir, workspace string) (Machine, error)
	// Dial connects to the daemon, starting one if it must and may.
	Dial(ctx context.Context, start bool) (net.Conn, error)
	// Shutdown ends the daemon, and returns once the keeper has gone.
	Shutdown(ctx context.Context, request api.ShutdownRequest) error
}

// Serve is the far side of a link. It returns when the link ends.
func Serve(in io.Reader, out io.Writer, local Local) error {
	if _, err := io.WriteString(out, greeting); err != nil {
		return err
	}
	reader := bufio.NewReader(in)
	if _, err := reader.Peek(1); err != nil {
		return errors.New("stdin is closed; docker exec and kubectl exec need -i")
	}

	mux := http.NewServeMux()
	mux.HandleFunc(routeMachine, func(w http.ResponseWriter, r *http.Request) {
		machine, err := local.Describe(r.URL.Query().Get("dir"), r.URL.Query().Get("workspace"))
		machine.Time = time.Now()
		answer(w, machine, err)
	})
	mux.HandleFunc(routeShutdown, func(w http.ResponseWriter, r *http.Request) {
		answer(w, api.Empty{}, local.Shutdown(r.Context(), api.ShutdownRequest{Confirmed: r.URL.Query().Has("confirmed")}))
	})
	mux.HandleFunc(routeDaemon, func(w http.ResponseWriter, r *http.Request) {
		daemon, err := local.Dial(r.Context(), r.URL.Query().Has("start"))
		if err != nil {
			answer(w, nil, err)
			return
		}
		relay(w, r, daemon)
	})

	server := &http.Server{Handler: mux, Protocols: protocols(), HTTP2: http2Config()}
	if err := server.Serve(newOnlyConn(reader, out)); !errors.Is(err, net.ErrClosed) {
		return err
	}
	return nil
}

// answer sends a value, or an error. A failed write means that nobody is left to tell.
func answer(w http.ResponseWriter, value any, err error) {
	if err != nil {
		w.WriteHeader(api.KindOf(err).HTTPStatus())
		value = api.ErrorOf(err)
	}
	_ = json.NewEncoder(w).Encode(value)
}

// relay copies both ways until either side ends, which is how the other learns of it.
func relay(w http.ResponseWriter, r *http.Request, daemon net.Conn) {
	defer daemon.Close()
	defer context.AfterFunc(r.Context(), func() { daemon.Close() })()
	controller := http.NewResponseController(w)
	if controller.Flush() != nil {
		return
	}
	go func() {
		// After a failed write the daemon's last answer may be unread, so only the caller's end closes.
		if _, err := io.Copy(daemon, r.Body); err == nil {
			daemon.Close()
		}
	}()
	_, _ = io.Copy(flusher{w, controller}, daemon)
}

type flusher struct {
	w          io.Writer
	controller *http.ResponseController
}

func (f flusher) Write(p []byte) (int, error) {
	n, err := f.w.Write(p)
	if err == nil {
		err = f.controller.Flush()
	}
	return n, err
}

// onlyConn is a listener of one connection, which is itself. Closing either closes both.
type onlyConn struct {
	io.Reader
	io.Writer
	accepted bool
	closed   chan struct{}
	closing  sync.Once
}

func newOnlyConn(in io.Reader, out io.Writer) *onlyConn {
	return &onlyConn{Reader: in, Writer: out, closed: make(chan struct{})}
}

func (c *onlyConn) Accept() (net.Conn, error) {
	if !c.accepted {
		c.accepted = true
		return stdioConn{c}, nil
	}
	<-c.closed
	return nil, net.ErrClosed
}

func (c *onlyConn) Addr() net.Addr { return stdioAddr{} }

func (c *onlyConn) Close() error {
	c.closing.Do(func() { close(c.closed) })
	return nil
}
