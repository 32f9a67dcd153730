//go:build unix

package logfile

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// openFile spares the system calls with which os.OpenFile tries to make a file
// pollable, and follows no link: a log is never one.
func openFile(path string, flag int) (*os.File, error) {
	for {
		fd, err := unix.Open(path, flag|unix.O_CLOEXEC|unix.O_NOFOLLOW, 0o600)
		if err == nil {
			return os.NewFile(uintptr(fd), path), nil
		}
		if !errors.Is(err, unix.EINTR) {
			return nil, &os.PathError{Op: "open", Path: path, Err: err}
		}
	}
}

// deleted reports whether an open file has lost its name.
func deleted(file *os.File) bool {
	var stat unix.Stat_t
	return unix.Fstat(int(file.Fd()), &stat) == nil && stat.Nlink == 0
}

func openReplaceable(path string) (*os.File, error) { return openFile(path, os.O_RDONLY) }

func replace(draft, path string) error { return os.Rename(draft, path) }
