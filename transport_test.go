//go:build unix

package tend

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
)

// localServer serves handler on a socket, and returns a transport to it and a count of its connections.
func localServer(t *testing.T, handler http.HandlerFunc) (server *httptest.Server, transport *localTransport, dials *atomic.Int32) {
	dir, err := os.MkdirTemp("", "socket") // a test's own folder may be too long for a socket's address
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { os.RemoveAll(dir) })
	listener, err := net.Listen("unix", filepath.Join(dir, "s"))
	if err != nil {
		t.Fatal(err)
	}
	server = &httptest.Server{Listener: listener, Config: &http.Server{Handler: handler}}
	server.Start()
	t.Cleanup(server.Close)
	dials = new(atomic.Int32)
	transport = &localTransport{dial: func(context.Context) (net.Conn, error) {
		dials.Add(1)
		return net.Dial("unix", listener.Addr().String())
	}}
	t.Cleanup(transport.CloseIdleConnections)
	return server, transport, dials
}

func posting(ctx context.Context, body string) *http.Request {
	request, _ := http.NewRequestWithContext(ctx, http.MethodPost, "http://tend/", strings.NewReader(body))
	return request
}

// answer returns the body of the response, or the error's text.
func answer(transport *localTransport, body string) string {
	response, err := transport.RoundTrip(posting(context.Background(), body))
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return string(text)
}

func TestAConnectionIsReusedUntilTheDaemonHasClosedIt(t *testing.T) {
	server, transport, dials := localServer(t, func(w http.ResponseWriter, r *http.Request) { _, _ = io.Copy(w, r.Body) })
	for i, want := range []int32{1, 1, 2, 2} {
		if i == 2 {
			server.CloseClientConnections()
		}
		if got := answer(transport, "hello"); got != "hello" || dials.Load() != want {
			t.Fatalf("call %d got %q after %d dials, want %d", i, got, dials.Load(), want)
		}
	}
}

func TestARequestThatMayHaveRunIsNotSentAgain(t *testing.T) {
	var calls atomic.Int32
	_, transport, _ := localServer(t, func(http.ResponseWriter, *http.Request) {
		if calls.Add(1) == 2 {
			panic(http.ErrAbortHandler)
		}
	})
	answer(transport, "first")
	if got := answer(transport, "cut"); got == "" || calls.Load() != 2 {
		t.Errorf("got %q after %d calls", got, calls.Load())
	}
}

func TestARefusalArrivesThoughTheRequestWasNotRead(t *testing.T) {
	_, transport, _ := localServer(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "too large") })
	if got := answer(transport, strings.Repeat("x", 8<<20)); got != "too large" {
		t.Errorf("got %q", got)
	}
}

func TestCancellingEndsAStreamOnBothSides(t *testing.T) {
	left := make(chan struct{})
	_, transport, _ := localServer(t, func(w http.ResponseWriter, r *http.Request) {
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
		close(left)
	})
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	response, err := transport.RoundTrip(posting(ctx, ""))
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	cancel()
	if _, err := io.ReadAll(response.Body); !errors.Is(err, context.Canceled) {
		t.Errorf("the read ended with %v", err)
	}
	<-left
}
