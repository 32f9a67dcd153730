package home

import (
	"errors"
	"fmt"
	"os"
	"time"
)

// ErrLocked says that another process holds a lock.
var ErrLocked = errors.New("another one is running")

// Lock proves that its holder is the only one of its kind. The system releases
// it when the holder dies; so does the garbage collector, so keep it in use.
type Lock struct{ file *os.File }

// Unlock releases the lock. The file stays: were it removed, two processes
// could each lock a file of that name.
func (l *Lock) Unlock() {
	_ = l.file.Truncate(0) // see KeeperDied; this fails for a mere onlooker
	unlockFile(l.file)
	_ = l.file.Close()
}

// LockKeeper takes the keeper's lock, or fails with ErrLocked.
func (d Dir) LockKeeper() (*Lock, error) {
	// KeeperRunning holds the lock for an instant, so one refusal proves nothing.
	lock, err := d.lock("keeper", time.Second)
	if err == nil {
		_ = lock.file.Truncate(1) // a size, unlike content, needs no room on the disk
	}
	return lock, err
}

// KeeperDied reports whether the last keeper was killed, so that its commands may
// still run. The next daemon ends them.
func (d Dir) KeeperDied() bool {
	if d.KeeperRunning() {
		return false
	}
	info, err := os.Stat(d.Path("keeper.lock"))
	return err == nil && info.Size() > 0
}

// LockDaemon takes the daemon's lock, or fails with ErrLocked. It waits a while
// for the daemon of a dead keeper, which may still be ending that keeper's trees.
func (d Dir) LockDaemon() (*Lock, error) { return d.lock("daemon", 20*time.Second) }

// KeeperRunning reports whether a keeper holds its lock.
func (d Dir) KeeperRunning() bool {
	file, err := os.Open(d.Path("keeper.lock"))
	if err != nil {
		return false
	}
	err = lockFile(file, false)
	(&Lock{file}).Unlock()
	return errors.Is(err, ErrLocked)
}

func (d Dir) lock(name string, patience time.Duration) (*Lock, error) {
	file, err := os.OpenFile(d.Path(name+".lock"), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, d.unusable(err)
	}
	deadline := time.Now().Add(patience)
	for pause := time.Millisecond; ; pause = min(2*pause, 10*time.Millisecond) {
		err := lockFile(file, true)
		if err == nil {
			return &Lock{file}, nil
		}
		if !errors.Is(err, ErrLocked) || time.Now().After(deadline) {
			_ = file.Close()
			return nil, fmt.Errorf("cannot take the %s lock in %s: %w", name, d, err)
		}
		time.Sleep(pause)
	}
}
