package keeper

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/tend/tend/internal/keeper/proto"
	"github.com/tend/tend/internal/sys/home"
	"github.com/tend/tend/internal/sys/tree"
)

const (
	// startAttempts is how often in a row a daemon may fail to start before clients are told.
	startAttempts = 3
	firstBackoff  = 25 * time.Millisecond
	maxBackoff    = 10 * time.Second
	// steady is how long a daemon must have lived for its crash not to count as one of a series.
	steady = 10 * time.Second
	// shutdownPatience is how long the daemon has to act on a Shutdown notice.
	// It is within the 10 s that Docker allows, with our own grace added.
	shutdownPatience = 7 * time.Second
	// exitPatience is how long the daemon has to exit once everything has ended.
	exitPatience = 5 * time.Second
)

// life is the story of one daemon.
type life struct {
	up          bool
	homeDeleted bool // killed because the state folder was deleted
	lasted      time.Duration
	status      tree.Status
	failure     error
}

// supervise keeps a daemon running until a shutdown.
func (k *keeper) supervise() error {
	for failures := 0; ; {
		last := k.runDaemon()
		k.mu.Lock()
		leaving := k.terminated || k.closed
		k.mu.Unlock()
		if leaving || (last.homeDeleted && !k.rebuildHome()) {
			return nil
		}
		k.renew()
		if last.failure != nil {
			k.daemonLog.printf("%v", describeEnd(last.status))
		}
		if last.up && (last.status.Code == 0 || last.lasted > steady) {
			failures = 0 // it was told to exit, or killed, or had a rare crash
			continue
		}

		pause := min(firstBackoff<<min(failures, 16), maxBackoff)
		var knocks <-chan struct{}
		if failures++; !last.up && last.status.Signal != tree.Kill && failures >= startAttempts {
			_ = k.Home.SetFailure(last.failure)
			if !k.busy() {
				return last.failure
			}
			// Leaving would cost the commands their output and exit status.
			k.releaseLauncher()
			pause, knocks = maxBackoff, k.knocks
		}
		select {
		case <-time.After(pause):
		case <-knocks:
		case <-k.homeDeleted:
			if !k.rebuildHome() {
				return nil
			}
		case <-k.signals:
			return nil
		}
	}
}

// daemonExit is the tree.Observer of a daemon.
type daemonExit chan tree.Status

func (d daemonExit) Exited(status tree.Status) { d <- status }
func (daemonExit) Changed()                    {}

// runDaemon starts a daemon, serves it, and returns when it has ended.
func (k *keeper) runDaemon() life {
	began := time.Now()
	exit := make(daemonExit, 1)
	process, conn, stderr, err := k.startDaemon(exit)
	if err != nil {
		return life{status: tree.Status{Code: 1}, failure: fmt.Errorf("cannot start the daemon: %w", err)}
	}
	defer k.tracker.Forget(process)
	words := make(chan string, 1)
	go func() { words <- k.daemonLog.record(stderr) }()
	l := newLink(k, conn)

	var last life
	var deadline <-chan time.Time
	up, finished := l.up, l.finished
	for running := true; running; {
		select {
		case last.status = <-exit:
			running = false
		case <-up:
			up = nil
			_ = k.Home.SetFailure(nil)
			k.releaseLauncher()
		case <-k.knocks:
			if up == nil && deadline == nil && k.Home.SocketMissing() {
				k.daemonLog.printf("the socket is gone; replacing the daemon")
				k.tracker.Signal(process, tree.Kill, 0)
			}
		case <-k.homeDeleted:
			last.homeDeleted = true
			k.tracker.Signal(process, tree.Kill, 0)
		case <-k.signals:
			if deadline != nil { // asked twice
				k.tracker.Signal(process, tree.Kill, 0)
			}
			deadline = time.After(shutdownPatience)
			k.mu.Lock()
			k.terminated = true
			k.listener.post(proto.Notice{Kind: proto.Shutdown})
			k.mu.Unlock()
		case <-finished:
			finished, deadline = nil, time.After(exitPatience)
		case <-deadline:
			k.daemonLog.printf("the daemon did not exit in time; killing it")
			k.tracker.Signal(process, tree.Kill, 0)
		}
	}

	// A child of the daemon could hold its descriptors open for good.
	cutOff := time.AfterFunc(time.Second, func() { _, _ = conn.Close(), stderr.Close() })
	defer cutOff.Stop()
	l.close()
	last.up, last.lasted = isClosed(l.up), time.Since(began)
	if said := <-words; last.status != (tree.Status{}) || !last.up {
		if last.failure = errors.New(said); said == "" {
			last.failure = fmt.Errorf("%w before it was ready; see %s", describeEnd(last.status), k.Home.DaemonLog())
		}
	}
	return last
}

func (k *keeper) startDaemon(exit daemonExit) (*tree.Tree, io.ReadWriteCloser, io.ReadCloser, error) {
	env := withVariable(os.Environ(), home.Variable, string(k.Home))
	return forkDaemon(k.tracker, exit, k.daemonProgram(), env)
}

// daemonProgram returns the newest binary that a client has offered, else our own.
func (k *keeper) daemonProgram() string {
	program := k.Home.Binary()
	if _, err := os.Stat(program); err != nil {
		return k.program
	}
	return program
}

// releaseLauncher ends the wait in home.Dir.Launch.
func (k *keeper) releaseLauncher() {
	if k.Detached {
		k.released.Do(func() {
			_, _ = os.Stdout.Write([]byte{home.Launched})
			closeOutput()
		})
	}
}

func describeEnd(status tree.Status) error {
	if status.Signal != "" {
		return fmt.Errorf("the daemon was ended by signal %s", status.Signal)
	}
	return fmt.Errorf("the daemon exited with code %d", status.Code)
}

// raise sets a flag, which is a channel with room for one, without blocking.
func raise(flag chan<- struct{}) {
	select {
	case flag <- struct{}{}:
	default:
	}
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// withVariable returns a copy of env in which name has the given value.
func withVariable(env []string, name, value string) []string {
	name += "="
	changed := make([]string, 0, len(env)+1)
	for _, entry := range env {
		if !strings.HasPrefix(entry, name) {
			changed = append(changed, entry)
		}
	}
	return append(changed, name+value)
}
