package backend

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/tend/tend/internal/keeper/proto"
)

// cleanupTime is how long a page or program has to answer a stop.
const cleanupTime = 5 * time.Second

// Resources is the back end of work inside pages and Go programs, which has no OS
// process and ends with the daemon. Its zero value is ready.
type Resources struct {
	stops sync.Map // a func() error for each run
}

// Hold gives a run the function that ends its work. That is called at most once, and must return when ctx ends.
func (r *Resources) Hold(run string, cleanup func(ctx context.Context) error) {
	r.stops.Store(run, sync.OnceValue(func() error {
		ctx, cancel := context.WithTimeout(context.Background(), cleanupTime)
		defer cancel()
		err := cleanup(ctx)
		if errors.Is(err, context.DeadlineExceeded) {
			return errors.New("its page or program did not answer")
		}
		return err
	}))
}

// Stop runs the clean-up. The work counts as ended even if that fails, since nothing else could end it.
func (r *Resources) Stop(run string, _ StopPlan) (proto.Stopped, error) {
	stop, held := r.stops.Load(run)
	if !held {
		return proto.Stopped{}, proto.ErrUnknownRun
	}
	return proto.Stopped{Exit: &proto.Exit{}}, stop.(func() error)()
}

// Release forgets a run's clean-up.
func (r *Resources) Release(run string) error {
	r.stops.Delete(run)
	return nil
}

// Spawn has nothing to do: the work began before it was registered.
func (*Resources) Spawn(proto.Spec) (proto.Started, error) { return proto.Started{}, nil }

// Inspect knows no facts.
func (*Resources) Inspect(Want, ...string) (map[string]Facts, error) { return nil, nil }

// Recover returns nothing: pages and programs register their work again.
func (*Resources) Recover() []proto.RunInfo { return nil }
