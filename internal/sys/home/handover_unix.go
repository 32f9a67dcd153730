//go:build unix

package home

import (
	"os"
	"slices"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// lockVariable names the descriptor at which a keeper finds the lock of the one that it replaces.
const lockVariable = "TEND_KEEPER_LOCK"

// CanHandOver says that [Lock.HandOver] works on this system.
const CanHandOver = true

// HandOver replaces this process's program with another, which takes the lock up
// with [Dir.InheritedLock]. The lock is never free, so no client starts a rival.
// It returns only if it fails.
func (l *Lock) HandOver(program string, args, env []string) error {
	fd, err := unix.Dup(int(l.file.Fd())) // without close-on-exec
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	return syscall.Exec(program, append([]string{program}, args...), append(slices.Clip(env), lockVariable+"="+strconv.Itoa(fd)))
}

// InheritedLock returns the keeper's lock if it was handed over to this process, else nil.
func (d Dir) InheritedLock() *Lock {
	fd, err := strconv.Atoi(os.Getenv(lockVariable))
	if err != nil {
		return nil
	}
	_ = os.Unsetenv(lockVariable)
	unix.CloseOnExec(fd)
	return &Lock{os.NewFile(uintptr(fd), d.keeperLock())}
}
