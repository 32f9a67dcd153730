package filewatch

import (
	"io/fs"
	"syscall"
	"time"
)

const (
	mostWatched = 2000 // kqueue takes a descriptor for each file
	oneQueue    = false
)

func changeTime(info fs.FileInfo) time.Time {
	return time.Unix(info.Sys().(*syscall.Stat_t).Ctimespec.Unix())
}

func explain(err error) error { return err }
