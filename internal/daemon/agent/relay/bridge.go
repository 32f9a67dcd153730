package relay

import (
	"context"
	"encoding/json"
	"io"
	"sync"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/wire/jsonrpc"
)

const (
	// bridgeLine is more than any limit that the daemon would be given; it enforces its own.
	bridgeLine = 256 << 20
	// lastReplies is how long a bridge waits for open calls once its input has ended.
	lastReplies = 10 * time.Second
	// redialPause keeps a daemon that hangs up at once from being dialled in a tight loop.
	redialPause = 100 * time.Millisecond
)

// Dial connects to a hub. session is nil the first time. Unless start is set, it starts no daemon.
type Dial func(ctx context.Context, session *api.MCPSession, start bool) (io.ReadWriteCloser, error)

// bridge is the state of a [Bridge].
type bridge struct {
	out     io.Writer
	writing sync.Mutex
	finish  context.CancelFunc
	// unsent takes the requests that come while there is no connection.
	unsent chan jsonrpc.Message

	mu   sync.Mutex
	conn io.ReadWriteCloser
	// connected is closed once conn is set again.
	connected chan struct{}
	session   api.MCPSession
	// open holds the host's unanswered requests, by id.
	open       map[string]jsonrpc.Message
	inputEnded bool
}

// Bridge joins a host's stdio to a hub until in ends. When the connection is
// cut it fails the calls in flight, which are never replayed, and dials again.
func Bridge(ctx context.Context, in io.Reader, out io.Writer, dial Dial) error {
	conn, err := dial(ctx, nil, true)
	if err != nil {
		return err
	}
	ctx, finish := context.WithCancel(ctx)
	defer finish()
	b := &bridge{out: out, finish: finish, conn: conn, open: map[string]jsonrpc.Message{}, unsent: make(chan jsonrpc.Message)}
	go b.readHost(ctx, in)
	for conn != nil {
		session := b.carry(ctx, conn)
		conn = b.redial(ctx, dial, session)
	}
	return nil
}

// carry serves one connection, and returns what the host had set up when it ended.
func (b *bridge) carry(ctx context.Context, conn io.ReadWriteCloser) api.MCPSession {
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	_ = jsonrpc.Scan(conn, bridgeLine, b.fromHub)
	_ = conn.Close()

	b.mu.Lock()
	lost, session := b.open, b.session
	b.conn, b.connected, b.open = nil, make(chan struct{}), map[string]jsonrpc.Message{}
	if b.inputEnded {
		defer b.finish()
	}
	b.mu.Unlock()
	for id := range lost {
		b.fail(json.RawMessage(id), "the connection to the daemon was cut during this call, which may or may not have run; try again")
	}
	return session
}

// redial returns a new connection, or nil once ctx has ended. If tend was stopped
// on purpose, it stays so until the host has something to ask.
func (b *bridge) redial(ctx context.Context, dial Dial, session api.MCPSession) io.ReadWriteCloser {
	select {
	case <-ctx.Done():
		return nil
	case <-time.After(redialPause):
	}
	var first jsonrpc.Message
	conn, err := dial(ctx, &session, false)
	for err != nil {
		select {
		case <-ctx.Done():
			return nil
		case first = <-b.unsent:
		}
		if conn, err = dial(ctx, &session, true); err != nil {
			b.fail(first.ID, err.Error())
		}
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if first.ID != nil {
		b.track(first)
		_, _ = conn.Write(first.Line())
	}
	b.conn = conn
	close(b.connected)
	return conn
}

func (b *bridge) fail(id json.RawMessage, cause string) {
	b.write(jsonrpc.Failure(id, jsonrpc.CodeInternal, "tend: "+cause).Line())
}

func (b *bridge) fromHub(line jsonrpc.Line) {
	m, err := jsonrpc.Parse(line.Data)
	if err != nil {
		return // the piece of a message that a cut left
	}
	b.mu.Lock()
	if key := jsonrpc.Key(m.ID); m.IsReply() {
		if m.Error == nil {
			record(&b.session, b.open[key])
		}
		delete(b.open, key)
	}
	done := b.done()
	b.mu.Unlock()
	b.write(append(line.Data[:len(line.Data):len(line.Data)], '\n'))
	if done {
		b.finish()
	}
}

func (b *bridge) write(line []byte) {
	b.writing.Lock()
	defer b.writing.Unlock()
	if _, err := b.out.Write(line); err != nil {
		b.finish()
	}
}

// done reports whether the host has no more to say, and nothing more to hear. The caller holds the lock.
func (b *bridge) done() bool {
	if !b.inputEnded {
		return false
	}
	for _, request := range b.open {
		if request.Method != methodListen {
			return false
		}
	}
	return true
}

func (b *bridge) readHost(ctx context.Context, in io.Reader) {
	_ = jsonrpc.Scan(in, bridgeLine, func(line jsonrpc.Line) {
		if m, refusal := parseFromHost(line, bridgeLine); refusal != nil {
			b.write(refusal.Line())
		} else {
			b.fromHost(ctx, m)
		}
	})
	b.mu.Lock()
	defer b.mu.Unlock()
	b.inputEnded = true
	if b.done() {
		b.finish()
	} else {
		time.AfterFunc(lastReplies, b.finish)
	}
}

func (b *bridge) fromHost(ctx context.Context, m jsonrpc.Message) {
	for {
		b.mu.Lock()
		conn, connected := b.conn, b.connected
		if conn != nil {
			b.track(m)
		}
		b.mu.Unlock()
		if conn != nil {
			_, _ = conn.Write(m.Line()) // a failure means a cut, which the reading side sees too
			return
		} else if !m.IsRequest() {
			return // it is about calls that the cut has already ended
		}
		select {
		case <-connected:
		case b.unsent <- m:
			return
		case <-ctx.Done():
			return
		}
	}
}

// track notes a message that is about to be sent. The caller holds the lock.
func (b *bridge) track(m jsonrpc.Message) {
	if m.IsRequest() {
		request := setupOf(m)
		request.Method = m.Method
		b.open[jsonrpc.Key(m.ID)] = request
	} else if m.Method == methodCancelled {
		delete(b.open, jsonrpc.Key(jsonrpc.Get(m.Params, "requestId")))
	}
}
