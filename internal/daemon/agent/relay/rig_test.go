package relay

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/wire/jsonrpc"
)

// inbox collects what one end of a conversation was sent.
type inbox struct {
	t        *testing.T
	messages chan jsonrpc.Message
}

func newInbox(t *testing.T) inbox { return inbox{t, make(chan jsonrpc.Message, 100)} }

func (i inbox) put(line []byte) {
	m, err := jsonrpc.Parse(line)
	if err != nil {
		i.t.Errorf("%s: %v", line, err)
	}
	i.messages <- m
}

// next returns the next message, which must hold every one of parts.
func (i inbox) next(parts ...string) jsonrpc.Message {
	i.t.Helper()
	select {
	case m := <-i.messages:
		for _, part := range parts {
			if !strings.Contains(string(m.Line()), part) {
				i.t.Fatalf("got %s want %s in it", m.Line(), part)
			}
		}
		return m
	case <-time.After(time.Hour):
		i.t.Fatalf("nothing came; want %q", parts)
		return jsonrpc.Message{}
	}
}

func (i inbox) quiet() {
	i.t.Helper()
	if synctest.Wait(); len(i.messages) > 0 {
		i.t.Fatalf("got %s want nothing", (<-i.messages).Line())
	}
}

// run plays a server's run.
type run struct {
	inbox
	link  *Link
	saved State
}

func (r *run) Send(line []byte) error {
	r.put(line)
	return nil
}

func (r *run) Save(s State) { r.saved = s }

func (r *run) say(format string, args ...any) bool {
	m, _ := jsonrpc.Parse(fmt.Appendf(nil, format, args...))
	return r.link.Receive(m)
}

func (r *run) answer(m jsonrpc.Message, result string) { r.say(`{"id":%s,"result":%s}`, m.ID, result) }

// greetOld makes the handshake of a server that has initialize.
func (r *run) greetOld() *run {
	r.t.Helper()
	r.say(`{"id":%s,"error":{"code":-32601}}`, r.next(methodDiscover).ID)
	r.answer(r.next(methodInitialize, `"capabilities":{}`), `{"protocolVersion":"2025-11-25","serverInfo":{"name":"s"}}`)
	r.next(methodInitialized)
	return r
}

const discovery = `{"supportedVersions":["2026-07-28"],"capabilities":{"tools":{"listChanged":true}}}`

var errExited = errors.New("it exited")

// rig is a hub on virtual time.
type rig struct {
	*Hub
	t    *testing.T
	runs int
}

func rigged(t *testing.T, sole bool, test func(*testing.T, *rig)) {
	synctest.Test(t, func(t *testing.T) {
		test(t, &rig{t: t, Hub: NewHub(Options{
			Name: "s", Sole: sole, MaxLine: 1 << 10, ProbeTimeout: 3 * time.Second, HandshakeTimeout: time.Minute,
			Wake: func(context.Context) error { return nil },
		})})
	})
}

func (g *rig) start(protocol api.Protocol, saved State) *run {
	g.runs++
	r := &run{inbox: newInbox(g.t)}
	r.link = g.Attach(fmt.Sprint("run", g.runs), protocol, r, saved)
	go func() { _ = r.link.Handshake(g.t.Context()) }()
	return r
}

func (g *rig) startMCP() *run { return g.start(api.ProtocolMCP, State{}) }

// call makes a call in the background; its outcome arrives as a message.
func (g *rig) call(method string) inbox {
	result := newInbox(g.t)
	go func() {
		reply, err := g.Call(g.t.Context(), method, empty(), 30*time.Second)
		if err != nil {
			reply = jsonrpc.Failure(nil, 0, err.Error())
		}
		result.messages <- reply
	}()
	return result
}

// host plays a host that is connected through a bridge.
type host struct {
	inbox
	stdin *io.PipeWriter
	conns chan net.Conn
	done  chan error
	// stopped stands for a tend that only a dial which may start it reaches.
	stopped atomic.Bool
}

func (h *host) Write(line []byte) (int, error) {
	h.put(line)
	return len(line), nil
}

func (g *rig) connect() *host {
	in, stdin := io.Pipe()
	h := &host{inbox: newInbox(g.t), stdin: stdin, conns: make(chan net.Conn, 10), done: make(chan error, 1)}
	g.t.Cleanup(func() { _ = stdin.Close() })
	go func() {
		h.done <- Bridge(g.t.Context(), in, h, func(_ context.Context, session *api.MCPSession, start bool) (io.ReadWriteCloser, error) {
			if h.stopped.Load() && !start {
				return nil, api.Errorf(api.Unavailable, "tend is not running")
			}
			near, far := net.Pipe()
			if session == nil {
				session = &api.MCPSession{}
			}
			go g.Serve(g.t.Context(), far, *session)
			h.conns <- far
			return near, nil
		})
	}()
	return h
}

func (h *host) say(format string, args ...any) { fmt.Fprintf(h.stdin, format+"\n", args...) }

func (h *host) ask(id int, method, params string) {
	h.say(`{"id":%d,"method":%q,"params":%s}`, id, method, json.RawMessage(params))
}

// join connects a host of the handshake's era to a shared server.
func (g *rig) join() *host {
	h := g.connect()
	h.ask(0, methodInitialize, `{"protocolVersion":"2025-06-18","capabilities":{"roots":{}}}`)
	h.next(`"id":0`, `"protocolVersion":"2025-06-18"`, `"name":"s"`)
	h.say(`{"method":%q}`, methodInitialized)
	return h
}
