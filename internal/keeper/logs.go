package keeper

import (
	"errors"
	"fmt"
	"os"
	"sync"
	"syscall"

	"github.com/tend/tend/internal/keeper/proto"
	"github.com/tend/tend/internal/sys/logfile"
)

// minSweep is how many watches may gather before stale ones are looked for.
const minSweep = 8192

// logs holds the open logs, and the daemon's watches on any log.
type logs struct {
	notify func(proto.Notice)
	holds  holds

	// opening guards writers. It is held across file operations, so the path
	// that output takes doesn't need it.
	opening sync.Mutex
	writers map[string]*log

	mu      sync.Mutex
	watches map[string]int64
	sweepAt int
}

// log is shared by the runs of one process: a leftover of one may still write during the next.
type log struct {
	all   *logs
	path  string
	users int // guarded by logs.opening

	mu     sync.Mutex
	writer *logfile.Writer
	// replies is set on an agent's stdout. Calls wait for what is in it, so a loss is told at once.
	replies bool
	// dropTold says that the daemon has heard of a refusal by the disk since the last run began.
	dropTold bool
}

func newLogs(notify func(proto.Notice)) *logs {
	return &logs{notify: notify, writers: map[string]*log{}, watches: map[string]int64{}}
}

func (all *logs) open(path string, limit int64) (*log, error) {
	all.opening.Lock()
	defer all.opening.Unlock()
	l := all.writers[path]
	if l == nil {
		writer, err := logfile.Append(path, limit)
		if err != nil {
			return nil, fmt.Errorf("cannot write its log: %w", err)
		}
		l = &log{all: all, path: path, writer: writer}
		all.writers[path] = l
	}
	l.users++
	l.use(func(w *logfile.Writer) { w.SetLimit(limit) })
	return l, nil
}

func (all *logs) close(l *log) {
	if l == nil {
		return
	}
	all.opening.Lock()
	defer all.opening.Unlock()
	if l.users--; l.users == 0 {
		delete(all.writers, l.path)
		l.use((*logfile.Writer).Close)
		all.holds.expire(l.path)
	}
}

func (all *logs) note(path string, limit int64, text []byte) error {
	l, err := all.open(path, limit)
	if err != nil {
		return err
	}
	defer all.close(l)
	l.use(func(w *logfile.Writer) { w.Write(logfile.Stdout, text) })
	return nil
}

func (all *logs) shrink(path string, size int64) (err error) {
	all.opening.Lock()
	defer all.opening.Unlock()
	l := all.writers[path]
	if l == nil {
		return logfile.Shrink(path, size)
	}
	l.use(func(w *logfile.Writer) { err = w.Shrink(size) })
	return err
}

// use gives f the writer, and wakes the daemon if the log has grown past its watch.
func (l *log) use(f func(*logfile.Writer)) (end int64) {
	l.mu.Lock()
	l.writer.KeepFrom(l.all.holds.unread(l.path))
	dropped := l.writer.Loss().Bytes
	f(l.writer)
	state, loss := l.state(), l.writer.Loss()
	tell := loss.Bytes > dropped && !l.dropTold
	l.dropTold = l.dropTold || tell
	l.mu.Unlock()
	if tell {
		notice := state
		notice.DropCause = dropCause(loss)
		l.all.notify(notice)
	}
	l.all.reached(state)
	return state.End
}

// dropCause gives the system's own words, without the call and the path.
func dropCause(loss logfile.Loss) string {
	if errno, ok := errors.AsType[syscall.Errno](loss.Cause); ok {
		return errno.Error()
	}
	return fmt.Sprint(loss.Cause)
}

// state returns the notice that would answer a watch. The caller holds the mutex.
func (l *log) state() proto.Notice {
	n := proto.Notice{Kind: proto.Output, Log: l.path, End: l.writer.End()}
	if reach := l.writer.Reach(); l.replies && reach > n.End {
		n.LostTo = reach
	}
	return n
}

// flush returns the log's end and what it has dropped. A nil log has neither.
func (l *log) flush() (end int64, loss logfile.Loss) {
	if l == nil {
		return 0, loss
	}
	end = l.use(func(w *logfile.Writer) {
		w.Flush()
		loss = w.Loss()
	})
	return end, loss
}

// heldBack returns nil if the log may take more output, and otherwise a channel that is closed when it may be worth asking again.
func (l *log) heldBack() <-chan struct{} {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.all.holds.wait(l.path, l.writer.End()-min(max(l.writer.Limit()/2, minLead), maxLead))
}

func (all *logs) reached(n proto.Notice) {
	all.mu.Lock()
	offset, watched := all.watches[n.Log]
	if watched = watched && max(n.End, n.LostTo) > offset; watched {
		delete(all.watches, n.Log)
	}
	all.mu.Unlock()
	if watched {
		all.notify(n)
	}
}

// watch arms first and looks second, so that no write can fall between the two.
func (all *logs) watch(path string, offset int64) {
	all.arm(path, offset)
	all.mu.Lock()
	if len(all.watches) > all.sweepAt+minSweep {
		all.sweep()
	}
	all.mu.Unlock()

	all.opening.Lock()
	l := all.writers[path]
	all.opening.Unlock()
	if l != nil {
		l.use(func(*logfile.Writer) {})
		return
	}
	reader := logfile.Open(path)
	defer reader.Close()
	all.reached(proto.Notice{Kind: proto.Output, Log: path, End: reader.End()})
}

// tryWatch is watch for an open log, if that takes no waiting. It reports whether it did.
func (all *logs) tryWatch(path string, offset int64) bool {
	if !all.opening.TryLock() {
		return false
	}
	l := all.writers[path]
	all.opening.Unlock()
	if l == nil || !l.mu.TryLock() {
		return false
	}
	all.arm(path, offset)
	state := l.state()
	l.mu.Unlock()
	all.reached(state)
	return true
}

func (all *logs) arm(path string, offset int64) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if lowest, ok := all.watches[path]; !ok || offset < lowest {
		all.watches[path] = offset
	}
}

// sweep drops the watches on missing files, since nothing else tells us that a
// log has been pruned. Each gets its notice: the file may be only rotating, or
// not yet begun, and whoever still waits then watches again.
func (all *logs) sweep() {
	for path := range all.watches {
		if _, err := os.Lstat(path); err != nil {
			delete(all.watches, path)
			all.notify(proto.Notice{Kind: proto.Output, Log: path})
		}
	}
	all.sweepAt = 2 * len(all.watches)
}

func (all *logs) dropWatches() {
	all.mu.Lock()
	defer all.mu.Unlock()
	clear(all.watches)
}

// relink answers a state folder that has been moved away.
func (all *logs) relink() {
	all.opening.Lock()
	defer all.opening.Unlock()
	for _, l := range all.writers {
		l.use((*logfile.Writer).Relink)
	}
}
