package home

import (
	"errors"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

func shortAlias(dir string) (alias string, done func(), err error) {
	// Not TMPDIR, which is itself long here.
	private, err := os.MkdirTemp("/tmp", "tend")
	if err != nil {
		return "", nil, err
	}
	alias, done = private+"/home", func() { _ = os.RemoveAll(private) }
	if err := os.Symlink(dir, alias); err != nil {
		done()
		return "", nil, err
	}
	return alias, done, nil
}

// awaitChange returns a function that blocks until the file may have been touched, deleted or moved.
func awaitChange(file *os.File) (wait func() error, done func(), err error) {
	queue, err := unix.Kqueue()
	if err != nil {
		return nil, nil, err
	}
	folder, err := os.Open(filepath.Dir(file.Name())) // the Finder deletes a folder by moving it
	if err != nil {
		_ = unix.Close(queue)
		return nil, nil, err
	}
	done = func() { _, _ = unix.Close(queue), folder.Close() }
	var events []unix.Kevent_t
	for _, watched := range []*os.File{file, folder} {
		events = append(events, unix.Kevent_t{Ident: uint64(watched.Fd()), Filter: unix.EVFILT_VNODE, Flags: unix.EV_ADD | unix.EV_CLEAR, Fflags: unix.NOTE_ATTRIB | unix.NOTE_DELETE | unix.NOTE_RENAME})
	}
	if _, err := unix.Kevent(queue, events, nil, nil); err != nil {
		done()
		return nil, nil, err
	}
	wait = func() error {
		if _, err := unix.Kevent(queue, nil, events, nil); !errors.Is(err, unix.EINTR) {
			return err
		}
		return nil
	}
	return wait, done, nil
}

func peerPID(fd int) (int, error) {
	return unix.GetsockoptInt(fd, unix.SOL_LOCAL, unix.LOCAL_PEERPID)
}
