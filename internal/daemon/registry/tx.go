package registry

import (
	"log/slog"
	"time"

	"github.com/tend/tend/internal/daemon/store"
)

// storeRetry paces the tries at a store that has refused: nothing says when a disk has room again.
const storeRetry = time.Second

// Tx is the right to change records. It is valid only inside the update that gave it.
type Tx struct {
	*View
	// Batch holds the writes of the next commit. Other parts add their own to it.
	Batch store.Batch

	dirty    map[*Process]bool
	releases []func() // tell back ends to forget runs, once the batch is stored
	effects  []func()
	unstored bool // the last commit failed
}

// Later runs effect after the commit, without the mutex. It must not block.
func (tx *Tx) Later(effect func()) { tx.effects = append(tx.effects, effect) }

// Go is [Tx.Later] for an effect that may block.
func (tx *Tx) Go(effect func()) { tx.Later(func() { go effect() }) }

// Touch stores p's record, and tells whoever waits on it.
func (tx *Tx) Touch(p *Process) {
	tx.Save(p)
	tx.Changed(p)
}

// Save stores a change to p's record that nobody is waiting to see.
func (tx *Tx) Save(p *Process) {
	if !p.Kind.IsResource() && tx.byID[p.ID] == p {
		tx.dirty[p] = true
	}
}

// Changed wakes whoever waits on p, and tells the observers. Waiters see the change
// only after its commit, since they need the mutex to look.
func (tx *Tx) Changed(p *Process) {
	p.waiters.Wake()
	for _, o := range tx.r.observers {
		if o.Changed != nil {
			o.Changed(tx, p)
		}
	}
}

// Commit stores the pending changes now, for a caller that must know whether that worked.
func (tx *Tx) Commit() error { return tx.commitWith(nil) }

// commitWith stores the pending changes, along with whatever extra adds. If it
// fails, the former stay pending and the latter are forgotten.
func (tx *Tx) commitWith(extra func(*store.Batch)) error {
	if extra != nil || len(tx.dirty) > 0 || !tx.Batch.Empty() {
		batch := tx.Batch.Clone()
		for p := range tx.dirty {
			batch.PutState(p.ID, &p.Record)
		}
		if extra != nil {
			extra(batch)
		}
		if err := tx.r.Store.Commit(batch); err != nil {
			return err
		}
		tx.Batch = store.Batch{}
		clear(tx.dirty)
		if tx.unstored {
			tx.unstored = false
			tx.eventWaiters.Wake() // they read from the store
		}
	}
	tx.effects, tx.releases = append(tx.effects, tx.releases...), nil
	return nil
}

func (tx *Tx) commitOrRetry() {
	if tx.unstored && len(tx.effects) == 0 {
		return // a retry is due, and nothing is about to be done
	}
	if err := tx.Commit(); err != nil && !tx.unstored {
		tx.unstored = true
		slog.Error("keeping changes in memory", "error", err)
		tx.r.After(storeRetry, (*Tx).storeAgain)
	}
}

func (tx *Tx) storeAgain() {
	if tx.r.ctx.Err() == nil && tx.Commit() != nil {
		tx.r.After(storeRetry, (*Tx).storeAgain)
	}
}
