// Package daemontest plays a keeper and a machine, so that the daemon's policy can be
// tested on virtual time. The store and the logs are real.
package daemontest

import (
	"context"
	"reflect"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/registry"
	"github.com/tend/tend/internal/daemon/service"
	"github.com/tend/tend/internal/daemon/store"
	"github.com/tend/tend/internal/files/config"
	"github.com/tend/tend/internal/sys/home"
	"github.com/tend/tend/internal/sys/tree"
)

// World is a played machine, and whichever daemon is running on it.
type World struct {
	*service.Service
	T        *testing.T
	Home     home.Dir
	Settings config.Settings
	// Assemble adds a test's own parts to each daemon, before it recovers.
	Assemble []func(*service.Service)

	kill context.CancelFunc

	mu        sync.Mutex
	daemon    *registry.Registry // nil while none runs
	runs      map[string]*Run
	order     []*Run
	watches   map[string]int64
	listeners map[tree.Listener]*Run // nil for a program outside tend
	sockets   uint64
	statuses  map[string]int
}

// Simulate runs a test on virtual time. Each setUp may change the settings or add to Assemble.
func Simulate(t *testing.T, test func(*World), setUp ...func(*World)) {
	synctest.Test(t, func(t *testing.T) {
		w := &World{T: t, Home: home.Dir(t.TempDir()), Settings: config.Default(),
			runs: map[string]*Run{}, watches: map[string]int64{}, listeners: map[tree.Listener]*Run{}, statuses: map[string]int{}}
		for _, f := range setUp {
			f(w)
		}
		w.Must(w.Home.Prepare())
		w.Boot()
		defer w.Kill()
		test(w)
		w.Must(w.Registry.Shutdown(t.Context(), ""))
	})
}

// Boot starts a daemon.
func (w *World) Boot() {
	db, err := store.Open(w.Home.Store())
	w.Must(err)
	ctx, kill := context.WithCancel(context.Background())
	r := registry.New(ctx, registry.Options{Home: w.Home, Settings: w.Settings, Store: db, Keeper: &keeper{w, ctx}, Machine: machine{w}})
	w.kill = kill
	w.Service, err = service.New(r)
	w.Must(err)
	for _, add := range w.Assemble {
		add(w.Service)
	}
	w.locked(func() { w.daemon = r })
	w.Must(r.Recover())
	synctest.Wait()
}

// Kill ends the daemon with no chance to store or do anything more.
func (w *World) Kill() {
	synctest.Wait()
	w.locked(func() { w.daemon = nil })
	w.kill()
	synctest.Wait()
	w.Must(w.Registry.Store.Close())
}

// Reboot replaces the daemon, as its keeper does after a crash.
func (w *World) Reboot() {
	w.Kill()
	w.Boot()
}

// Pass lets time go by, and all that is due in it happen.
func (w *World) Pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func (w *World) locked(f func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	f()
}

// State gives a process's state, with its exit if it has one.
func (w *World) State(p api.Process) string {
	now, found := w.Get(p.ID)
	if !found {
		return "deleted"
	}
	if now.Exit != nil {
		return string(now.State) + ": " + now.Exit.String()
	}
	return string(now.State)
}

// Now returns a process as it is now.
func (w *World) Now(p api.Process) api.Process {
	now, _ := w.Get(p.ID)
	return now
}

// Must ends the test at an error.
func (w *World) Must(err error) {
	w.T.Helper()
	if err != nil {
		w.T.Fatal(err)
	}
}

// Equal fails the test unless got is want, in type too.
func (w *World) Equal(what string, got, want any) {
	w.T.Helper()
	if !reflect.DeepEqual(got, want) {
		w.T.Errorf("%s:\n got %#v\nwant %#v", what, got, want)
	}
}

// Contains fails the test unless got has want in it.
func (w *World) Contains(what, got, want string) {
	w.T.Helper()
	if !strings.Contains(got, want) {
		w.T.Errorf("%s:\n got %q\nwant it to contain %q", what, got, want)
	}
}

// Meanwhile runs a blocking call beside the test, and returns a way to get its result.
func Meanwhile[T any](call func() T) func() T {
	done := make(chan T, 1)
	go func() { done <- call() }()
	synctest.Wait()
	return func() T { return <-done }
}
