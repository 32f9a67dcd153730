package keeper

import (
	"sync"
	"time"

	"github.com/tend/tend/internal/keeper/proto"
	"github.com/tend/tend/internal/sys/logfile"
)

// A run may be ahead of its reader by half of its log's cap, within these sizes. The
// least leaves room for a reader that keeps some bytes back until it sees what follows.
const minLead, maxLead = 256 << 10, 4 << 20

// holds has the logs whose readers must miss nothing: see proto.Client.Hold.
// A hold lapses once it has made a run wait for long, so no dead reader or frozen daemon blocks one for good.
type holds struct {
	mu     sync.Mutex
	byPath map[string]*hold
}

type hold struct {
	unread    int64
	lapse     *time.Timer   // nil until a run waits, so that an idle reader need not renew
	changed   chan struct{} // made by whoever waits
	suspended int
}

func (h *hold) stopLapse() {
	if h.lapse != nil {
		h.lapse.Stop()
		h.lapse = nil
	}
}

func (h *hold) wake() {
	if h.changed != nil {
		close(h.changed)
		h.changed = nil
	}
}

// set begins a log's hold, or moves and renews it.
func (all *holds) set(path string, unread int64) {
	all.mu.Lock()
	defer all.mu.Unlock()
	h := all.byPath[path]
	if h == nil {
		if all.byPath == nil {
			all.byPath = map[string]*hold{}
		}
		h = &hold{}
		all.byPath[path] = h
	}
	h.unread = unread
	h.stopLapse()
	h.wake()
}

func (all *holds) end(path string) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if h := all.byPath[path]; h != nil {
		delete(all.byPath, path)
		h.stopLapse()
		h.wake()
	}
}

// expire lets the hold of a log that nothing writes to lapse, in case its daemon never ends it.
func (all *holds) expire(path string) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if h := all.byPath[path]; h != nil {
		all.startLapse(path, h)
	}
}

func (all *holds) startLapse(path string, h *hold) {
	if h.lapse == nil {
		h.lapse = time.AfterFunc(proto.HoldPatience, func() { all.end(path) })
	}
}

// unread returns the offset from which a log's output must be kept.
func (all *holds) unread(path string) int64 {
	all.mu.Lock()
	defer all.mu.Unlock()
	if h := all.byPath[path]; h != nil {
		return h.unread
	}
	return logfile.NothingUnread
}

// wait returns nil unless a log's reader has yet to reach offset. Then it returns a channel that the hold's next change closes.
func (all *holds) wait(path string, offset int64) <-chan struct{} {
	all.mu.Lock()
	defer all.mu.Unlock()
	h := all.byPath[path]
	if h == nil || h.unread >= offset || h.suspended > 0 {
		return nil
	}
	if h.changed == nil {
		h.changed = make(chan struct{})
	}
	all.startLapse(path, h)
	return h.changed
}

// suspend lets output into a log until resume is called. What is unread is still kept.
func (all *holds) suspend(path string) (resume func()) {
	all.mu.Lock()
	defer all.mu.Unlock()
	h := all.byPath[path]
	if h == nil {
		return func() {}
	}
	h.suspended++
	h.wake()
	return func() {
		all.mu.Lock()
		defer all.mu.Unlock()
		h.suspended--
	}
}
