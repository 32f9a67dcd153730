package keeper

import (
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/tend/tend/internal/keeper/proto"
	"github.com/tend/tend/internal/sys/tree"
)

// link is the keeper's end of the connection to one daemon. Each request has a
// goroutine, which is all that a frozen daemon can block.
type link struct {
	*keeper
	wire     *proto.Wire
	up       chan struct{} // closed when the daemon says that it listens
	finished chan struct{} // has a flag once the daemon's Shutdown is done
	drained  chan struct{} // closed when every request has been read
	changes  sync.WaitGroup
	posted   chan struct{}

	// Guarded by the keeper's lock.
	outbox    []proto.Notice
	leftovers map[string]int // where in outbox a run's Leftovers notice is
}

func newLink(k *keeper, conn io.ReadWriteCloser) *link {
	l := &link{
		keeper: k, wire: proto.NewWire(conn), leftovers: map[string]int{},
		up: make(chan struct{}), finished: make(chan struct{}, 1), drained: make(chan struct{}), posted: make(chan struct{}, 1),
	}
	go l.receive()
	go l.sendNotices()
	return l
}

// close waits for what a dead daemon had asked for, so that the next one's Hello is complete.
func (l *link) close() {
	<-l.drained
	_ = l.wire.Close()
	l.changes.Wait()
	l.mu.Lock()
	defer l.mu.Unlock()
	l.listener = nil
}

// post queues a notice; the caller holds the keeper's lock. The queue is
// bounded: a run has one exit, one drop and one Leftovers notice, and a watch one Output.
func (l *link) post(notice proto.Notice) {
	if l == nil {
		return
	}
	// A reader is waiting for this one, and waking sendNotices would take longer than the write.
	if notice.Kind == proto.Output && len(l.outbox) == 0 && l.wire.TrySend(proto.Reply{Notices: []proto.Notice{notice}}) {
		return
	}
	if notice.Kind == proto.Leftovers {
		if i, ok := l.leftovers[notice.Run]; ok {
			l.outbox[i] = notice
			return
		}
		l.leftovers[notice.Run] = len(l.outbox)
	}
	l.outbox = append(l.outbox, notice)
	raise(l.posted)
}

func (l *link) sendNotices() {
	for {
		select {
		case <-l.drained:
			return
		case <-l.posted:
		}
		l.mu.Lock()
		batch := l.outbox
		l.outbox = nil
		clear(l.leftovers)
		l.mu.Unlock()
		if len(batch) > 0 {
			_ = l.wire.Send(proto.Reply{Notices: batch})
		}
	}
}

func (l *link) receive() {
	defer close(l.drained)
	for {
		var req proto.Request
		parts, err := l.wire.Receive(&req)
		if err != nil {
			return
		}
		l.memory.NoteWork()
		switch req.Op {
		case proto.OpUp:
			if !isClosed(l.up) {
				close(l.up)
			}
		case proto.OpShutdown:
			l.mu.Lock()
			l.closed = true
			l.mu.Unlock()
			go l.answer(&req, parts)
		case proto.OpHello, proto.OpSpawn, proto.OpRelease:
			l.changes.Go(func() { l.answer(&req, parts) })
		case proto.OpHold: // in order, and so ahead of the spawn that follows
			l.logs.holds.set(req.Log, req.Offset)
		case proto.OpUnhold:
			l.logs.holds.end(req.Log)
		default:
			// Every call to an agent makes a watch, which is spared a goroutine. It gets no reply, so it can't block.
			if req.Op != proto.OpWatch || !l.logs.tryWatch(req.Log, req.Offset) {
				go l.answer(&req, parts)
			}
		}
	}
}

func (l *link) answer(req *proto.Request, parts [][]byte) {
	r := &proto.Reply{ID: req.ID}
	if err := l.handle(req, parts, r); err != nil && !errors.As(err, &r.Error) {
		r.Error = &proto.Error{Kind: "failed", Message: err.Error()}
	}
	if req.ID != 0 {
		_ = l.wire.Send(r)
	}
}

