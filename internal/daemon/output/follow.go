package output

import (
	"context"
	"errors"
	"time"

	"github.com/tend/tend/internal/daemon/registry"
)

// ErrDone ends a [Follow] with no error.
var ErrDone = errors.New("done following")

// Follow calls step with a snapshot of p now, and again whenever p has changed or its
// log has grown, until step returns an error or ctx ends. A step that returns a positive
// duration is also called again after that long.
func Follow(ctx context.Context, r *registry.Registry, p *registry.Process, lease string, step func(*Snapshot) (time.Duration, error)) error {
	w := r.NewWaiter(p)
	defer w.Close()
	for {
		s := Open(r, p, lease)
		again, err := step(s)
		s.Close()
		if errors.Is(err, ErrDone) {
			return nil
		} else if err != nil {
			return err
		}
		if again <= 0 {
			again = registry.Forever
		}
		r.WatchLog(p.Log, s.Log.End)
		if err := w.Sleep(ctx, again); err != nil {
			return err
		}
	}
}
