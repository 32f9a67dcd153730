package service

import (
	"cmp"
	"context"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/registry"
)

// changeTime is how long changes gather before a watcher is sent the next lot.
const changeTime = 40 * time.Millisecond

// discoveryTime paces the search for adopted processes while someone watches usage.
const discoveryTime = time.Second

// watcher is one stream of changes. However slow its reader, it holds each process once.
type watcher struct {
	*registry.Waiter
	changed map[*registry.Process]bool // guarded by the registry's mutex
	sent    map[*registry.Process]bool
}

func (s *Service) tellWatchers(_ *registry.Tx, p *registry.Process) {
	for w := range s.watchers {
		w.changed[p] = true
		w.Wake()
	}
}

// Watch streams the list, and then every change to it.
func (s *Service) Watch(ctx context.Context, c api.Caller, req api.WatchRequest, send func(api.Change) error) error {
	r := s.Registry
	w := &watcher{Waiter: r.NewWaiter(), changed: map[*registry.Process]bool{}, sent: map[*registry.Process]bool{}}
	r.Discover()
	s.Ports.Refresh()
	r.View(func(v *registry.View) {
		s.watchers[w] = true
		for p := range v.All() {
			w.changed[p] = true
		}
	})
	defer r.View(func(*registry.View) { delete(s.watchers, w) })
	if req.Usage {
		defer s.Usage.AddViewer()()
		viewing, done := context.WithCancel(ctx)
		defer done()
		go func() {
			for r.Pause(viewing, discoveryTime) == nil {
				r.Discover()
			}
		}()
	}

	for reset := true; ; reset = false {
		change := registry.Get(r, func(v *registry.View) api.Change { return s.takeChanges(v, c, req.ListRequest, w) })
		if change.Reset = reset; reset || len(change.Processes)+len(change.Removed) > 0 {
			if err := send(change); err != nil {
				return err
			}
		}
		if err := cmp.Or(r.Pause(ctx, changeTime), w.Sleep(ctx, registry.Forever)); err != nil {
			return err
		}
	}
}

func (s *Service) takeChanges(v *registry.View, c api.Caller, req api.ListRequest, w *watcher) api.Change {
	change := api.Change{Processes: []api.Process{}}
	for p := range v.All() {
		if w.changed[p] && s.inList(v, c, req, p) {
			change.Processes, w.sent[p] = append(change.Processes, v.Describe(p, c.Lease)), true
			delete(w.changed, p)
		}
	}
	for p := range w.changed {
		if w.sent[p] {
			change.Removed = append(change.Removed, p.ID)
			delete(w.sent, p)
		}
	}
	clear(w.changed)
	return change
}
