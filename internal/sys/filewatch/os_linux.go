package filewatch

import (
	"errors"
	"io/fs"
	"syscall"
	"time"
)

const (
	// mostWatched is the size of tree beyond which it is polled. The kernel has its own limit.
	mostWatched = MaxEntries
	// oneQueue says that notifications come in order, even those of different folders.
	oneQueue = true
)

// changeTime returns when a file was last written or renamed. Unlike its modification time, no program can set that.
func changeTime(info fs.FileInfo) time.Time {
	return time.Unix(info.Sys().(*syscall.Stat_t).Ctim.Unix())
}

func explain(err error) error {
	switch {
	case errors.Is(err, syscall.ENOSPC):
		return errors.New("the system's limit on watches is reached; raise fs.inotify.max_user_watches with sysctl")
	case errors.Is(err, syscall.EMFILE):
		return errors.New("the system's limit on watchers is reached; raise fs.inotify.max_user_instances with sysctl")
	default:
		return err
	}
}
