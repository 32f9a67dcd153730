package registry

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/lifecycle"
	"github.com/tend/tend/internal/daemon/store"
)

// Create commits a new process, and starts it unless a gate holds it back. It gives
// def an ID. Before the commit, setUp may fill in the record: its holders, say.
//
// This is the one change that is refused if it can't be stored: nothing may run unrecorded.
func (tx *Tx) Create(def Definition, setUp func(*Process)) (*Process, error) {
	if err := tx.HasRoom(); err != nil {
		return nil, err
	}
	def.ID, def.Salt = tx.newID(), "."+rand.Text()[:6]
	def.Name = cmp.Or(def.Name, def.ID)
	p := tx.newProcess(def)
	p.Policy, p.Current = tx.r.policyOf(&def), tx.r.newRunRecord()
	setUp(p)

	actions := tx.advance(p, lifecycle.Created{})
	if tx.r.KindOf(p).Discover != nil || tx.AskGates(p) == (Verdict{}) {
		actions = append(actions, tx.advance(p, lifecycle.Admitted{})...) // so that a start takes one commit
	}
	encoded, err := json.Marshal(&p.Definition)
	if err == nil {
		err = tx.commitWith(func(b *store.Batch) {
			b.PutSpec(p.ID, encoded)
			b.PutState(p.ID, &p.Record)
		})
	}
	if err != nil {
		if p.Run != nil {
			p.Run.cancel()
		}
		if errors.Is(err, store.ErrDamaged) {
			return nil, api.Errorf(api.Restarting, "nothing was started: %v; try again", err)
		}
		return nil, api.Errorf(api.Failure, "nothing was started: %v", err)
	}
	if p.Run != nil {
		p.Run.meta = encoded
	}
	if previous := tx.Named(p.Workspace, p.Name); previous != nil && !previous.Unlisted {
		previous.Unlisted = true
		tx.Touch(previous)
	}
	tx.add(p)
	tx.Changed(p)
	tx.perform(p, actions)
	return p, nil
}

func (r *Registry) policyOf(def *Definition) lifecycle.Policy {
	s := r.Settings.Restart
	return lifecycle.Policy{Restart: def.Restart, Timeout: def.Timeout.Std(), Watch: len(def.Watch) > 0, Backoff: lifecycle.Backoff{
		Delay: s.Delay.Std(), MaxDelay: max(s.Delay, s.MaxDelay).Std(),
		Limit: s.Limit, Window: s.Window.Std(), Streak: s.Streak, Stable: s.Stable.Std(),
	}}
}

func (r *Registry) newRunRecord() RunRecord {
	return RunRecord{Keeper: r.Keeper.Hello().Life, Boot: r.boot}
}

// CreateResource lists work inside a page or program, which is running already and is
// never stored. A stop calls cleanup, at most once; it must return when ctx ends.
func (tx *Tx) CreateResource(def Definition, cleanup func(ctx context.Context) error) (*Process, error) {
	if err := tx.HasRoom(); err != nil {
		return nil, err
	}
	def.ID = tx.newID()
	def.Name = def.ID
	p := tx.newProcess(def)
	tx.advance(p, lifecycle.Created{})
	tx.advance(p, lifecycle.Admitted{})
	// A page's timers come and go all day, so this is no event.
	p.Run.launched, p.held[p.Run.id] = true, nil
	close(p.Run.spawned)
	tx.r.resources.Hold(p.Run.id, cleanup)
	tx.add(p)
	tx.Changed(p)
	return p, nil
}

// EndResource takes work that has ended by itself off the list, with no event.
func (tx *Tx) EndResource(p *Process) {
	if p.Kind.IsResource() && p.Life.Phase == api.Running {
		tx.advance(p, lifecycle.Exited{Run: p.Life.Run})
		tx.release(p, p.Run.id)
		tx.retire(p)
	}
}
