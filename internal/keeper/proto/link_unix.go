//go:build unix

package proto

import (
	"errors"
	"io"
	"os"
	"os/signal"

	"golang.org/x/sys/unix"
)

// LinkFD is the descriptor at which the daemon finds its link.
const LinkFD = 3

// InheritedLink returns the daemon's end of the link.
func InheritedLink() (io.ReadWriteCloser, error) {
	var stat unix.Stat_t
	if err := unix.Fstat(LinkFD, &stat); err != nil || stat.Mode&unix.S_IFMT != unix.S_IFSOCK {
		return nil, errors.New("no link was inherited")
	}
	unix.CloseOnExec(LinkFD)
	if err := unix.SetNonblock(LinkFD, true); err != nil {
		return nil, err
	}
	// The daemon's stderr is a pipe to the keeper. Writing to it after the
	// keeper's death must not kill the one process that can still clean up.
	signal.Notify(make(chan os.Signal, 1), unix.SIGPIPE)
	return os.NewFile(LinkFD, "keeper"), nil
}
