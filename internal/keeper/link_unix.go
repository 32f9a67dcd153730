//go:build unix

package keeper

import (
	"errors"
	"io"
	"os"
	"os/signal"

	"golang.org/x/sys/unix"
)

// linkFD is the descriptor at which the daemon finds its link.
const linkFD = 3

func inheritedLink() (io.ReadWriteCloser, error) {
	var stat unix.Stat_t
	if err := unix.Fstat(linkFD, &stat); err != nil || stat.Mode&unix.S_IFMT != unix.S_IFSOCK {
		return nil, errors.New("no link was inherited")
	}
	unix.CloseOnExec(linkFD)
	if err := unix.SetNonblock(linkFD, true); err != nil {
		return nil, err
	}
	// The daemon's stderr is a pipe to the keeper. Writing to it after the
	// keeper's death must not kill the one process that can still clean up.
	signal.Notify(make(chan os.Signal, 1), unix.SIGPIPE)
	return os.NewFile(linkFD, "keeper"), nil
}
