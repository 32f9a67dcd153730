package fleet

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/tend/tend/internal/front/remote"
)

// Tries at a host that is down, and lists of a selector's pods, are spaced out by these.
const (
	leastPause = 500 * time.Millisecond
	mostPause  = 8 * time.Second
	listLimit  = 30 * time.Second
)

// Follow calls run for every host at once, and again whenever it has returned, until
// ctx ends. Pods are taken up and dropped as their selector picks them. Notices come one at a time.
//
// Only the first try at a host that is there from the beginning starts a daemon. A later
// one would undo a "tend daemon stop", or get in before the "tend serve" of a new pod.
func (f *Fleet) Follow(ctx context.Context, run func(context.Context, *Member) error, notice func(Notice)) {
	w := &following{fleet: f, run: run, notice: notice, followed: map[string]*followed{}}
	for _, t := range f.named {
		w.add(ctx, t, "", false)
	}
	for _, selector := range f.selectors {
		w.workers.Go(func() { w.watchPods(ctx, selector) })
	}
	w.workers.Wait()
}

// following is one call of [Fleet.Follow].
type following struct {
	fleet   *Fleet
	run     func(context.Context, *Member) error
	workers sync.WaitGroup

	noticing sync.Mutex
	notice   func(Notice)

	mu       sync.Mutex
	followed map[string]*followed
}

// followed is one host that is being followed.
type followed struct {
	target
	// selector picked it, and is empty for a host that was named.
	selector string
	// stop returns once run has.
	stop func()
}

func (w *following) tell(ctx context.Context, n Notice) {
	w.noticing.Lock()
	defer w.noticing.Unlock()
	if ctx.Err() == nil {
		w.notice(n)
	}
}

// add begins to follow a host, unless that is being done. It reports whether there was room.
func (w *following) add(ctx context.Context, t target, selector string, late bool) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.followed[t.name] != nil || len(w.followed) == MaxHosts {
		return w.followed[t.name] != nil
	}
	ctx, cancel := context.WithCancel(ctx)
	returned := make(chan struct{})
	w.followed[t.name] = &followed{t, selector, func() { cancel(); <-returned }}
	w.workers.Go(func() {
		m := w.follow(ctx, t, late)
		close(returned)
		if m != nil {
			w.fleet.leave(m)
		}
	})
	return true
}

// follow runs one host until ctx ends. It says once that the host is down, and once that it is back.
func (w *following) follow(ctx context.Context, t target, late bool) (m *Member) {
	toldDown := false
	for pause := leastPause; ; pause = min(2*pause, mostPause) {
		slow := time.AfterFunc(w.fleet.options.Patience, func() { w.tell(ctx, Notice{t.name, Slow, "still waiting for " + t.name}) })
		if toldDown {
			slow.Stop()
		}
		var err error
		if m == nil {
			m, err = w.fleet.join(ctx, t, !late)
		}
		if err == nil {
			_, err = m.Client.Status(ctx)
		}
		if wasSlow := !slow.Stop() && !toldDown; err == nil {
			if toldDown {
				w.tell(ctx, Notice{t.name, Joined, t.name + " can be reached now"})
			} else if late || wasSlow {
				w.tell(ctx, Notice{t.name, Joined, t.name + " has joined"})
			}
			m.Late, toldDown, pause = late || time.Since(w.fleet.began) > lullTime, false, leastPause
			if err = w.run(ctx, m); err == nil {
				err = errors.New("its daemon has stopped")
			}
		}
		if !toldDown {
			w.tell(ctx, down(t.name, err))
		}
		if toldDown, late = true, true; !sleep(ctx, pause) {
			return m
		}
	}
}

// watchPods lists a selector's pods whenever kubectl's watch has said anything, or has ended.
// So a watch that the cluster cuts or forbids misses nothing, and costs only delay.
func (w *following) watchPods(ctx context.Context, selector remote.Host) {
	stale := make(chan struct{}, 1)
	markStale := func() {
		select {
		case stale <- struct{}{}:
		default:
		}
	}
	w.workers.Go(func() {
		for {
			_ = selector.WatchPods(ctx, markStale) // the list that follows names the cause
			if markStale(); !sleep(ctx, 4*leastPause) {
				return
			}
		}
	})
	for late, failing := false, false; ; late = true {
		listing, cancel := context.WithTimeout(ctx, listLimit)
		pods, err := selector.Pods(listing)
		cancel()
		switch {
		case err != nil && !failing:
			w.tell(ctx, down(selector.String(), err))
		case err == nil && failing:
			w.tell(ctx, Notice{selector.String(), Joined, selector.String() + " can be listed again"})
		}
		if failing = err != nil; failing {
			markStale()
		} else {
			w.setPods(ctx, selector, pods, late)
		}
		pause := leastPause
		if failing {
			pause = mostPause / 2
		}
		if !sleep(ctx, pause) {
			return
		}
		select {
		case <-stale:
		case <-ctx.Done():
			return
		}
	}
}

// setPods follows the pods that run, and drops the selector's others.
func (w *following) setPods(ctx context.Context, selector remote.Host, pods []remote.Pod, late bool) {
	running := map[[2]string]bool{}
	for _, pod := range pods {
		running[[2]string{pod.Host.String(), pod.UID}] = pod.Running()
	}
	var gone []*followed
	w.mu.Lock()
	for name, h := range w.followed {
		if h.selector == selector.String() && !running[[2]string{name, h.uid}] {
			gone = append(gone, h)
			delete(w.followed, name)
		}
	}
	w.mu.Unlock()
	for _, h := range gone {
		h.stop()
		w.tell(ctx, Notice{h.name, Left, h.name + " has left"})
	}

	if len(pods) == 0 && !late {
		w.tell(ctx, noPods(selector))
	}
	for _, pod := range pods {
		if !pod.Running() && !late {
			w.tell(ctx, notRunning(pod))
		}
		if pod.Running() && !w.add(ctx, podTarget(pod), selector.String(), late) {
			w.tell(ctx, tooMany(selector))
			return
		}
	}
}

// sleep reports whether the time passed before ctx ended.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
