package logfile

import (
	"errors"

	"golang.org/x/sys/unix"
)

// Splice moves what a pipe holds into the log without copying it through this
// process. It never waits. If it moves nothing, the pipe may be empty or closed,
// or the log may need attention: the caller then reads, and calls Write.
func (w *Writer) Splice(s Stream, pipe int) int {
	if s != w.turn.stream {
		return 0
	}
	for room := min(w.room(), 1<<20); room > 0; {
		if w.stampDue() {
			// A stamp comes before its bytes, and an empty pipe must not get one.
			if waiting, _ := unix.IoctlGetUint32(pipe, unix.TIOCINQ); waiting == 0 {
				break
			}
			w.stamp()
		}
		n, err := unix.Splice(pipe, nil, int(w.file.Fd()), nil, int(room), unix.SPLICE_F_NONBLOCK)
		if err == nil {
			w.grew(int(n))
			return int(n)
		}
		if !errors.Is(err, unix.EINTR) {
			break
		}
	}
	return 0
}
