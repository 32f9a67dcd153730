package tend

import (
	"context"
	"crypto/rand"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/tend/tend/api"
)

// A Lease is a [Client] whose processes end with it: the grace time after it is
// closed, or after this program dies. It has its own place in each process's
// output, and its own events, which arrive in the Delivery of its results.
type Lease struct {
	*Client
	api.Lease

	request api.LeaseRequest
	ctx     context.Context // ends at Close
	cancel  context.CancelFunc
	workers sync.WaitGroup

	holdMu sync.Mutex
	held   bool

	ackMu sync.Mutex // held while receipts are on their way

	mu       sync.Mutex
	receipts []api.Receipt
	// claimed has the events handed to the program, which the daemon repeats, and when each was acknowledged.
	claimed map[int64]time.Time
}

// OpenLease opens a new lease.
func (c *Client) OpenLease(ctx context.Context, req api.LeaseRequest) (*Lease, error) {
	l := &Lease{request: req, claimed: map[int64]time.Time{}}
	l.ID = "lease-" + rand.Text()
	l.ctx, l.cancel = context.WithCancel(context.Background())
	leased := *c
	leased.lease = l
	l.Client = &leased

	for retry := newRetry(); ; {
		info, err := l.hold(ctx)
		if err == nil {
			l.Inherited = info.Inherited
			return l, nil
		}
		if transient(err) {
			if retry.pause(ctx) {
				continue
			}
			err = gaveUp(ctx, err)
		}
		l.cancel()
		return nil, err
	}
}

func leaseClosed() error { return api.Errorf(api.Conflict, "the lease is closed; open another") }

// hold opens the stream that keeps the lease alive, unless it is open.
func (l *Lease) hold(ctx context.Context) (api.Lease, error) {
	l.holdMu.Lock()
	defer l.holdMu.Unlock()
	if l.ctx.Err() != nil {
		return api.Lease{}, leaseClosed()
	}
	if l.held {
		return api.Lease{}, nil
	}

	// The stream takes ctx's values but outlives it, once it has opened.
	streamCtx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	unlink := context.AfterFunc(l.ctx, cancel)
	defer context.AfterFunc(ctx, cancel)()
	opened, failed := make(chan api.Lease, 1), make(chan error, 1)
	l.workers.Go(func() {
		defer cancel()
		defer unlink()
		open := false
		err := streamOnce(streamCtx, l.Client, api.Hold, l.request, func(info api.Lease) bool {
			if !open {
				open = true
				opened <- info
			}
			return true
		})
		if open {
			l.dropped(err)
		} else {
			failed <- err
		}
	})
	select {
	case info := <-opened:
		l.held = true
		return info, nil
	case err := <-failed:
		return api.Lease{}, err
	}
}

// dropped takes the lease up again after a cut. After a shutdown it leaves that
// to the next call, so that an idle agent doesn't undo "tend daemon stop".
func (l *Lease) dropped(err error) {
	l.holdMu.Lock()
	l.held = false
	l.holdMu.Unlock()
	for retry := newRetry(); transient(err) && l.ctx.Err() == nil; {
		if !retry.pause(l.ctx) {
			retry.reset() // a link may be down for longer than a call would wait
		}
		_, err = l.hold(withoutStarting(l.ctx))
	}
}

// prepare runs before each call, so that it finds the lease open and is not
// given what an earlier result has already delivered.
func (l *Lease) prepare(ctx context.Context) error {
	if _, err := l.hold(ctx); err != nil {
		return err
	}
	return l.sendReceipts(ctx)
}

// claim removes from d, the answer to a call that was sent at the given time, the
// events that another result already carries.
func (l *Lease) claim(d *api.Delivery, sent time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	// A number that comes again after its acknowledgement is a new event's: the store was replaced.
	repeated := func(seq int64) bool {
		acknowledged, claimed := l.claimed[seq]
		return claimed && (acknowledged.IsZero() || !sent.After(acknowledged))
	}
	d.Events = slices.DeleteFunc(d.Events, func(e api.Event) bool { return repeated(e.Seq) })
	d.Receipt.Events = slices.DeleteFunc(d.Receipt.Events, repeated)
	for _, seq := range d.Receipt.Events {
		l.claimed[seq] = time.Time{}
	}
	// A result in flight can repeat an event after its acknowledgement, so claims are kept a while.
	if len(l.claimed) > 4096 {
		maps.DeleteFunc(l.claimed, func(_ int64, acknowledged time.Time) bool {
			return !acknowledged.IsZero() && time.Since(acknowledged) > patience
		})
	}
}

// Ack says that a result has reached its reader: its events are delivered, and
// the lease's place moves past its output. It doesn't block, yet every later call sees its effect.
func (l *Lease) Ack(d api.Delivery) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if d.Receipt.IsZero() || l.ctx.Err() != nil {
		return
	}
	l.receipts = append(l.receipts, d.Receipt)
	l.workers.Go(func() {
		_ = l.sendReceipts(withoutStarting(l.ctx)) // the next call tries again
	})
}

// Unread says that a result will never reach its reader, so a later one must carry its events.
func (l *Lease) Unread(d api.Delivery) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, seq := range d.Receipt.Events {
		delete(l.claimed, seq)
	}
}

func (l *Lease) sendReceipts(ctx context.Context) error {
	l.ackMu.Lock()
	defer l.ackMu.Unlock()
	l.mu.Lock()
	var all api.Receipt
	count := len(l.receipts)
	for _, r := range l.receipts {
		all.Events, all.Places = append(all.Events, r.Events...), append(all.Places, r.Places...)
	}
	l.mu.Unlock()
	if count == 0 {
		return nil
	}
	if err := l.callOnce(ctx, api.Caller{}, string(api.Ack), all, new(api.Empty)); err != nil {
		return err
	}
	l.mu.Lock()
	l.receipts = l.receipts[count:]
	for _, seq := range all.Events {
		l.claimed[seq] = time.Now()
	}
	l.mu.Unlock()
	return nil
}

// Close lets go of the lease. What only it holds is stopped after the grace time.
func (l *Lease) Close() error {
	ctx, cancel := context.WithTimeout(withoutStarting(l.ctx), patience/15)
	defer cancel()
	_ = l.sendReceipts(ctx) // failing that, whoever takes the lease over is told again
	l.mu.Lock()
	l.cancel()
	l.mu.Unlock()
	l.workers.Wait()
	return nil
}
