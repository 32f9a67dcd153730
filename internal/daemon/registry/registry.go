// Package registry is tend's policy: processes and their names, lifetimes,
// readiness, waits, monitors and events.
//
// One mutex guards the books, and is never held while the keeper is called or a
// log is read. Whoever changes something notes what must be stored and what must
// then be done; unlocking commits the first and only then does the second. So the
// daemon can die at any instruction, and [Registry.Recover] carries on from the store.
package registry

import (
	"log/slog"
	"sync"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/store"
	"github.com/tend/tend/internal/files/config"
	"github.com/tend/tend/internal/keeper"
	"github.com/tend/tend/internal/sys/home"
	"github.com/tend/tend/internal/sys/tree"
)

// Keeper is the part of [keeper.Client] that the registry uses.
type Keeper interface {
	Spawn(keeper.Spec) (keeper.Started, error)
	Stop(run string, sig tree.Signal, grace time.Duration, spare []string) (keeper.Stopped, error)
	Signal(run string, sig tree.Signal) error
	Input(run, id string, data []byte, eof bool) (keeper.Typed, error)
	Post(run string, data []byte) error
	Note(log string, limit int64, text []byte) error
	Resize(run string, size keeper.Size) error
	Probe(runs ...string) (map[string]keeper.Probe, error)
	Members(runs ...string) (map[string][]int, error)
	Strays() ([]int, error)
	Watch(log string, offset int64) error
	Release(run string) error
}

// Options holds what a registry stands on.
type Options struct {
	Home     home.Dir
	Settings config.Settings
	Store    *store.Store
	Keeper   Keeper
	// KeeperLife and Sandbox are from the keeper's Hello.
	KeeperLife, Sandbox string
}

// Registry holds every process. It is safe for concurrent use.
type Registry struct {
	Options
	boot    string
	drivers map[api.Kind]Driver
	ports   portIndex

	mu       sync.Mutex
	all      []*process // oldest first
	byID     map[string]*process
	byName   map[name]*process
	live     map[*process]bool  // those that have not ended
	pending  map[*process]bool  // those that wait for dependencies
	doing    map[job][]*process // the live ones, oldest first
	requests map[string][]*process
	counter  int
	leases   map[string]*lease
	errands  map[string]chan keeper.Exit
	closing  bool

	events     eventLog
	interrupts interrupts
	watchers   map[*watcher]bool
	sampler    sampler
	tidying    *time.Timer

	// What the holder of mu leaves for unlock.
	batch    store.Batch
	dirty    map[*process]bool
	releases []string // runs that the keeper may forget once the batch is stored
	effects  []func()
	unstored bool // the last commit failed
}

type name struct{ workspace, name string }

// New returns an empty registry. Set drivers and observers, then call [Registry.Recover].
func New(options Options) *Registry {
	return &Registry{
		Options:    options,
		boot:       tree.BootID(),
		drivers:    map[api.Kind]Driver{},
		byID:       map[string]*process{},
		byName:     map[name]*process{},
		live:       map[*process]bool{},
		pending:    map[*process]bool{},
		doing:      map[job][]*process{},
		requests:   map[string][]*process{},
		leases:     map[string]*lease{},
		errands:    map[string]chan keeper.Exit{},
		events:     eventLog{listeners: map[*listener]bool{}},
		interrupts: interrupts{held: map[string]bool{}, blocked: map[*waiter]string{}},
		watchers:   map[*watcher]bool{},
		sampler:    sampler{limited: map[*process]bool{}},
		dirty:      map[*process]bool{},
	}
}

func (r *Registry) lock() { r.mu.Lock() }

// unlock stores what has changed, lets go of the mutex, and then acts.
//
// It acts even if the store refuses, and tries the writes again
// later: on a full disk, a person must still be able to stop what is filling it.
func (r *Registry) unlock() {
	r.checkDependencies()
	if len(r.effects) > 0 || !r.unstored {
		if err := r.commit(nil); err != nil && !r.unstored {
			r.unstored = true
			slog.Error("keeping changes in memory", "error", err)
			r.after(storeRetry, r.storeAgain)
		}
	}
	effects := r.effects
	r.effects = nil
	r.mu.Unlock()
	for _, effect := range effects {
		effect()
	}
}

// storeRetry paces the tries at a store that has refused: nothing says when a disk has room again.
const storeRetry = time.Second

func (r *Registry) storeAgain() {
	if r.commit(nil) != nil {
		r.after(storeRetry, r.storeAgain)
		return
	}
	for l := range r.events.listeners {
		l.signal() // they read from the store
	}
}

// commit stores the pending changes, along with whatever extra adds. If it fails,
// the former stay pending and the latter are forgotten.
func (r *Registry) commit(extra func(*store.Batch)) error {
	if extra != nil || len(r.dirty) > 0 || !r.batch.Empty() {
		batch := r.batch.Clone()
		for p := range r.dirty {
			batch.PutState(p.ID, &p.record)
		}
		if extra != nil {
			extra(batch)
		}
		if err := r.Store.Commit(batch); err != nil {
			return err
		}
		r.batch, r.unstored = store.Batch{}, false
		clear(r.dirty)
	}
	for _, run := range r.releases {
		r.later(func() { _ = r.Keeper.Release(run) }) // a dead keeper holds nothing
	}
	r.releases = nil
	return nil
}

// later runs effect after the commit, without the mutex. It must not block.
func (r *Registry) later(effect func()) { r.effects = append(r.effects, effect) }

// background is later for an effect that may block.
func (r *Registry) background(effect func()) { r.later(func() { go effect() }) }

// after runs change under the mutex when the time is up.
func (r *Registry) after(d time.Duration, change func()) *time.Timer {
	return time.AfterFunc(d, func() {
		r.lock()
		defer r.unlock()
		change()
	})
}

// touch notes that p's record has changed.
func (r *Registry) touch(p *process) {
	r.save(p)
	r.changed(p)
}

// save notes a change to p's record that nobody is waiting to see.
func (r *Registry) save(p *process) {
	if !p.Kind.IsResource() && r.byID[p.ID] == p {
		r.dirty[p] = true
	}
}

// changed wakes whoever waits on p or watches the list. They see the change only
// after its commit, since they need the mutex to look.
func (r *Registry) changed(p *process) {
	p.waiters.wake()
	for w := range r.watchers {
		w.note(p)
	}
}

// Freeze stores what is pending and blocks every later change, so that the daemon can exit.
func (r *Registry) Freeze() {
	r.lock()
	if err := r.commit(nil); err != nil {
		slog.Error("exiting with changes unstored", "error", err)
	}
}

// Counts returns how many processes are live or have leftovers, and how many leases are open.
func (r *Registry) Counts() (live, leases int) {
	r.lock()
	defer r.unlock()
	for _, p := range r.all {
		if p.active() {
			live++
		}
	}
	return live, len(r.leases)
}
