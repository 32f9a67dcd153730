//go:build unix

package tend

import (
	"errors"
	"net"
	"syscall"
)

// hungUp reports whether the daemon has closed an idle connection. A write would
// tell too, but raises SIGPIPE, which the program may be listening for.
func hungUp(conn net.Conn) bool {
	socket, ok := conn.(syscall.Conn)
	if !ok {
		return false
	}
	var read error
	raw, err := socket.SyscallConn()
	if err == nil {
		err = raw.Control(func(fd uintptr) { _, read = syscall.Read(int(fd), make([]byte, 1)) })
	}
	return err != nil || !errors.Is(read, syscall.EAGAIN)
}
