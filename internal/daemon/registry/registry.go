// Package registry holds the records of all processes, and takes each through its lifecycle.
//
// One mutex guards every record. [Registry.View] reads under it, and [Registry.Update]
// changes under it; a function that needs the mutex takes the [View] or [Tx] that
// they give. Neither may call a back end or read a log.
//
// An update notes what must be stored and what must then be done. At its end the
// first is committed, and only then is the second done. So the daemon can die at any
// instruction, and [Registry.Recover] carries on from the store.
//
// All other policy plugs in from above, as a [Kind], a [Gate] or an [Observer], and
// keeps what it knows of a process in a [Slot].
package registry

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/backend"
	"github.com/tend/tend/internal/daemon/store"
	"github.com/tend/tend/internal/files/config"
	"github.com/tend/tend/internal/sys/home"
)

// Options holds what a registry stands on.
type Options struct {
	Home     home.Dir
	Settings config.Settings
	Store    *store.Store
	Keeper   backend.Keeper
	Machine  backend.Machine
}

// Registry holds every process. It is safe for concurrent use.
type Registry struct {
	Options
	ctx  context.Context
	boot string

	// These are set before Recover, and never change after it.
	kinds     map[api.Kind]Kind
	resources backend.Resources
	gates     []Gate
	observers []Observer
	outside   Outside

	mu sync.Mutex
	tx *Tx
}

// New returns an empty registry. Add kinds, gates and observers, then call [Registry.Recover].
// Once ctx has ended it stores and does nothing more, as if its daemon had died.
func New(ctx context.Context, options Options) *Registry {
	r := &Registry{Options: options, ctx: ctx, boot: options.Machine.BootID(), kinds: map[api.Kind]Kind{}}
	r.tx = &Tx{View: newView(r), dirty: map[*Process]bool{}}
	return r
}

// Context ends with the daemon.
func (r *Registry) Context() context.Context { return r.ctx }

// View calls read under the mutex. It never commits, so read must leave alone all that is stored.
func (r *Registry) View(read func(*View)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	read(r.tx.View)
}

// Get returns what read finds under the mutex.
func Get[T any](r *Registry, read func(*View) T) (found T) {
	r.View(func(v *View) { found = read(v) })
	return found
}

// Update calls change under the mutex, commits what it has changed, and then acts.
//
// It acts even if the store refuses, and tries the writes again later: on a full
// disk, a person must still be able to stop what is filling it.
func (r *Registry) Update(change func(*Tx)) {
	for _, effect := range r.commitChange(change) {
		effect()
	}
}

// Attempt is [Registry.Update] for a change that can be refused. Nothing is rolled
// back, so change must refuse before it changes anything.
func (r *Registry) Attempt(change func(*Tx) error) (err error) {
	r.Update(func(tx *Tx) { err = change(tx) })
	return err
}

func (r *Registry) commitChange(change func(*Tx)) (effects []func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	tx := r.tx
	change(tx)
	if r.ctx.Err() != nil {
		return nil
	}
	tx.admitPending()
	tx.commitOrRetry()
	effects, tx.effects = tx.effects, nil
	return effects
}

// After makes an update when the time is up.
func (r *Registry) After(d time.Duration, change func(*Tx)) *time.Timer {
	return time.AfterFunc(d, func() { r.Update(change) })
}

// Freeze stores what is pending and blocks every later view and update, so that the daemon can exit.
func (r *Registry) Freeze() {
	r.mu.Lock()
	if err := r.tx.Commit(); err != nil {
		slog.Error("exiting with changes unstored", "error", err)
	}
}
