package cause

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"log/slog"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tend/tend/internal/daemon/registry"
	"github.com/tend/tend/internal/daemon/store"
	"github.com/tend/tend/internal/files/repository"
	"github.com/tend/tend/internal/text/failures"
	"github.com/tend/tend/internal/text/rank"
)

const (
	scope        = "last-runs"
	maxCommands  = 500
	maxWorktrees = 4
)

// memory is what is stored about one command of one repository.
type memory struct {
	At time.Time `json:"at"`
	// Passed stands for the output of its last run that passed, in any worktree.
	Passed rank.Fingerprint `json:"passed,omitempty"`
	// Runs holds the last run of each worktree, oldest first. One that passed has no failures.
	Runs []lastRun `json:"runs,omitempty"`
}

type lastRun struct {
	Worktree string `json:"worktree"` // a hash
	failures.List
}

// compare prefers the worktree's own last run, since another holds other code.
func (m *memory) compare(workspace string, now failures.List) string {
	if i := slices.IndexFunc(m.Runs, func(r lastRun) bool { return r.Worktree == hash(workspace) }); i >= 0 {
		return failures.Compare(m.Runs[i].List, now)
	}
	if len(m.Runs) == 0 {
		return ""
	}
	changes := failures.Compare(m.Runs[len(m.Runs)-1].List, now)
	if changes != "" {
		changes += " (the last run was in another worktree)"
	}
	return changes
}

func (m *memory) add(workspace string, list failures.List) {
	m.Runs = slices.DeleteFunc(m.Runs, func(r lastRun) bool { return r.Worktree == hash(workspace) })
	m.Runs = append(m.Runs[max(len(m.Runs)+1-maxWorktrees, 0):], lastRun{hash(workspace), list.Brief()})
}

func (m *memory) isEmpty() bool {
	return len(m.Passed) == 0 && !slices.ContainsFunc(m.Runs, func(r lastRun) bool { return len(r.Failures) > 0 })
}

// keyOf names a command as it is run from one folder of one repository.
func keyOf(def *registry.Definition) string {
	folder := def.Cwd
	if relative, err := filepath.Rel(def.Workspace, def.Cwd); err == nil && filepath.IsLocal(relative) {
		folder = relative
	}
	return hash(repository.Of(def.Workspace), folder, def.Text())
}

// hash keeps a command, which may spell out a secret, from being stored for longer than its process.
func hash(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:12])
}

// history holds the memories of the commands that ran last.
type history struct {
	store *store.Store

	load sync.Once
	mu   sync.Mutex
	keys []string // of the stored memories, the oldest first
	// busy holds, for each memory that is being changed in the background, a channel that is closed when it has been.
	busy map[string]chan struct{}
}

// inBackground gives a memory to change, which must remember it. A later recall waits for that.
func (h *history) inBackground(key string, change func(memory)) {
	done := make(chan struct{})
	h.mu.Lock()
	defer h.mu.Unlock()
	earlier := h.busy[key]
	h.busy[key] = done
	go func() {
		defer close(done)
		change(h.read(key, earlier))
		h.mu.Lock()
		defer h.mu.Unlock()
		if h.busy[key] == done {
			delete(h.busy, key)
		}
	}()
}

// recall returns an empty memory for a command that has none.
func (h *history) recall(key string) memory {
	h.mu.Lock()
	busy := h.busy[key]
	h.mu.Unlock()
	return h.read(key, busy)
}

func (h *history) read(key string, after <-chan struct{}) (m memory) {
	if after != nil {
		<-after
	}
	h.load.Do(h.loadKeys)
	h.mu.Lock()
	known := slices.Contains(h.keys, key)
	h.mu.Unlock()
	if !known {
		return memory{}
	}
	if _, err := h.store.Get(scope, key, &m); err != nil {
		slog.Error("cannot read a command's last run", "error", err)
		return memory{}
	}
	return m
}

func (h *history) loadKeys() {
	times := map[string]time.Time{}
	err := h.store.Each(scope, func(key string, value json.RawMessage) error {
		var m struct{ At time.Time }
		_ = json.Unmarshal(value, &m) // a damaged one is the first to go
		times[key] = m.At
		return nil
	})
	if err != nil {
		slog.Error("cannot read the commands' last runs", "error", err)
	}
	h.keys = slices.SortedFunc(maps.Keys(times), func(a, b string) int { return times[a].Compare(times[b]) })
}

// remember stores a memory that was recalled and changed, in place of the oldest if there are too many.
func (h *history) remember(batch *store.Batch, key string, m memory) {
	h.mu.Lock()
	defer h.mu.Unlock()
	i := slices.Index(h.keys, key)
	if i >= 0 {
		h.keys = slices.Delete(h.keys, i, i+1)
	} else if m.isEmpty() {
		return
	}
	m.At = time.Now()
	batch.Put(scope, key, m)
	for h.keys = append(h.keys, key); len(h.keys) > maxCommands; h.keys = h.keys[1:] {
		batch.Delete(scope, h.keys[0])
	}
}
