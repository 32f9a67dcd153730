package output

import (
	"sync"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/registry"
	"github.com/tend/tend/internal/keeper/proto"
)

// renewEvery is how often the keeper is told that a slow reader is still there.
const renewEvery = proto.HoldPatience / 3

// A hold makes a process in the foreground wait for its reader, as a pipe would.
// The keeper does the holding, and gives up on a reader that it hears nothing of.
type hold struct {
	mu      sync.Mutex // keeps the messages to the keeper in order
	offset  int64      // how far the reader has been sent
	readers int
	waived  bool
	renewal *time.Timer // nil while no reader is behind, so that an idle one wakes nobody
}

const holds registry.Slot[hold] = "hold"

// holder is a process with its hold.
type holder struct {
	*hold
	r *registry.Registry
	p *registry.Process
}

// holderOf reports false unless p's starter is to read its log as it comes. A command
// with split streams is in the foreground too, but is read once, when it has ended.
func holderOf(v *registry.View, r *registry.Registry, p *registry.Process) (holder, bool) {
	if !p.Foreground || p.Streams != proto.Merged || p.Log == "" {
		return holder{}, false
	}
	return holder{holds.Of(v, p), r, p}, true
}

func findHolder(r *registry.Registry, p *registry.Process) (h holder, found bool) {
	r.View(func(v *registry.View) { h, found = holderOf(v, r, p) })
	return h, found
}

func observeHolds(r *registry.Registry) {
	r.AddObserver(registry.Observer{
		// A quick command could fill its log before the reader has asked for it.
		Spawning: func(run *registry.Run, _ *proto.Spec) {
			if h, found := findHolder(r, run.Process); found {
				h.update(func() {})
			}
		},
		// A reader that is stuck on its own output learns late that its daemon has gone.
		// Its place is unknown until it is back, and its lease says that it will be.
		Attach: func(tx *registry.Tx, run *registry.Run) {
			if h, found := holderOf(tx.View, r, run.Process); found && run.Recovered(tx.View) && !run.Process.Keep {
				tx.Later(h.fallBehind)
			}
		},
		// What a command prints as it cleans up must not wait for a reader that has given up.
		Changed: func(tx *registry.Tx, p *registry.Process) {
			if stop := p.Life.Stop; stop != nil && !stop.Again && !stop.Reason.IsFailure() {
				if h, found := holderOf(tx.View, r, p); found {
					tx.Go(h.waive)
				}
			}
		},
	})
}

// holdBack returns a send that paces p, if the request is its starter's, and a function for the stream's end.
func holdBack(r *registry.Registry, p *registry.Process, req api.LogsRequest, send func(api.Chunk) error) (paced func(api.Chunk) error, done func(whole bool)) {
	h, found := findHolder(r, p)
	if !found || !req.Foreground || !req.Follow {
		return send, func(bool) {}
	}
	if req.MaxLag > 0 || req.Grep != "" { // it would rather skip, or may be sent nothing for long
		h.waive()
		return send, func(bool) {}
	}
	h.update(func() { h.readers++ })
	tooOld := r.Keeper.Require(proto.FeatureHold)
	paced = func(chunk api.Chunk) error {
		if chunk.Lost > 0 && tooOld != nil {
			chunk.Notes, tooOld = []string{tooOld.Error()}, nil
		}
		h.fallBehind()
		err := send(chunk)
		h.update(func() {
			if h.stopRenewing(); err == nil {
				h.offset = chunk.Cursor
			}
		})
		return err
	}
	// The hold of a stream that was cut is left to lapse, since its reader may be back.
	return paced, func(whole bool) {
		if h.update(func() { h.readers-- }); whole {
			h.waive()
		}
	}
}

// update makes a change, and tells the keeper where the reader is.
func (h holder) update(change func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if change(); !h.waived {
		_ = h.r.Keeper.Hold(h.p.Log, h.offset) // a dead keeper has nothing to hold
	}
}

func (h holder) waive() {
	h.update(func() {
		if !h.waived {
			h.waived = true
			h.stopRenewing()
			_ = h.r.Keeper.Unhold(h.p.Log) // as above
		}
	})
}

// fallBehind renews the hold until the reader takes something.
func (h holder) fallBehind() {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.renewal == nil && !h.waived {
		h.renewal = time.AfterFunc(renewEvery, h.renew)
	}
}

func (h *hold) stopRenewing() {
	if h.renewal != nil {
		h.renewal.Stop()
		h.renewal = nil
	}
}

func (h holder) renew() {
	if h.r.Context().Err() != nil {
		return
	}
	var foreground, ended, wanted bool
	h.r.View(func(*registry.View) { foreground, ended = h.p.Foreground, h.p.Ended() })
	h.update(func() {
		// After the end, a leftover could still push the last of the output out of the log.
		if wanted = foreground || ended && h.readers > 0; wanted && h.renewal != nil {
			h.renewal.Reset(renewEvery)
		}
	})
	if !wanted {
		h.waive()
	}
}
