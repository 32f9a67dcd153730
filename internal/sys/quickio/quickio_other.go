//go:build !linux

package quickio

import (
	"errors"
	"io"
	"os"
	"syscall"
)

// Only Linux promises that system calls made by number keep their meaning.
func rawOf(io.ReadWriteCloser) syscall.RawConn { return nil }

func read(uintptr, []byte) (int, error)  { return 0, errors.ErrUnsupported }
func write(uintptr, []byte) (int, error) { return 0, errors.ErrUnsupported }

// ReadCached reports false.
func ReadCached(*os.File, []byte, int64) bool { return false }

// Stdio returns file as it is.
func Stdio(file *os.File) (stream io.ReadWriter, restore func()) { return file, func() {} }
