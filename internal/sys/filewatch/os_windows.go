package filewatch

import (
	"io/fs"
	"time"
)

const (
	mostWatched = 0 // a watch holds its folder open, and then none above it can be renamed
	oneQueue    = false
)

func changeTime(info fs.FileInfo) time.Time { return info.ModTime() }

func explain(err error) error { return err }
