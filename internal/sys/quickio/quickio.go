// Package quickio reads and writes sockets and pipes without waking other threads.
//
// An ordinary system call in an idle Go process wakes the runtime's monitor
// thread, in case the call blocks. That costs a process which only passes small
// messages on several times more than its work does. A call on a non-blocking
// descriptor cannot block, so it is made here without telling the runtime.
package quickio

import (
	"io"
	"syscall"
)

// Conn is a connection or file. Where quick calls are not possible it behaves as the one that it wraps.
type Conn struct {
	io.ReadWriteCloser
	raw syscall.RawConn // nil unless the descriptor is non-blocking
}

// Wrap takes over conn.
func Wrap(conn io.ReadWriteCloser) *Conn { return &Conn{conn, rawOf(conn)} }

func (c *Conn) Read(p []byte) (n int, err error) {
	if c.raw == nil || len(p) == 0 {
		return c.ReadWriteCloser.Read(p)
	}
	if waitErr := c.raw.Read(func(fd uintptr) bool {
		n, err = read(fd, p)
		return err != syscall.EAGAIN //nolint:errorlint // a bare errno
	}); waitErr != nil {
		return 0, waitErr
	}
	if n == 0 && err == nil {
		err = io.EOF
	}
	return n, err
}

func (c *Conn) Write(p []byte) (int, error) {
	n := c.TryWrite(p)
	if n == len(p) {
		return n, nil
	}
	more, err := c.ReadWriteCloser.Write(p[n:])
	return n + more, err
}

// TryWrite writes as much of p as there is room for, and returns how much that
// was. It waits only for another write that is under way, and leaves errors for Write to find.
func (c *Conn) TryWrite(p []byte) (n int) {
	if c.raw != nil && len(p) > 0 {
		_ = c.raw.Write(func(fd uintptr) bool {
			n, _ = write(fd, p)
			return true
		})
	}
	return n
}
