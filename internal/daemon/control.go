package daemon

import (
	"context"
	"log/slog"
	"net/http"
	"net/url"
	"os"
	"runtime"
	"sync"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/files/config"
	"github.com/tend/tend/internal/sys/home"
	"github.com/tend/tend/internal/version"
)

// ending is why a daemon exits.
type ending int

const (
	notEnding  ending = iota
	replacing         // the keeper starts another daemon; commands go on
	stopping          // everything ends
	keeperDead        // nothing is left to run commands
)

// life decides when and how a daemon ends.
type life struct {
	home home.Dir
	// program is the file that this daemon was started from, if that is known.
	program os.FileInfo
	// over is closed when the daemon is to exit, for the reason in how.
	over chan struct{}
	// farewell ends when everything has been stopped, and ends every stream with it.
	farewell    context.Context
	sayFarewell context.CancelFunc

	mu  sync.Mutex
	how ending
	by  string
}

func (l *life) init(dir home.Dir) {
	l.home, l.over = dir, make(chan struct{})
	if path, err := os.Executable(); err == nil {
		l.program, _ = os.Stat(path)
	}
	l.farewell, l.sayFarewell = context.WithCancel(context.Background())
}

// end sets the reason, unless there is one already.
func (l *life) end(how ending, by string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.how == notEnding {
		l.how, l.by = how, by
		close(l.over)
	}
}

// admit turns a request away if the daemon is being replaced, or should be by its sender.
func (l *life) admit(r *http.Request) error {
	if offered := r.Header.Get(api.HeaderVersion); version.Newer(offered, version.String()) && r.Context().Value(connKey{}) != nil {
		if binary, err := url.PathUnescape(r.Header.Get(api.HeaderBinary)); err == nil && l.differs(binary) && l.home.SetBinary(binary) == nil {
			slog.Info("making way for a newer daemon", "version", offered, "binary", binary)
			l.end(replacing, "")
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.how == replacing || l.how == keeperDead {
		return api.Errorf(api.Restarting, "the daemon is being replaced; try again")
	}
	return nil
}

// differs reports whether path is a program other than ours. A client that outlives
// a rollback goes on offering its version, but from a file that would only start us again.
func (l *life) differs(path string) bool {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return false
	}
	return l.program == nil || !os.SameFile(info, l.program) || !info.ModTime().Equal(l.program.ModTime())
}

// enter returns a stream's context, which also ends at a shutdown.
func (l *life) enter(ctx context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancel(ctx)
	unlink := context.AfterFunc(l.farewell, cancel)
	return ctx, func() {
		unlink()
		cancel()
	}
}

// panicked replaces the daemon, whose records a panic may have left in any
// state. The pause lets the error reach the client, which would otherwise ask again.
func (l *life) panicked() { time.AfterFunc(100*time.Millisecond, func() { os.Exit(0) }) }

func mountControl(s *Server) {
	Handle(s, api.DaemonStatus, func(context.Context, api.Caller, api.Empty) (api.Status, error) {
		live, leases := s.Service.Counts()
		return api.Status{
			Version: version.String(), KeeperVersion: s.Keeper.Version, DaemonPID: os.Getpid(), KeeperPID: s.Keeper.PID,
			Home: string(s.Home), StartedAt: s.started.UTC(), Live: live, Leases: leases, Goroutines: runtime.NumGoroutine(),
		}, nil
	})
	Handle(s, api.DaemonRestart, func(_ context.Context, c api.Caller, _ api.Empty) (api.Empty, error) {
		if c.Elapsed > time.Since(s.started) {
			return api.Empty{}, nil // a retry: this daemon is younger than the request
		}
		if _, err := config.Load(s.Home.Config()); err != nil {
			return api.Empty{}, api.Errorf(api.Invalid, "the daemon was left running, since a new one could not start: %v", err)
		}
		s.life.end(replacing, c.Owner)
		return api.Empty{}, nil
	})
	Handle(s, api.DaemonStop, func(ctx context.Context, c api.Caller, req api.ShutdownRequest) (api.Empty, error) {
		if live, _ := s.Service.Counts(); live > 0 && !req.Confirmed {
			return api.Empty{}, api.Errorf(api.Conflict, "stopping the daemon would end %d live processes; confirm it with --yes", live)
		}
		s.life.end(stopping, c.Owner)
		select {
		case <-s.life.farewell.Done():
		case <-ctx.Done():
		}
		return api.Empty{}, ctx.Err()
	})
}
