package home

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net"
	"runtime"
	"strings"
	"sync"
	"time"
	"unsafe"

	"github.com/Microsoft/go-winio"
	"golang.org/x/sys/windows"
)

func (d Dir) pipeName(user *windows.SID) string {
	sum := sha256.Sum256([]byte(user.String() + strings.ToLower(string(d))))
	return fmt.Sprintf(`\\.\pipe\tend-%x`, sum[:16])
}

// Listen opens the API's named pipe, for this user alone. The caller must hold the daemon's lock.
func (d Dir) Listen() (net.Listener, error) {
	user, err := currentUser()
	if err != nil {
		return nil, err
	}
	l := &pipeListener{name: d.pipeName(user)}
	if l.security, err = windows.SecurityDescriptorFromString(fmt.Sprintf("O:%sD:P(A;;GA;;;%[1]s)", user)); err != nil {
		return nil, err
	}
	if l.next, err = l.newInstance(windows.FILE_FLAG_FIRST_PIPE_INSTANCE); err != nil {
		return nil, fmt.Errorf("cannot listen on %s: %w", l.name, err)
	}
	return l, nil
}

// pipeListener always has an instance of the pipe waiting for a client. That of
// go-winio holds an idle instance too, to which Wine connects clients for ever.
type pipeListener struct {
	name     string
	security *windows.SECURITY_DESCRIPTOR

	mu   sync.Mutex
	next windows.Handle // 0 once closed
}

func (l *pipeListener) newInstance(flags uint32) (windows.Handle, error) {
	const bufferSize = 64 << 10
	attributes := &windows.SecurityAttributes{SecurityDescriptor: l.security}
	attributes.Length = uint32(unsafe.Sizeof(*attributes))
	return windows.CreateNamedPipe(windows.StringToUTF16Ptr(l.name), flags|windows.PIPE_ACCESS_DUPLEX|windows.FILE_FLAG_OVERLAPPED,
		windows.PIPE_REJECT_REMOTE_CLIENTS, windows.PIPE_UNLIMITED_INSTANCES, bufferSize, bufferSize, 0, attributes)
}

// Accept is for one goroutine at a time.
func (l *pipeListener) Accept() (net.Conn, error) {
	event, err := windows.CreateEvent(nil, 1, 0, nil)
	if err != nil {
		return nil, err
	}
	defer func() { _ = windows.CloseHandle(event) }()
	// The system writes to it later, so it must not move with the stack.
	connecting := &windows.Overlapped{HEvent: event}
	var pinner runtime.Pinner
	pinner.Pin(connecting)
	defer pinner.Unpin()

	l.mu.Lock()
	defer l.mu.Unlock()
	// Any other result means a client has come, and if it has gone again, reading will tell.
	if l.next != 0 && errors.Is(windows.ConnectNamedPipe(l.next, connecting), windows.ERROR_IO_PENDING) {
		l.mu.Unlock()
		_, _ = windows.WaitForSingleObject(event, windows.INFINITE)
		l.mu.Lock()
	}
	if l.next == 0 {
		return nil, net.ErrClosed
	}
	fresh, err := l.newInstance(0)
	if err != nil {
		return nil, err
	}
	connected := l.next
	l.next = fresh
	file, err := winio.NewOpenFile(connected)
	if err != nil {
		_ = windows.CloseHandle(connected)
		return nil, err
	}
	return pipeConn{file.(pipeFile), l.Addr()}, nil
}

func (l *pipeListener) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.next != 0 {
		_, _ = windows.CancelIoEx(l.next, nil), windows.CloseHandle(l.next)
		l.next = 0
	}
	return nil
}

func (l *pipeListener) Addr() net.Addr { return &net.UnixAddr{Net: "pipe", Name: l.name} }

type pipeFile interface {
	io.ReadWriteCloser
	Fd() uintptr
	SetReadDeadline(time.Time) error
	SetWriteDeadline(time.Time) error
}

type pipeConn struct {
	pipeFile
	address net.Addr
}

func (c pipeConn) LocalAddr() net.Addr  { return c.address }
func (c pipeConn) RemoteAddr() net.Addr { return c.address }

func (c pipeConn) SetDeadline(t time.Time) error {
	return errors.Join(c.SetReadDeadline(t), c.SetWriteDeadline(t))
}

// Dial connects to the API's named pipe. Anyone may take a pipe's name first, and
// a client sends its whole environment, so it refuses another user's.
func (d Dir) Dial(ctx context.Context) (net.Conn, error) {
	user, err := currentUser()
	if err != nil {
		return nil, err
	}
	conn, err := winio.DialPipeContext(ctx, d.pipeName(user))
	if err != nil {
		return nil, err
	}
	security, err := windows.GetSecurityInfo(handleOf(conn), windows.SE_KERNEL_OBJECT, windows.OWNER_SECURITY_INFORMATION)
	if err == nil {
		err = checkOwner(security, user)
	}
	if err != nil {
		_ = conn.Close()
		return nil, fmt.Errorf("cannot trust the pipe %s: %w", d.pipeName(user), err)
	}
	return conn, nil
}

func handleOf(conn net.Conn) windows.Handle {
	if pipe, ok := conn.(interface{ Fd() uintptr }); ok {
		return windows.Handle(pipe.Fd())
	}
	return windows.InvalidHandle
}

// PeerPID returns the pid of the client at the other end of an API connection.
func PeerPID(conn net.Conn) (int, error) {
	var pid uint32
	err := windows.GetNamedPipeClientProcessId(handleOf(conn), &pid)
	return int(pid), err
}
