package store

import (
	"database/sql"
	"encoding/json"

	"github.com/tend/tend/api"
)

// Process is the stored JSON of one process.
type Process struct{ Spec, State []byte }

// Processes returns every process, in the order that they were added.
func (s *Store) Processes() ([]Process, error) {
	return selectAll(s, func(rows *sql.Rows, p *Process) error { return rows.Scan(&p.Spec, &p.State) },
		`SELECT spec, state FROM specs JOIN states USING (id) ORDER BY specs.rowid`)
}

func scanEvent(rows *sql.Rows, event *api.Event) error {
	var text []byte
	if err := rows.Scan(&text); err != nil {
		return err
	}
	return json.Unmarshal(text, event)
}

// Events returns up to limit events that come after seq, in order. It skips a
// damaged one, which SQLite's own check doesn't notice.
func (s *Store) Events(after int64, limit int) ([]api.Event, error) {
	return selectAll(s, scanEvent, `SELECT event FROM events WHERE seq > ? AND json_valid(event) ORDER BY seq LIMIT ?`, after, limit)
}

// LastEvent returns the number of the newest event, or 0.
func (s *Store) LastEvent() (int64, error) {
	last, err := selectAll(s, func(rows *sql.Rows, seq *int64) error { return rows.Scan(seq) },
		`SELECT coalesce(max(seq), 0) FROM events`)
	if err != nil {
		return 0, err
	}
	return last[0], nil
}

// Inbox returns the events that a lease has yet to be told of, in order.
func (s *Store) Inbox(lease string) ([]api.Event, error) {
	return selectAll(s, scanEvent, `SELECT event FROM inbox JOIN events USING (seq) WHERE lease = ? AND json_valid(event) ORDER BY seq`, lease)
}
