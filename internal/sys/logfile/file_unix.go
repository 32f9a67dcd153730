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

// emptyIfDiskIsFull frees a file's room at once, which deleting it doesn't while
// a stalled reader has it open. A file that someone has linked to is theirs too.
func emptyIfDiskIsFull(path string) {
	const fullBelow = 1 << 20
	var disk unix.Statfs_t
	if unix.Statfs(path, &disk) != nil || disk.Bavail*uint64(disk.Bsize) >= fullBelow {
		return
	}
	file, err := openFile(path, os.O_WRONLY|unix.O_NONBLOCK)
	if err != nil {
		return
	}
	defer file.Close()
	var stat unix.Stat_t
	if unix.Fstat(int(file.Fd()), &stat) == nil && stat.Nlink == 1 {
		_ = file.Truncate(0) // the room then comes when its readers have gone
	}
}
