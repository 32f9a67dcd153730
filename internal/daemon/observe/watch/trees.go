package watch

import (
	"fmt"
	"hash/fnv"
	"os"
	"sync"

	"github.com/tend/tend/internal/daemon/backend"
	"github.com/tend/tend/internal/sys/filewatch"
)

// An Opener begins to watch a tree.
type Opener func(filewatch.Options, func([]filewatch.Change)) (backend.Files, error)

// A Change is a change to a file, with a hash of what it then held, or 0.
type Change struct {
	filewatch.Change
	Sum uint64
}

// Only the files of a single save are hashed.
const (
	mostHashed    = 8
	largestHashed = 1 << 20
)

var emptySum = fnv.New64a().Sum64()

func hashed(changes []filewatch.Change) []Change {
	all := make([]Change, len(changes))
	for i, change := range changes {
		all[i].Change = change
		if len(changes) > mostHashed || change.Removed {
			continue
		}
		if info, err := os.Stat(change.Path); err != nil || !info.Mode().IsRegular() || info.Size() > largestHashed {
			continue
		}
		if data, err := os.ReadFile(change.Path); err == nil {
			h := fnv.New64a()
			h.Write(data)
			all[i].Sum = h.Sum64()
		}
	}
	return all
}

// trees lets the watchers of the same files share the system's watches.
type trees struct {
	mu   sync.Mutex
	open map[string]*sharedTree
}

type sharedTree struct {
	key    string
	opened chan struct{} // tree and err are set by then
	tree   backend.Files
	err    error

	// These are guarded by the mutex of trees.
	subscriptions map[*subscription]bool
	failure       error // of its last Sync
}

// A subscription is one user of a tree.
type subscription struct {
	all     *trees
	shared  *sharedTree
	changed func([]Change)
}

// subscribe returns at once. Changed must be quick, and is called with no changes when the tree has been read.
func (all *trees) subscribe(open Opener, o filewatch.Options, changed func([]Change)) *subscription {
	all.mu.Lock()
	defer all.mu.Unlock()
	key := keyOf(o)
	shared := all.open[key]
	if shared == nil || shared.failure != nil {
		if all.open == nil {
			all.open = map[string]*sharedTree{}
		}
		shared = &sharedTree{key: key, opened: make(chan struct{}), subscriptions: map[*subscription]bool{}}
		all.open[key] = shared
		go func() {
			shared.tree, shared.err = open(o, func(changes []filewatch.Change) { all.tell(shared, hashed(changes)) })
			close(shared.opened)
			all.tell(shared, nil)
		}()
	}
	sub := &subscription{all, shared, changed}
	shared.subscriptions[sub] = true
	return sub
}

// polling says why an open tree polls, if it does.
func (all *trees) polling(o filewatch.Options) error {
	all.mu.Lock()
	sub := subscription{shared: all.open[keyOf(o)]}
	all.mu.Unlock()
	if sub.shared == nil || sub.tree() == nil {
		return nil
	}
	return sub.tree().Polling()
}

func keyOf(o filewatch.Options) string { return fmt.Sprintf("%q", o) }

func (all *trees) tell(shared *sharedTree, changes []Change) {
	all.mu.Lock()
	defer all.mu.Unlock()
	for sub := range shared.subscriptions {
		sub.changed(changes)
	}
}

func (s *subscription) isOpen() bool {
	select {
	case <-s.shared.opened:
		return true
	default:
		return false
	}
}

func (s *subscription) sync() error {
	<-s.shared.opened
	err := s.shared.err
	if err == nil {
		err = s.shared.tree.Sync()
	}
	s.all.mu.Lock()
	defer s.all.mu.Unlock()
	s.shared.failure = err
	return err
}

// failure says why changes go unnoticed, as far as the last sync knew.
func (s *subscription) failure() error {
	s.all.mu.Lock()
	defer s.all.mu.Unlock()
	return s.shared.failure
}

// tree returns nil until the tree has been read, and if it could not be.
func (s *subscription) tree() backend.Files {
	if !s.isOpen() || s.shared.err != nil {
		return nil
	}
	return s.shared.tree
}

func (s *subscription) close() {
	s.all.mu.Lock()
	defer s.all.mu.Unlock()
	shared := s.shared
	if delete(shared.subscriptions, s); len(shared.subscriptions) > 0 {
		return
	}
	if s.all.open[shared.key] == shared {
		delete(s.all.open, shared.key)
	}
	go func() {
		if <-shared.opened; shared.err == nil {
			shared.tree.Close()
		}
	}()
}
