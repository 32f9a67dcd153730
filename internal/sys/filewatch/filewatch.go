// Package filewatch tells of changes to the files of a workspace, less those that git
// ignores. It sleeps until the system notifies it, and polls where the system won't.
package filewatch

import (
	"errors"
	"fmt"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"
)

// quickestPoll paces polling, which also takes at most a tenth of a core.
const quickestPoll = 500 * time.Millisecond

// A Change is a file that was written, made or removed.
type Change struct {
	Path string
	// At is never before the change itself, and seldom more than [Tick] after it.
	At               time.Time
	Created, Removed bool
}

// Options says what to watch.
type Options struct {
	Workspace string
	// Globs, relative to Dir, select the files; see [CheckGlobs]. With none, the tree is the
	// whole workspace, and where it must poll it does so only in [Tree.Sync].
	Dir   string
	Globs []string
	// Private is a folder that is never watched, and in which the tree may make another.
	Private string
}

// A Tree is a set of files that is being watched.
type Tree struct {
	changed func([]Change)
	woken   chan struct{}
	closed  chan struct{}
	eager   bool // it polls by itself

	// These can be read while a look is under way.
	census   atomic.Uint64
	notifier atomic.Pointer[notifier] // nil while it polls
	whyPolls atomic.Pointer[error]

	mu       sync.Mutex // held for a look, and while its changes are passed on
	index    index
	lastPoll time.Time
	failure  error
}

// Open reads the tree. From then on changed is called, one call at a time, with what
// changes. It must not call the tree's Sync or Since.
func Open(o Options, changed func([]Change)) (*Tree, error) {
	t := &Tree{changed: changed, woken: make(chan struct{}, 1), closed: make(chan struct{}), eager: len(o.Globs) > 0}
	o.Workspace, o.Dir, o.Private = Resolve(o.Workspace), Resolve(o.Dir), Resolve(o.Private)
	if len(o.Globs) == 0 {
		o.Dir, o.Globs = o.Workspace, []string{"."}
	}
	x := &t.index
	*x = index{selection: newSelection(o.Dir, o.Globs), workspace: o.Workspace, private: o.Private, watch: t.watch, unwatch: t.unwatch}
	if x.rootPath = x.top(o.Dir); contains(o.Workspace, x.rootPath) {
		x.rootPath = o.Workspace // its .gitignore counts, and Dir may be deleted and made again
	}
	x.root = &entry{isDir: true, children: map[string]*entry{}}
	x.folders = map[string]*entry{x.rootPath: x.root}

	if mostWatched == 0 {
		t.poll(errors.New("a watch would keep its folder from being renamed on this system"))
	} else if n, err := newNotifier(filepath.Join(o.Private, "watch"), t.wake); err != nil {
		t.poll(explain(err))
	} else {
		t.notifier.Store(n)
	}
	if t.look(true); t.failure != nil {
		t.Close()
		return nil, t.failure
	}
	go t.run()
	return t, nil
}

// Resolve returns a path as the changes below it are named: with its symbolic links followed.
func Resolve(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return path
}

func (t *Tree) run() {
	var due <-chan time.Time
	for {
		select {
		case <-t.closed:
			return
		case <-t.woken:
		case <-due:
		}
		began := time.Now()
		t.mu.Lock()
		t.pass(t.look(false))
		if t.notifier.Load() == nil && t.eager && t.failure == nil {
			due = time.After(max(quickestPoll, 10*time.Since(began)))
		}
		t.mu.Unlock()
	}
}

func (t *Tree) wake() {
	select {
	case t.woken <- struct{}{}:
	default:
	}
}

// look brings the index up to date: where there are hints, or everywhere.
func (t *Tree) look(everywhere bool) (changes []Change) {
	if t.failure != nil {
		return nil
	}
	hints, complete, top := map[string]hint{}, false, t.index.rootPath
	if n := t.notifier.Load(); n != nil {
		hints, complete = n.take()
		if hints[top].deep {
			t.poll(fmt.Errorf("%s was moved or deleted", top))
		} else if !complete {
			hints[top] = hint{deep: true, notified: time.Now()} // a lost one may have been of a folder's move
		}
	}
	if h := hints[top]; everywhere || !complete {
		h.deep, h.floor, t.lastPoll = true, t.lastPoll, time.Now()
		hints[top] = h
	}
	if changes, t.failure = t.index.update(hints); t.failure != nil {
		t.poll(t.failure)
	}
	t.census.Store(t.index.census)
	return changes
}

func (t *Tree) pass(changes []Change) {
	if len(changes) > 0 {
		t.changed(changes)
	}
}

func (t *Tree) watch(dir string) {
	n := t.notifier.Load()
	if n == nil {
		return
	}
	if t.index.entries > mostWatched {
		t.poll(fmt.Errorf("this system needs an open file for each watched one, and there are more than %d", mostWatched))
	} else if err := n.watch(dir); err != nil {
		t.poll(explain(err))
	}
}

func (t *Tree) unwatch(dir string) {
	if n := t.notifier.Load(); n != nil {
		n.unwatch(dir)
	}
}

// poll gives up on notifications, and leaves the watches to programs that can't do without.
func (t *Tree) poll(why error) {
	t.whyPolls.Store(&why)
	if n := t.notifier.Swap(nil); n != nil {
		n.close()
	}
	if t.eager {
		t.wake()
	}
}

// Sync returns once every change made before the call has been passed on.
// It fails if the tree has grown past its limit, and so tells of no more changes.
func (t *Tree) Sync() error {
	n := t.notifier.Load()
	flushed := n != nil && n.flush()
	t.mu.Lock()
	defer t.mu.Unlock()
	t.pass(t.look(!flushed))
	return t.failure
}

// Since returns the files that can have changed after a time, be that before the tree was opened.
func (t *Tree) Since(after time.Time) []Change {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.index.since(after)
}

// Census returns a hash of the names of the files, which tells whether any has come or gone.
func (t *Tree) Census() uint64 { return t.census.Load() }

// Polling says why the tree polls, or is nil if it doesn't.
func (t *Tree) Polling() error {
	if why := t.whyPolls.Load(); why != nil {
		return *why
	}
	return nil
}

// Close ends the watch.
func (t *Tree) Close() {
	close(t.closed)
	if n := t.notifier.Swap(nil); n != nil {
		n.close()
	}
}
