package store

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/tend/tend/api"
)

// keptEvents is how many delivered events stay, for "tend events".
const keptEvents = 10_000

// dropLongEvents keeps the newest 4 MiB of the delivered events that are over 1 KiB,
// which are those with output in them. It runs after each dropEvery bytes of events.
const (
	dropLongEvents = `DELETE FROM events WHERE seq NOT IN (SELECT seq FROM inbox) AND seq IN (
		SELECT seq FROM (SELECT seq, sum(octet_length(event)) OVER (ORDER BY seq DESC) AS total FROM events WHERE octet_length(event) > 1024)
		WHERE total > 4194304)`
	dropEvery = 1 << 20
	addEvent  = `INSERT INTO events VALUES (?, ?)`
)

// A Batch is writes that are committed together or not at all.
type Batch struct{ writes []write }

type write struct {
	query string
	args  []any
}

// encoded marks an argument that is stored as JSON. It is encoded at the commit,
// so a batch that waits out a full disk writes the latest value.
type encoded struct{ value any }

func (b *Batch) add(query string, args ...any) { b.writes = append(b.writes, write{query, args}) }

// Empty reports whether there is nothing to commit.
func (b *Batch) Empty() bool { return len(b.writes) == 0 }

// Clone returns a copy that can grow by itself.
func (b *Batch) Clone() *Batch { return &Batch{slices.Clip(b.writes)} }

// PutSpec stores the part of a process that never changes.
func (b *Batch) PutSpec(id string, spec json.RawMessage) {
	b.add(`INSERT OR REPLACE INTO specs VALUES (?, ?)`, id, string(spec))
}

// PutState stores the part of a process that does.
func (b *Batch) PutState(id string, state any) {
	b.add(`INSERT OR REPLACE INTO states VALUES (?, ?)`, id, encoded{state})
}

// DeleteProcess removes a process, and with it its environment.
func (b *Batch) DeleteProcess(id string) {
	b.add(`DELETE FROM specs WHERE id = ?`, id)
	b.add(`DELETE FROM states WHERE id = ?`, id)
}

// PutEvent stores an event, and now and then drops the oldest delivered ones.
func (b *Batch) PutEvent(event api.Event) {
	b.add(addEvent, event.Seq, encoded{event})
	if event.Seq%256 == 0 {
		b.add(`DELETE FROM events WHERE seq <= ? AND seq NOT IN (SELECT seq FROM inbox)`, event.Seq-keptEvents)
	}
}

// Enqueue notes that a lease has yet to be told of an event.
func (b *Batch) Enqueue(lease string, seq int64) {
	b.add(`INSERT OR IGNORE INTO inbox VALUES (?, ?)`, seq, lease)
}

// Dequeue undoes Enqueue.
func (b *Batch) Dequeue(lease string, seq int64) {
	b.add(`DELETE FROM inbox WHERE seq = ? AND lease = ?`, seq, lease)
}

// Put stores an item.
func (b *Batch) Put(scope, key string, value any) {
	b.add(`INSERT OR REPLACE INTO items VALUES (?, ?, ?)`, scope, key, encoded{value})
}

// Delete removes an item.
func (b *Batch) Delete(scope, key string) {
	b.add(`DELETE FROM items WHERE scope = ? AND key = ?`, scope, key)
}

// Commit writes a batch.
func (s *Store) Commit(b *Batch) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	err := s.commit(b.writes)
	if err != nil {
		_ = s.exec(`ROLLBACK`) // fails if SQLite has already rolled back, as it does on a full disk
		if corrupt(err) {
			return s.noteDamage(err)
		}
		return fmt.Errorf("cannot write to the store: %w; check that its disk has room", err)
	}
	if s.newEventBytes >= dropEvery && s.exec(dropLongEvents) == nil {
		s.newEventBytes = 0
	}
	return nil
}

func (s *Store) commit(writes []write) error {
	if len(writes) > 1 {
		writes = slices.Concat([]write{{query: `BEGIN`}}, writes, []write{{query: `COMMIT`}})
	}
	for _, w := range writes {
		args := slices.Clone(w.args)
		for i, arg := range args {
			if arg, ok := arg.(encoded); ok {
				text, err := json.Marshal(arg.value)
				if err != nil {
					return err
				}
				if args[i] = string(text); w.query == addEvent {
					s.newEventBytes += len(text)
				}
			}
		}
		if err := s.exec(w.query, args...); err != nil {
			return err
		}
	}
	return nil
}
