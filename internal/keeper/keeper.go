// Package keeper is the parent of every command and of the daemon. It owns
// pipes and terminals, writes logs, reaps, records exits and restarts a dead
// daemon. It holds no policy, and never blocks on the daemon.
//
// Main is the keeper itself. Package proto is how the daemon talks to it.
package keeper

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tend/tend/internal/keeper/proto"
	"github.com/tend/tend/internal/sys/caller"
	"github.com/tend/tend/internal/sys/home"
	"github.com/tend/tend/internal/sys/idlegc"
	"github.com/tend/tend/internal/sys/tree"
)

// Variables in the keeper's environment that make it behave as it must on a
// poorer system, so that those paths can be tested on any.
const (
	// ForcePortable finds trees as on macOS: with no marks and no adoption of orphans.
	ForcePortable = "TEND_FORCE_PORTABLE"
	// ForceUnknown probes as if the system refused to say what a process is blocked on.
	ForceUnknown = "TEND_FORCE_UNKNOWN"
)

// shutdownGrace is the time between TERM and KILL for whatever the daemon left running.
const shutdownGrace = 2 * time.Second

// Options configure Main.
type Options struct {
	Home     home.Dir
	Version  string // of this build, for Hello
	Detached bool   // started by home.Dir.Launch, as `tend serve --detached`
}

type keeper struct {
	Options
	hello       proto.Hello
	program     string
	lock        *home.Lock
	homeDeleted chan struct{} // has a flag once the lock's file has been deleted
	blind       bool          // see ForceUnknown
	tracker     *tree.Tracker
	pump        *pump
	logs        *logs
	exits       *exits
	daemonLog   *daemonLog
	signals     chan os.Signal
	knocks      chan struct{}
	released    sync.Once // whoever launched us
	ended       sync.Once
	spawning    sync.WaitGroup
	renewing    atomic.Bool // the daemon has called Renew
	memory      idlegc.Releaser

	mu         sync.Mutex
	runs       map[string]*run
	listener   *link // to the daemon that has had its Hello
	terminated bool  // TERM or INT has come
	closed     bool  // no run may start
}

// Main is the keeper's main function, and takes over the process: its signals,
// its children and its directory. It returns after a shutdown, or with an error
// if another keeper runs or the daemon can't be started.
func Main(options Options) error {
	// The keeper runs all day and allocates little. With one processor, a flood
	// of output would hold up every request.
	debug.SetGCPercent(25)
	runtime.GOMAXPROCS(min(max(runtime.GOMAXPROCS(0), 2), 4))

	k := &keeper{
		Options: options,
		hello: proto.Hello{
			Protocol: proto.Protocol, PID: os.Getpid(), Life: rand.Text(), Version: options.Version,
			Sandbox: caller.Sandbox(), Renewable: home.CanHandOver, Features: proto.Features(),
		},
		blind:       os.Getenv(ForceUnknown) != "",
		signals:     make(chan os.Signal, 2),
		knocks:      make(chan struct{}, 1),
		homeDeleted: make(chan struct{}, 1),
		runs:        map[string]*run{},
	}
	var err error
	if k.program, err = os.Executable(); err != nil {
		return fmt.Errorf("cannot find tend's own program: %w", err)
	}
	k.inherit() // before inherited descriptors are closed
	takeOverProcess(k.signals, k.Detached)
	defer k.Home.Claim()()
	if err := k.Home.Prepare(); err != nil {
		return err
	}
	if k.lock == nil {
		k.lock, err = k.Home.LockKeeper()
	}
	if errors.Is(err, home.ErrLocked) {
		return fmt.Errorf("cannot serve %s: tend is already running there; end it with `tend daemon stop`, or set %s", k.Home, home.Variable)
	} else if err != nil {
		return err
	}
	defer func() { k.lock.Unlock() }()

	k.daemonLog = openDaemonLog(k.Home.DaemonLog(), !k.Detached)
	if k.hello.Warning = surroundingsWarning(); k.hello.Warning != "" {
		k.daemonLog.printf("%s", k.hello.Warning)
	}
	if err := k.prepare(); err != nil {
		return fmt.Errorf("cannot start the keeper: %w", err)
	}
	defer k.endEverything()
	return k.supervise()
}

