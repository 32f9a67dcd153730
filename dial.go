package tend

import (
	"cmp"
	"context"
	"net"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/sys/home"
)

// patience is how long a daemon may be out of reach before a call gives up.
const patience = 30 * time.Second

// noStartKey marks a context whose calls must not start a daemon.
type noStartKey struct{}

func withoutStarting(ctx context.Context) context.Context {
	return context.WithValue(ctx, noStartKey{}, true)
}

// MayStart reports whether the call that ctx belongs to may start a daemon. It is
// for an [Options.Dial] function: a lease that reconnects by itself must not.
func MayStart(ctx context.Context) bool { return ctx.Value(noStartKey{}) == nil }

// Dial opens a connection to the daemon, which speaks HTTP. It starts the daemon if need be.
func (c *Client) Dial(ctx context.Context) (net.Conn, error) {
	if c.options.Dial != nil {
		return c.options.Dial(ctx)
	}
	return c.local.dial(ctx)
}

// localDaemon reaches the daemon of a state folder on this machine.
type localDaemon struct {
	home    home.Dir
	binary  string
	noStart bool
}

func newLocalDaemon(options Options) (d localDaemon, err error) {
	d = localDaemon{binary: options.Binary, noStart: options.NoStart}
	if options.Home == "" {
		d.home, err = home.Find()
		return d, err
	}
	path, err := filepath.Abs(options.Home)
	d.home = home.Dir(path)
	return d, err
}

func (d localDaemon) dial(ctx context.Context) (net.Conn, error) {
	for retry := newRetry(); ; {
		conn, err := d.home.Dial(ctx)
		if err == nil {
			return conn, nil
		}
		if refused := sandboxError(err); refused != nil {
			return nil, refused
		}
		var failed error
		switch {
		case d.home.KeeperRunning():
			failed = d.home.Rouse(d.binary)
		case d.noStart || !MayStart(ctx):
			return nil, api.Errorf(api.Unavailable, "tend is not running; it starts with the first command")
		default:
			failed = d.launch()
		}
		if failed != nil {
			return nil, cmp.Or(sandboxError(failed), api.Errorf(api.Unavailable, "%v", failed))
		}
		// A keeper that gave up tries again when it is roused, which takes a moment.
		if failure := d.home.Failure(); failure != nil && retry.failing() > time.Second {
			return nil, api.Errorf(api.Unavailable, "%v", failure)
		}
		if !retry.pause(ctx) {
			return nil, api.Errorf(api.Unavailable, "cannot reach the daemon: %v; see %s", err, d.home.DaemonLog())
		}
	}
}

func (d localDaemon) launch() error {
	binary := d.binary
	if binary == "" {
		var err error
		if binary, err = exec.LookPath("tend"); err != nil {
			return api.Errorf(api.Unavailable, "cannot start tend: it is not on PATH; install it, or set Options.Binary")
		}
	}
	return d.home.Launch(binary)
}

// retry paces the tries of something that is failing: quick at first, since a
// daemon is back within milliseconds, and not for ever.
type retry struct{ since time.Time }

func newRetry() *retry { return &retry{time.Now()} }

func (r *retry) reset() { r.since = time.Now() }

func (r *retry) failing() time.Duration { return time.Since(r.since) }

// pause waits, and reports whether to try again.
func (r *retry) pause(ctx context.Context) bool {
	if r.failing() > patience {
		return false
	}
	timer := time.NewTimer(min(max(r.failing()/8, time.Millisecond), time.Second))
	defer timer.Stop()
	select {
	case <-timer.C:
		return true
	case <-ctx.Done():
		return false
	}
}
