//go:build !linux

package quickio

import (
	"io"
	"os"
	"syscall"
)

func rawOf(io.ReadWriteCloser) syscall.RawConn { return nil }

func write(uintptr, []byte) int { return 0 }

// ReadCached reports false.
func ReadCached(*os.File, []byte, int64) bool { return false }

// Stdio returns file as it is.
func Stdio(file *os.File) (stream io.ReadWriter, restore func()) { return file, func() {} }
