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
		host, _ := os.Hostname()
		_, _ = lock.file.WriteAt([]byte(host), hostOffset)
	}
	return lock, err
}

// hostOffset is where the keeper's lock has its machine's name. Windows lets nobody read the first byte, which is locked.
const hostOffset = 1

// keeperHost returns the name of the machine whose keeper took the lock last, or "".
func (d Dir) keeperHost() string {
	file, err := os.Open(d.keeperLock())
	if err != nil {
		return ""
	}
	defer file.Close()
	name := make([]byte, 255)
	n, _ := file.ReadAt(name, hostOffset)
	return string(name[:n])
}

func (d Dir) keeperLock() string { return d.Path("keeper.lock") }

// KeeperDied reports whether the last keeper was killed, so that its commands may
// still run. The next daemon ends them.
func (d Dir) KeeperDied() bool {
	if d.KeeperRunning() {
		return false
	}
	info, err := os.Stat(d.keeperLock())
	return err == nil && info.Size() > 0
}

// LockDaemon takes the daemon's lock, or fails with ErrLocked. It waits a while
// for the daemon of a dead keeper, which may still be ending that keeper's trees.
func (d Dir) LockDaemon() (*Lock, error) { return d.lock("daemon", 20*time.Second) }

// returnPatience is how long a keeper whose lock was deleted has to take a new one, or to exit.
const returnPatience = 5 * time.Second

// KeeperRunning reports whether a keeper holds its lock. It waits for one whose
// lock has just been deleted: a rival would take its place, and so end its commands.
func (d Dir) KeeperRunning() bool {
	for deadline := time.Now().Add(returnPatience); ; time.Sleep(2 * time.Millisecond) {
		if d.keeperLocked() {
			return true
		}
		if !d.claimed() || time.Now().After(deadline) {
			return false
		}
	}
}

func (d Dir) keeperLocked() bool {
	file, err := os.Open(d.keeperLock())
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
