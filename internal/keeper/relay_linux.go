package keeper

import (
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tend/tend/internal/sys/logfile"
)

// floodPause follows each move of a flood that only pushes its own output out of
// the log. With none, the command and the keeper each keep a processor from
// everything else. About a gigabyte a second still gets through.
const floodPause = 250 * time.Microsecond

// relay is a pipe of our own that a flood passes through. A splice to a file
// locks its pipe for the whole copy, which would keep the command from writing;
// between two pipes it only moves references. The relay is empty between moves.
type relay struct {
	mu   sync.Mutex
	ends [2]int
}

func (r *relay) open() (err error) {
	if r.ends, err = pipe(); err == nil {
		setPipeSize(r.ends[0], widePipe)
	}
	return err
}

// move takes what a pipe holds to the log, and returns how much that was.
func (r *relay) move(w *logfile.Writer, stream logfile.Stream, from int) int {
	if !r.mu.TryLock() { // another log's disk may be slow
		return w.Splice(stream, from)
	}
	defer r.mu.Unlock()
	n, err := unix.Splice(from, nil, r.ends[1], nil, widePipe, unix.SPLICE_F_NONBLOCK)
	if err != nil {
		return 0
	}
	for left := int(n); left > 0; {
		moved := w.Splice(stream, r.ends[0])
		if moved == 0 { // the log must rotate, or the disk is full
			buf := make([]byte, min(left, len(buffer{})))
			moved, _ = unix.Read(r.ends[0], buf) // it can't block or fail: the bytes are there
			w.Write(stream, buf[:moved])
		}
		left -= moved
	}
	if n >= busyMove && w.PastLimit() {
		_ = unix.Nanosleep(new(unix.NsecToTimespec(int64(floodPause))), nil) // time.Sleep would take a millisecond
	}
	return int(n)
}
