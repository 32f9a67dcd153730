package registry

import (
	"cmp"
	"context"
	"time"

	"github.com/tend/tend/api"
)

// changeTime is how long changes gather before a watcher is sent the next lot.
const changeTime = 40 * time.Millisecond

// watcher is one stream of changes. However slow its reader, it holds each process once.
type watcher struct {
	*waiter
	changed map[*process]bool
}

func (w *watcher) note(p *process) {
	w.changed[p] = true
	w.signal()
}

// Watch streams the list, and then every change to it.
func (r *Registry) Watch(ctx context.Context, c api.Caller, req api.WatchRequest, send func(api.Change) error) error {
	w := &watcher{waiter: r.newWaiter(), changed: map[*process]bool{}}
	viewers := 0
	if req.Usage {
		viewers = 1
	}
	r.findPorts()
	r.lock()
	r.watchers[w] = true
	for _, p := range r.all {
		w.changed[p] = true
	}
	r.sampler.viewers += viewers
	r.sampleIfNeeded()
	r.unlock()
	defer func() {
		r.lock()
		defer r.unlock()
		delete(r.watchers, w)
		r.sampler.viewers -= viewers
	}()

	sent := map[*process]bool{}
	for reset := true; ; reset = false {
		change := api.Change{Reset: reset, Processes: []api.Process{}}
		r.lock()
		for _, p := range r.all {
			if w.changed[p] && r.inList(c, req.ListRequest, p) {
				change.Processes, sent[p] = append(change.Processes, r.viewWithUsage(p, c.Lease)), true
				delete(w.changed, p)
			}
		}
		for p := range w.changed {
			if sent[p] {
				change.Removed = append(change.Removed, p.ID)
				delete(sent, p)
			}
		}
		clear(w.changed)
		r.unlock()

		if reset || len(change.Processes)+len(change.Removed) > 0 {
			if err := send(change); err != nil {
				return err
			}
		}
		if err := cmp.Or(pause(ctx, changeTime), w.sleep(ctx, forever)); err != nil {
			return err
		}
	}
}
