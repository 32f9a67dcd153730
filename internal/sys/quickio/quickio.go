// Package quickio writes to sockets and pipes without making the caller wait for the reader.
package quickio

import (
	"io"
	"syscall"
)

// Conn is a connection or file.
// Where a write cannot be tried without waiting, TryWrite writes nothing.
type Conn struct {
	io.ReadWriteCloser
	raw syscall.RawConn // nil unless the descriptor is non-blocking
}

// Wrap takes over conn.
func Wrap(conn io.ReadWriteCloser) *Conn { return &Conn{conn, rawOf(conn)} }

// TryWrite writes as much of p as there is room for, and returns how much that
// was. It waits only for another write that is under way, and leaves errors for Write to find.
func (c *Conn) TryWrite(p []byte) (n int) {
	if c.raw != nil && len(p) > 0 {
		_ = c.raw.Write(func(fd uintptr) bool {
			n = write(fd, p)
			return true
		})
	}
	return n
}
