//go:build unix

package home

import (
	"errors"
	"fmt"
	"hash/fnv"
	"io/fs"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// knockName is a FIFO that the keeper reads. A FIFO joins only processes of one machine.
const knockName = "knock"

// Watch is for the keeper, which holds lock. It calls knocked whenever a Launch finds
// the keeper running, which means that a client can't reach the daemon. It calls lost
// if the lock's file is deleted or moved, after which the lock excludes nobody.
func (d Dir) Watch(lock *Lock, knocked, lost func()) error {
	door, doorErr := d.openDoor(knocked)
	wait, done, err := awaitChange(lock.file)
	if err != nil {
		return errors.Join(doorErr, err)
	}
	go func() {
		defer done()
		for hasName(lock.file) {
			if wait() != nil {
				return
			}
			// A client touches the lock when it finds no door.
			if hasName(lock.file) && (door == nil || !hasName(door)) {
				_ = door.Close()
				door, _ = d.openDoor(knocked)
			}
		}
		_ = door.Close()
		lost()
	}()
	return doorErr
}

func (d Dir) openDoor(knocked func()) (*os.File, error) {
	path := d.Path(knockName)
	_ = os.Remove(path)
	if err := unix.Mkfifo(path, 0o600); err != nil {
		return nil, err
	}
	// Open for writing too, or each knocker's close would read as end of file.
	door, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	go func() {
		for knocks := make([]byte, 64); ; knocked() {
			if _, err := door.Read(knocks); err != nil {
				return
			}
		}
	}()
	return door, nil
}

// knock reports whether a keeper on this machine was there to hear it.
func (d Dir) knock() bool {
	fd, err := unix.Open(d.Path(knockName), unix.O_WRONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		_ = os.Chtimes(d.keeperLock(), time.Now(), time.Now())
		return false
	}
	_, _ = unix.Write(fd, []byte{0})
	_ = unix.Close(fd)
	return true
}

func hasName(file *os.File) bool {
	info, err := file.Stat()
	if err != nil {
		return true
	}
	named, err := os.Stat(file.Name())
	if err != nil {
		return !errors.Is(err, fs.ErrNotExist)
	}
	return os.SameFile(info, named)
}

// Claim shows that this process keeps the folder, in a way that deleting the folder
// can't undo: with a shared lock on one byte of the root folder, which the path chooses.
// That needs no file, and is in nobody's way. The claim lasts until release is called.
// Meanwhile this process must not call KeeperRunning, since closing any descriptor of the root ends the claim.
func (d Dir) Claim() (release func()) {
	d.KeeperRunning() // an earlier keeper gets its time to come back
	root, err := unix.Open("/", unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return func() {}
	}
	_ = unix.FcntlFlock(uintptr(root), unix.F_SETLK, d.claim(unix.F_RDLCK))
	return func() { _ = unix.Close(root) }
}

// claimed reports whether a process that we may signal has a Claim. Another user's proves nothing.
func (d Dir) claimed() bool {
	root, err := unix.Open("/", unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return false
	}
	defer unix.Close(root)
	holder := d.claim(unix.F_WRLCK)
	return unix.FcntlFlock(uintptr(root), unix.F_GETLK, holder) == nil && holder.Type != unix.F_UNLCK &&
		holder.Pid > 0 && unix.Kill(int(holder.Pid), 0) == nil
}

func (d Dir) claim(kind int16) *unix.Flock_t {
	hash := fnv.New64a()
	fmt.Fprint(hash, os.Geteuid(), d)
	return &unix.Flock_t{Type: kind, Start: int64(hash.Sum64() >> 2), Len: 1}
}
