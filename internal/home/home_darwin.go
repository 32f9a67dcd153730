package home

import (
	"os"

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

func peerPID(fd int) (int, error) {
	return unix.GetsockoptInt(fd, unix.SOL_LOCAL, unix.LOCAL_PEERPID)
}
