package worktree

import (
	"log/slog"
	"sync"
	"time"

	"github.com/fsnotify/fsnotify"

	"github.com/tend/tend/internal/daemon/registry"
)

// settleTime lets "git worktree repair", or a removal and a new add, finish.
const settleTime = 500 * time.Millisecond

// watcher is told by the system when the .git file of a linked worktree changes. Nothing
// else touches that file, so it costs no wake-ups. What it misses is found at the next list.
type watcher struct {
	r       *registry.Registry
	changed func()

	once  sync.Once
	files *fsnotify.Watcher
}

func (w *watcher) watch(path string) {
	w.once.Do(func() {
		var err error
		if w.files, err = fsnotify.NewWatcher(); err != nil {
			slog.Warn("cannot watch for removed worktrees", "error", err)
			return
		}
		go w.listen()
	})
	if w.files != nil {
		_ = w.files.Add(path)
	}
}

func (w *watcher) listen() {
	defer w.files.Close()
	for ctx := w.r.Context(); ctx.Err() == nil; {
		select {
		case <-ctx.Done():
		case <-w.files.Events:
		case <-w.files.Errors:
		}
		if w.r.Pause(ctx, settleTime) == nil {
			w.changed()
		}
	}
}
