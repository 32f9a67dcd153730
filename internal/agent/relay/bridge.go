package relay

import (
	"context"
	"encoding/json"
	"io"
	"sync"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/agent/jsonrpc"
)

const (
	// bridgeLine is more than any limit that the daemon would be given; it enforces its own.
	bridgeLine = 256 << 20
	// lastReplies is how long a bridge waits for open calls once its input has ended.
	lastReplies = 10 * time.Second
	// redialPause keeps a daemon that hangs up at once from being dialled in a tight loop.
	redialPause = 100 * time.Millisecond
)

// Dial connects to a hub. session is nil the first time.
type Dial func(ctx context.Context, session *api.MCPSession) (io.ReadWriteCloser, error)

// bridge is the state of a [Bridge].
type bridge struct {
	out     io.Writer
	writing sync.Mutex

	mu sync.Mutex
	// connected wakes the input when there is a connection again.
	connected *sync.Cond
	conn      io.ReadWriteCloser
	session   api.MCPSession
	// open holds the host's unanswered requests, by id.
	open       map[string]jsonrpc.Message
	inputEnded bool
	finish     context.CancelFunc
	finished   bool
}

// Bridge joins a host's stdio to a hub until in ends. When the connection is
// cut it fails the calls in flight, which are never replayed, and dials again.
func Bridge(ctx context.Context, in io.Reader, out io.Writer, dial Dial) error {
	conn, err := dial(ctx, nil)
	if err != nil {
		return err
	}
	ctx, finish := context.WithCancel(ctx)
	defer finish()
	b := &bridge{out: out, open: map[string]jsonrpc.Message{}, finish: finish}
	b.connected = sync.NewCond(&b.mu)
	context.AfterFunc(ctx, func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.finished = true
		b.connected.Broadcast()
	})
	go b.readHost(in)

	for {
		session := b.carry(ctx, conn)
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(redialPause):
		}
		if conn, err = dial(ctx, &session); ctx.Err() != nil && err != nil {
			return nil
		} else if err != nil {
			return err
		}
	}
}

// carry serves one connection, and returns what the host had set up when it ended.
func (b *bridge) carry(ctx context.Context, conn io.ReadWriteCloser) api.MCPSession {
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	b.mu.Lock()
	b.conn = conn
	b.connected.Broadcast()
	b.mu.Unlock()

	_ = jsonrpc.Scan(conn, bridgeLine, b.fromHub)
	_ = conn.Close()

	b.mu.Lock()
	lost, session := b.open, b.session
	b.conn, b.open = nil, map[string]jsonrpc.Message{}
	if b.inputEnded {
		defer b.finish()
	}
	b.mu.Unlock()
	for id := range lost {
		b.write(jsonrpc.Failure(json.RawMessage(id), jsonrpc.CodeInternal,
			"tend: the connection to the daemon was cut during this call, which may or may not have run; the next call will work").Line())
	}
	return session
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

func (b *bridge) readHost(in io.Reader) {
	_ = jsonrpc.Scan(in, bridgeLine, b.fromHost)
	b.mu.Lock()
	defer b.mu.Unlock()
	b.inputEnded = true
	if b.done() {
		b.finish()
	} else {
		time.AfterFunc(lastReplies, b.finish)
	}
}

func (b *bridge) fromHost(line jsonrpc.Line) {
	m, refusal := parseFromHost(line, bridgeLine)
	if refusal != nil {
		b.write(refusal.Line())
		return
	}
	b.mu.Lock()
	for b.conn == nil && !b.finished {
		b.connected.Wait()
	}
	conn := b.conn
	if m.IsRequest() {
		request := setupOf(m)
		request.Method = m.Method
		b.open[jsonrpc.Key(m.ID)] = request
	} else if m.Method == methodCancelled {
		delete(b.open, jsonrpc.Key(jsonrpc.Get(m.Params, "requestId")))
	}
	b.mu.Unlock()
	if conn != nil {
		// A failed write means a cut, which the reading side sees too.
		_, _ = conn.Write(m.Line())
	}
}
