package mcpserver

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/tend/tend"
)

// A window is one agent's view of tend: a lease, and what its host allows.
type window struct {
	life context.Context
	open Opener
	name string
	host host

	mu      sync.Mutex
	opening *opening
	// calls is what the calls in flight depend on.
	calls    context.Context
	endCalls context.CancelFunc
	// closed ends once the last lease has been let go. Only then can the next take it over.
	closed chan struct{}
	// inherited names the processes that were taken over, until the agent has been told.
	inherited []string
	// unsettled holds a channel for each reply that is made but not yet acknowledged or dropped.
	unsettled []chan struct{}
}

// An opening is one attempt to open a lease, shared by the calls that wait for it.
type opening struct {
	done  chan struct{}
	lease *tend.Lease
	err   error
}

func newWindow(life context.Context, open Opener, clientName string) *window {
	w := &window{life: life, open: open, name: cmp.Or(clientName, "agent"), host: hostOf(clientName), closed: make(chan struct{})}
	w.calls, w.endCalls = context.WithCancel(context.Background())
	close(w.closed)
	return w
}

// onCancel arranges for cancel to run if the window's calls are cancelled.
func (w *window) onCancel(cancel func()) (stop func() bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return context.AfterFunc(w.calls, cancel)
}

// cancelCalls ends the calls in flight, and no later one.
func (w *window) cancelCalls() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.endCalls()
	w.calls, w.endCalls = context.WithCancel(context.Background())
}

// prepare begins to open the lease, unless that has been done. A failure is not
// remembered: the next call tries again.
func (w *window) prepare() *opening {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.opening != nil {
		return w.opening
	}
	o, closed := &opening{done: make(chan struct{})}, w.closed
	w.opening = o
	go func() {
		defer close(o.done)
		<-closed
		o.lease, o.err = w.open(w.life, w.name)
		w.mu.Lock()
		defer w.mu.Unlock()
		if o.err == nil {
			w.inherited = o.lease.Inherited
		} else if w.opening == o {
			w.opening = nil
		}
	}()
	return o
}

// lease returns the window's lease once it is open, and once every reply that
// the host may have read is acknowledged. A host can send its next call before
// our write of the last reply has even returned.
func (w *window) lease(ctx context.Context) (*tend.Lease, error) {
	o := w.prepare()
	w.mu.Lock()
	waits := append(slices.Clone(w.unsettled), o.done)
	w.mu.Unlock()
	for _, done := range waits {
		select {
		case <-done:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	return o.lease, o.err
}

// replying holds later calls back until the function that it returns is called.
func (w *window) replying() (settled func()) {
	done := make(chan struct{})
	w.mu.Lock()
	defer w.mu.Unlock()
	w.unsettled = append(w.unsettled, done)
	return func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.unsettled = slices.DeleteFunc(w.unsettled, func(c chan struct{}) bool { return c == done })
		close(done)
	}
}

// takeInherited returns the names that the agent has yet to be told of.
func (w *window) takeInherited() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	names := w.inherited
	w.inherited = nil
	return names
}

// returnInherited undoes takeInherited, for a reply that was dropped.
func (w *window) returnInherited(names []string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.inherited = append(w.inherited, names...)
}

// release begins to close the lease, which starts its grace time. A later call opens another.
func (w *window) release() (closed <-chan struct{}) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if o := w.opening; o != nil {
		done := make(chan struct{})
		w.opening, w.closed = nil, done
		go func() {
			defer close(done)
			if <-o.done; o.err == nil {
				_ = o.lease.Close()
			}
		}()
	}
	return w.closed
}