func (l *link) handle(req *proto.Request, parts [][]byte, r *proto.Reply) (err error) {
	switch req.Op {
	case proto.OpHello:
		var runs []proto.RunInfo
		r.Hello, runs = l.greet()
		err = l.sendRuns(runs)
	case proto.OpSpawn:
		if req.Spec == nil {
			return proto.ErrBadFrame
		}
		if err = req.Spec.SetParts(parts, req.Args); err == nil {
			r.Started, err = l.spawn(req.Spec)
		}
	case proto.OpMembers:
		r.Members = lookAt(l.keeper, req.Runs, l.tracker.Members)
	case proto.OpUsage:
		r.Usage = lookAt(l.keeper, req.Runs, l.tracker.Usage)
	case proto.OpProbe:
		r.Probes = map[string]proto.Probe{}
		for id, members := range lookAt(l.keeper, req.Runs, l.tracker.Members) {
			if run, err := l.find(id); err == nil {
				r.Probes[id] = run.probe(members)
			}
		}
	case proto.OpStrays:
		r.Strays = l.tracker.Members(l.tracker.Strays())[0]
	case proto.OpWatch:
		l.logs.watch(req.Log, req.Offset)
	case proto.OpNote:
		err = l.logs.note(req.Log, req.Limit, proto.Payload(parts))
	case proto.OpShrink:
		err = l.logs.shrink(req.Log, req.Limit)
	case proto.OpRenew:
		l.renewing.Store(true)
	case proto.OpShutdown:
		l.endEverything()
		raise(l.finished)
	case proto.OpStop, proto.OpSignal, proto.OpInput, proto.OpResize, proto.OpLower, proto.OpRelease:
		return l.handleRun(req, parts, r)
	default:
		return &proto.Error{Kind: proto.ErrTooOld.Kind, Message: fmt.Sprintf("this keeper (%s) is too old for %q; end it with `tend daemon stop`", l.Version, req.Op)}
	}
	return err
}

func (l *link) handleRun(req *proto.Request, parts [][]byte, r *proto.Reply) error {
	run, err := l.find(req.Run)
	if err != nil {
		return err
	}
	sig := tree.Term
	if req.Signal != "" {
		if sig, err = tree.ParseSignal(string(req.Signal)); err != nil {
			return err
		}
	}
	switch req.Op {
	case proto.OpStop:
		r.Stopped = run.stop(sig, req.Grace, req.Spare)
	case proto.OpSignal:
		run.signal(sig)
	case proto.OpInput:
		r.Typed, err = run.input.add(run, req.InputID, proto.Payload(parts), req.EOF)
	case proto.OpResize:
		err = run.stdio.resize(req.Size)
	case proto.OpLower:
		run.lowerPriority()
	case proto.OpRelease:
		run.release()
	}
	return err
}

// greet returns the keeper's state, and from the same instant queues notices for this daemon.
func (l *link) greet() (proto.Hello, []proto.RunInfo) {
	l.logs.dropWatches()
	l.mu.Lock()
	defer l.mu.Unlock()
	runs := make([]proto.RunInfo, 0, len(l.runs))
	for _, r := range l.runs {
		runs = append(runs, r.info)
	}
	if l.listener = l; l.terminated {
		l.post(proto.Notice{Kind: proto.Shutdown})
	}
	return l.hello, runs
}

// sendRuns sends runs in batches, since all their Meta together may not fit a frame.
func (l *link) sendRuns(runs []proto.RunInfo) error {
	const batchSize = 64 << 10
	first, size := 0, 0
	for i, info := range runs {
		if size += len(info.Meta); size < batchSize && i < len(runs)-1 {
			continue
		}
		if err := l.wire.Send(proto.Reply{Runs: runs[first : i+1]}); err != nil {
			return err
		}
		first, size = i+1, 0
	}
	return nil
}

// lookAt asks one question about the trees of many runs. A run without a tree gets the zero answer.
func lookAt[T any](k *keeper, ids []string, ask func(...*tree.Tree) []T) map[string]T {
	all := make(map[string]T, len(ids))
	var trees []*tree.Tree
	for _, id := range ids {
		if r, err := k.find(id); err == nil {
			if all[id] = *new(T); r.tree != nil {
				trees = append(trees, r.tree)
			}
		}
	}
	for i, answer := range ask(trees...) {
		all[trees[i].Run] = answer
	}
	return all
}
