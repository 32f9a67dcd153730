package quickio

import (
	"io"
	"sync"
)

// A Queue writes messages whole and in order, and never makes its caller wait.
// What can't be written at once is left to a goroutine, which exists only while
// there is something to write. It is safe for concurrent use.
type Queue struct {
	out   io.WriteCloser
	ended func()

	mu       sync.Mutex
	messages [][]byte
	size     int // of the messages, and of the one being written
	writing  bool
	closed   bool // to more messages; out follows once the last is written
}

// NewQueue takes over out. It calls ended once it has closed out by itself: after
// a write that failed, or after the last message before [Queue.Finish].
func NewQueue(out io.WriteCloser, ended func()) *Queue { return &Queue{out: out, ended: ended} }

// Put takes over a message, unless the queue is closed, and reports whether it did.
func (q *Queue) Put(message []byte) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.closed {
		return false
	}
	if conn, ok := q.out.(*Conn); ok && !q.writing {
		message = message[conn.TryWrite(message):]
	}
	if len(message) > 0 {
		q.messages, q.size = append(q.messages, message), q.size+len(message)
		q.startWriting()
	}
	return true
}

// Size returns how many bytes have yet to be written.
func (q *Queue) Size() int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.size
}

// Finish closes the queue, and its writer after what is queued.
func (q *Queue) Finish() {
	q.mu.Lock()
	defer q.mu.Unlock()
	if !q.closed {
		q.closed = true
		q.startWriting()
	}
}

// Close closes the queue and its writer now, which interrupts a write that nobody will read.
func (q *Queue) Close() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.closed = true
	_ = q.out.Close()
}

func (q *Queue) startWriting() {
	if !q.writing {
		q.writing = true
		go q.write()
	}
}

func (q *Queue) write() {
	q.mu.Lock()
	defer q.mu.Unlock()
	for len(q.messages) > 0 {
		message := q.messages[0]
		q.messages[0], q.messages = nil, q.messages[1:]
		q.mu.Unlock()
		_, err := q.out.Write(message)
		q.mu.Lock()
		if q.size -= len(message); err != nil {
			q.messages, q.size, q.closed = nil, 0, true
		}
	}
	if q.writing, q.messages = false, nil; q.closed {
		_ = q.out.Close()
		q.ended()
	}
}
