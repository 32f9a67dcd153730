package home

import (
	"os"
	"path/filepath"
	"strconv"

	"golang.org/x/sys/unix"
)

func shortAlias(dir string) (alias string, done func(), err error) {
	fd, err := unix.Open(dir, unix.O_PATH|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return "", nil, err
	}
	return "/proc/self/fd/" + strconv.Itoa(fd), func() { _ = unix.Close(fd) }, nil
}

// awaitChange returns a function that blocks until the file may have been touched, deleted or moved.
func awaitChange(file *os.File) (wait func() error, done func(), err error) {
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err != nil {
		return nil, nil, err
	}
	events := os.NewFile(uintptr(fd), "inotify")
	if _, err = unix.InotifyAddWatch(fd, file.Name(), unix.IN_ATTRIB|unix.IN_MOVE_SELF); err == nil {
		_, err = unix.InotifyAddWatch(fd, filepath.Dir(file.Name()), unix.IN_MOVE_SELF)
	}
	if err != nil {
		_ = events.Close()
		return nil, nil, err
	}
	wait = func() error {
		_, err := events.Read(make([]byte, 256))
		return err
	}
	return wait, func() { _ = events.Close() }, nil
}

func peerPID(fd int) (int, error) {
	peer, err := unix.GetsockoptUcred(fd, unix.SOL_SOCKET, unix.SO_PEERCRED)
	if err != nil {
		return 0, err
	}
	return int(peer.Pid), nil
}
