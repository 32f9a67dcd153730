package backend

import (
	"context"
	"log/slog"
	"time"

	"github.com/fsnotify/fsnotify"

	"github.com/tend/tend/internal/sys/filewatch"
)

// Files is a set of files that is being watched. Its methods are described at [filewatch.Tree].
type Files interface {
	Sync() error
	Since(time.Time) []filewatch.Change
	Census() uint64
	Polling() error
	Close()
}

func (machine) WatchFiles(o filewatch.Options, changed func([]filewatch.Change)) (Files, error) {
	return filewatch.Open(o, changed)
}

func (machine) WatchPaths(ctx context.Context, changed func()) (add func(path string)) {
	files, err := fsnotify.NewWatcher()
	if err != nil {
		slog.Warn("cannot watch single files", "error", err)
		return func(string) {}
	}
	go func() {
		defer files.Close()
		for {
			select {
			case <-ctx.Done():
				return
			case <-files.Events:
			case <-files.Errors:
			}
			changed()
		}
	}()
	return func(path string) { _ = files.Add(path) } // the caller also looks for itself
}
