package registry

import (
	"cmp"
	"context"
	"math"
	"time"

	"github.com/tend/tend/internal/daemon/turn"
)

// Forever is a sleep that only a wake-up or the end of its context ends.
const Forever = time.Duration(math.MaxInt64)

// A Waiter sleeps until something that it cares about may have changed. Wake-ups
// are coalesced and can be spurious, so its owner looks again after each one.
type Waiter struct {
	r     *Registry
	woken chan struct{}
	sets  []*Waiters
}

// Waiters is a set that is guarded by the registry's mutex. Its zero value is empty.
type Waiters map[*Waiter]bool

// Wake wakes each of them.
func (set Waiters) Wake() {
	for w := range set {
		w.Wake()
	}
}

// NewWaiter returns a waiter that any change to the processes wakes. Make it
// before the first look, and close it.
func (r *Registry) NewWaiter(processes ...*Process) *Waiter {
	w := &Waiter{r: r, woken: make(chan struct{}, 1)}
	r.View(func(v *View) {
		for _, p := range processes {
			w.Join(v, &p.waiters)
		}
	})
	return w
}

// Join adds the waiter to a set, until it is closed.
func (w *Waiter) Join(_ *View, set *Waiters) {
	if *set == nil {
		*set = Waiters{}
	}
	(*set)[w] = true
	w.sets = append(w.sets, set)
}

// JoinProcess has any change to p wake it.
func (w *Waiter) JoinProcess(v *View, p *Process) { w.Join(v, &p.waiters) }

// JoinEvents has each stored event wake it.
func (w *Waiter) JoinEvents(v *View) { w.Join(v, &v.eventWaiters) }

// JoinStdout has a watch of p's separate stdout wake it.
func (w *Waiter) JoinStdout(v *View, p *Process) { w.Join(v, &p.stdoutWaiters) }

// WakeWaiters has those that wait on p look again, though nothing of its record has changed.
func (*View) WakeWaiters(p *Process) { p.waiters.Wake() }

// Close takes the waiter out of all its sets.
func (w *Waiter) Close() {
	w.r.View(func(*View) {
		for _, set := range w.sets {
			delete(*set, w)
		}
	})
}

// Wake ends the present sleep, or else the next.
func (w *Waiter) Wake() {
	select {
	case w.woken <- struct{}{}:
	default:
	}
}

// Sleep returns at a wake-up or when the time is up, or with the error of ctx or of the daemon's end.
func (w *Waiter) Sleep(ctx context.Context, longest time.Duration) error {
	var timeout <-chan time.Time
	if longest != Forever {
		timer := time.NewTimer(longest)
		defer timer.Stop()
		timeout = timer.C
	}
	defer turn.Yield(ctx)()
	select {
	case <-w.woken:
	case <-timeout:
	case <-ctx.Done():
	case <-w.r.ctx.Done():
	}
	return cmp.Or(ctx.Err(), w.r.ctx.Err())
}

// Pause sleeps for all of d, whatever happens to the processes meanwhile.
func (r *Registry) Pause(ctx context.Context, d time.Duration) error {
	return (&Waiter{r: r}).Sleep(ctx, d)
}

// WatchLog has the keeper wake the waiters of a log's process once there is output past end.
func (r *Registry) WatchLog(log string, end int64) {
	if log != "" {
		_ = r.Keeper.Watch(log, end) // if the keeper has died, the process is about to change anyway
	}
}
