package filewatch

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"github.com/fsnotify/fsnotify"
)

const (
	// lateness is the longest that a notification is taken to have been on its way.
	// It bounds the harm of a file server whose clock is behind.
	lateness = time.Second
	// flushTime is how long a marker may take to come back.
	flushTime = 2 * time.Second
)

// notifier gathers the system's notifications as hints. It is always ready to take
// one, so that the system's queue doesn't overflow while an index is busy.
type notifier struct {
	watcher *fsnotify.Watcher
	// markers is a folder of our own, for [notifier.flush].
	markers string
	wake    func()

	mu      sync.Mutex
	hints   map[string]hint
	lost    bool // notifications were dropped
	flushes map[string]chan struct{}
}

func newNotifier(markers string, wake func()) (*notifier, error) {
	if err := os.MkdirAll(markers, 0o700); err != nil {
		return nil, err
	}
	watcher, err := fsnotify.NewWatcher()
	if err != nil {
		return nil, err
	}
	n := &notifier{watcher: watcher, markers: markers, wake: wake, hints: map[string]hint{}, flushes: map[string]chan struct{}{}}
	go n.listen()
	if err := watcher.Add(markers); err != nil {
		n.close()
		return nil, err
	}
	return n, nil
}

func (n *notifier) listen() {
	for {
		select {
		case event, open := <-n.watcher.Events:
			if !open {
				return
			}
			n.note(event)
		case _, open := <-n.watcher.Errors:
			if !open {
				return
			}
			n.mu.Lock()
			n.lost = true
			n.mu.Unlock()
			n.wake()
		}
	}
}

func (n *notifier) note(event fsnotify.Event) {
	n.mu.Lock()
	defer n.mu.Unlock()
	path := filepath.Clean(event.Name)
	if filepath.Dir(path) == n.markers {
		if flushed := n.flushes[path]; flushed != nil {
			close(flushed)
			delete(n.flushes, path)
		}
		return
	}
	h := n.hints[path]
	h.notified = time.Now()
	h.floor = h.notified.Add(-lateness)
	h.written = h.written || event.Has(fsnotify.Write|fsnotify.Create)
	h.deep = h.deep || event.Has(fsnotify.Create|fsnotify.Remove|fsnotify.Rename)
	n.hints[path] = h
	n.wake()
}

// take returns the hints so far, and whether they are all that there should be.
func (n *notifier) take() (hints map[string]hint, complete bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	hints, complete = n.hints, !n.lost
	n.hints, n.lost = map[string]hint{}, false
	return hints, complete
}

// flush reports whether every change made before the call is among the hints by now.
// It makes a file, whose own notification queues up behind all of theirs.
func (n *notifier) flush() bool {
	if !oneQueue {
		return false
	}
	marker, flushed := filepath.Join(n.markers, rand.Text()), make(chan struct{})
	n.mu.Lock()
	n.flushes[marker] = flushed
	n.mu.Unlock()
	defer func() {
		n.mu.Lock()
		defer n.mu.Unlock()
		delete(n.flushes, marker)
	}()
	if os.WriteFile(marker, nil, 0o600) != nil || os.Remove(marker) != nil {
		return false
	}
	select {
	case <-flushed:
		return true
	case <-time.After(flushTime):
		return false
	}
}

// watch fails only if the system will take no more watches.
func (n *notifier) watch(dir string) error {
	err := n.watcher.Add(dir)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.ENOTDIR) {
		return nil
	}
	return err
}

func (n *notifier) unwatch(dir string) { _ = n.watcher.Remove(dir) } // the system drops that of a deleted folder itself

func (n *notifier) close() { _ = n.watcher.Close() }
