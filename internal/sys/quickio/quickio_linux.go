package quickio

import (
	"io"
	"os"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

func rawOf(conn io.ReadWriteCloser) syscall.RawConn {
	source, ok := conn.(syscall.Conn)
	if !ok {
		return nil
	}
	raw, err := source.SyscallConn()
	if err != nil {
		return nil
	}
	flags := 0
	if raw.Control(func(fd uintptr) { flags, err = unix.FcntlInt(fd, unix.F_GETFL, 0) }) != nil || err != nil || flags&unix.O_NONBLOCK == 0 {
		return nil
	}
	return raw
}

func write(fd uintptr, p []byte) int {
	n, _ := unix.Write(int(fd), p)
	return max(n, 0)
}

// ReadCached fills p from a file at off, if all of that is in memory, and reports whether it did.
func ReadCached(file *os.File, p []byte, off int64) (filled bool) {
	raw, err := file.SyscallConn()
	if err != nil || len(p) == 0 || unsafe.Sizeof(uintptr(0)) < 8 {
		return false
	}
	vector := unix.Iovec{Base: &p[0]}
	vector.SetLen(len(p))
	_ = raw.Control(func(fd uintptr) {
		n, _, errno := unix.RawSyscall6(unix.SYS_PREADV2, fd, uintptr(unsafe.Pointer(&vector)), 1, uintptr(off), 0, unix.RWF_NOWAIT)
		filled = errno == 0 && int(n) == len(p)
	})
	return filled
}

// Stdio returns a form of a standard stream whose reads hold no thread, if it is a pipe
// or socket, else the stream itself. The mode that this sets is shared with whoever else
// holds the stream, so call restore before exiting.
func Stdio(file *os.File) (stream io.ReadWriter, restore func()) {
	info, err := file.Stat()
	if err != nil || info.Mode()&(os.ModeNamedPipe|os.ModeSocket) == 0 {
		return file, func() {}
	}
	if conn := Wrap(file); conn.raw != nil {
		return conn, func() {}
	}
	original := int(file.Fd())
	fd, err := unix.FcntlInt(uintptr(original), unix.F_DUPFD_CLOEXEC, 3)
	if err != nil {
		return file, func() {}
	}
	_ = unix.SetNonblock(fd, true) // if it fails, Wrap sees that
	conn := Wrap(os.NewFile(uintptr(fd), file.Name()))
	return conn, func() {
		_ = conn.Close()
		_ = unix.SetNonblock(original, false)
	}
}
