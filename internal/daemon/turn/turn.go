// Package turn keeps one client's flood of calls from holding up other clients. Only a
// few calls of a client work at once, and one that sleeps gives its turn to the next.
package turn

import (
	"context"
	"sync"
)

// Width is how many calls of one client work at once.
const Width = 4

// Lines holds a line for each client that has calls under way. Its zero value is empty.
type Lines struct {
	mu    sync.Mutex
	lines map[string]*line
}

type line struct {
	working chan struct{}
	calls   int
}

// place is one call's place in a line. The call may use it from several goroutines.
type place struct {
	line *line
	mu   sync.Mutex
	has  bool
	left bool
}

type placeKey struct{}

// Enter returns when it is a call's turn, or when ctx has ended. Call leave in either case.
func (all *Lines) Enter(ctx context.Context, client string) (_ context.Context, leave func()) {
	all.mu.Lock()
	l := all.lines[client]
	if l == nil {
		if all.lines == nil {
			all.lines = map[string]*line{}
		}
		l = &line{working: make(chan struct{}, Width)}
		all.lines[client] = l
	}
	l.calls++
	all.mu.Unlock()

	p := &place{line: l}
	p.take(ctx)
	return context.WithValue(ctx, placeKey{}, p), func() {
		p.give(true)
		all.mu.Lock()
		defer all.mu.Unlock()
		if l.calls--; l.calls == 0 {
			delete(all.lines, client)
		}
	}
}

// Yield gives up the turn of ctx's call, if it has one. Resume waits for the next.
func Yield(ctx context.Context) (resume func()) {
	p, inLine := ctx.Value(placeKey{}).(*place)
	if !inLine {
		return func() {}
	}
	p.give(false)
	return func() { p.take(ctx) }
}

func (p *place) take(ctx context.Context) {
	select {
	case p.line.working <- struct{}{}:
	case <-ctx.Done():
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.has || p.left {
		<-p.line.working
	} else {
		p.has = true
	}
}

func (p *place) give(forGood bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.has {
		<-p.line.working
	}
	p.has, p.left = false, p.left || forGood
}
