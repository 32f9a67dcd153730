package registry

import (
	"context"
	"time"
)

const forever = time.Duration(1<<63 - 1)

// A waiter sleeps until something that it cares about may have changed. Wake-ups
// are coalesced and can be spurious, so its owner looks again after each one.
type waiter struct {
	r       *Registry
	woken   chan struct{}
	members []*waiters

	interrupted bool // guarded by the registry's mutex
}

// waiters is a set that is guarded by the registry's mutex. Its zero value is empty.
type waiters map[*waiter]bool

func (set waiters) wake() {
	for w := range set {
		w.signal()
	}
}

// newWaiter returns a waiter that any change to the processes wakes. Make it
// before the first look, and close it.
func (r *Registry) newWaiter(processes ...*process) *waiter {
	w := &waiter{r: r, woken: make(chan struct{}, 1)}
	r.lock()
	defer r.unlock()
	for _, p := range processes {
		w.join(&p.waiters)
	}
	return w
}

func (w *waiter) join(set *waiters) {
	if *set == nil {
		*set = waiters{}
	}
	(*set)[w] = true
	w.members = append(w.members, set)
}

func (w *waiter) close() {
	w.r.lock()
	defer w.r.unlock()
	for _, set := range w.members {
		delete(*set, w)
	}
	delete(w.r.interrupts.blocked, w)
}

func (w *waiter) signal() {
	select {
	case w.woken <- struct{}{}:
	default:
	}
}

// watch has the keeper wake the log's process once there is output past end.
func (w *waiter) watch(log string, end int64) {
	_ = w.r.Keeper.Watch(log, end) // if the keeper has died, the process is about to change anyway
}

// sleep returns at a wake-up, or when the time is up, or with ctx's error.
func (w *waiter) sleep(ctx context.Context, longest time.Duration) error {
	var timeout <-chan time.Time
	if longest != forever {
		timer := time.NewTimer(longest)
		defer timer.Stop()
		timeout = timer.C
	}
	select {
	case <-w.woken:
	case <-timeout:
	case <-ctx.Done():
	}
	return ctx.Err()
}

// pause sleeps for all of d, whatever happens meanwhile, unless ctx ends.
func pause(ctx context.Context, d time.Duration) error {
	return (&waiter{}).sleep(ctx, d)
}
