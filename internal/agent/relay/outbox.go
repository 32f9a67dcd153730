package relay

import (
	"sync"

	"github.com/tend/tend/internal/quickio"
)

// outbox writes to a client without ever making the writer wait, so that one
// client that doesn't read holds up no other. Past its limit it hangs up.
type outbox struct {
	conn  *quickio.Conn
	limit int

	mu       sync.Mutex
	queue    [][]byte
	size     int
	draining bool
	closed   bool
}

func newOutbox(conn *quickio.Conn, limit int) *outbox { return &outbox{conn: conn, limit: limit} }

func (o *outbox) put(line []byte) {
	o.mu.Lock()
	defer o.mu.Unlock()
	switch {
	case o.closed:
	case o.size > o.limit:
		o.hangUp()
	default:
		if !o.draining {
			if line = line[o.conn.TryWrite(line):]; len(line) == 0 {
				return
			}
		}
		o.queue, o.size = append(o.queue, line), o.size+len(line)
		if !o.draining {
			o.draining = true
			go o.drain()
		}
	}
}

func (o *outbox) drain() {
	o.mu.Lock()
	defer o.mu.Unlock()
	for len(o.queue) > 0 {
		line := o.queue[0]
		o.queue[0], o.queue = nil, o.queue[1:]
		o.mu.Unlock()
		_, err := o.conn.Write(line)
		o.mu.Lock()
		if o.size -= len(line); err != nil {
			o.hangUp()
		}
	}
	o.draining = false
}

func (o *outbox) close() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.hangUp()
}

func (o *outbox) hangUp() {
	if !o.closed {
		o.closed, o.queue = true, nil
		_ = o.conn.Close()
	}
}