func (k *keeper) prepare() (err error) {
	if k.tracker, err = tree.NewTracker(os.Getenv(ForcePortable) != ""); err != nil {
		return err
	}
	if k.pump, err = newPump(); err != nil {
		return err
	}
	k.logs = newLogs(k.notify)
	saved := proto.SavedExits(k.Home)
	k.exits = openExits(k.Home.Exits(), saved)
	for _, info := range saved {
		info.Inherited = true
		k.runs[info.Run] = inheritedRun(k, info)
	}
	_ = k.Home.SetBinary("")
	k.watchHome()
	return nil
}

func (k *keeper) watchHome() {
	err := k.Home.Watch(k.lock, func() { raise(k.knocks) }, func() { raise(k.homeDeleted) })
	if err != nil {
		k.daemonLog.printf("a deleted socket or state folder may go unnoticed: %v", err)
	}
}

// rebuildHome answers the deletion of the state folder, after which no client
// could reach this keeper. It reports whether the keeper should carry on: only
// for the sake of live commands, and only if no other keeper has moved in.
func (k *keeper) rebuildHome() bool {
	if !k.busy() {
		return false
	}
	k.awaitDeletionsEnd()
	if k.Home.Prepare() != nil {
		return false
	}
	lock, err := k.Home.LockKeeper()
	if err != nil {
		return false
	}
	k.lock.Unlock()
	k.lock = lock
	k.daemonLog.reopen()
	k.daemonLog.printf("the state folder was deleted or moved while commands ran; made it again")
	k.exits.rewrite()
	k.logs.relink()
	k.watchHome()
	return true
}

// awaitDeletionsEnd lets an `rm -r` finish, which would fail on a folder that fills up again.
func (k *keeper) awaitDeletionsEnd() {
	const quiet, patience = 250 * time.Millisecond, time.Second
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		left, err := os.ReadDir(string(k.Home))
		info, _ := os.Stat(string(k.Home))
		// With `rm -r HOME/*` the folder itself stays.
		if err != nil || info == nil || len(left) == 0 && time.Since(info.ModTime()) > quiet {
			return
		}
	}
}

// notify queues a notice. With no daemon it is dropped: the next one's Hello has the same facts.
func (k *keeper) notify(notice proto.Notice) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.listener.post(notice)
}

// find returns a run once its spawn has succeeded.
func (k *keeper) find(id string) (*run, error) {
	k.mu.Lock()
	r := k.runs[id]
	k.mu.Unlock()
	if r == nil {
		return nil, proto.ErrUnknownRun
	}
	if <-r.spawned; r.failure != nil {
		return nil, proto.ErrUnknownRun
	}
	return r, nil
}

// busy reports whether any run has a live process.
func (k *keeper) busy() bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, r := range k.runs {
		if r.info.Exit == nil || len(r.info.Leftovers) > 0 {
			return true
		}
	}
	return false
}

// endEverything ends every run and stray. A second caller waits for the first.
func (k *keeper) endEverything() {
	k.ended.Do(func() {
		k.mu.Lock()
		k.closed = true
		k.mu.Unlock()
		k.spawning.Wait()

		var stops sync.WaitGroup
		report := func(survivors []int) {
			if len(survivors) > 0 {
				k.daemonLog.printf("could not end the processes %v", survivors)
			}
		}
		k.mu.Lock()
		for _, r := range k.runs {
			stops.Go(func() { report(r.stop(tree.Term, shutdownGrace, nil).Survivors) })
		}
		k.mu.Unlock()
		stops.Wait()
		// Strays go last, since a tree can shed more of them as it ends.
		report(k.tracker.Stop(k.tracker.Strays(), tree.Term, shutdownGrace, nil).Survivors)
	})
}
