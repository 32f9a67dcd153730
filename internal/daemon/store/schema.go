package store

import (
	"context"
	"fmt"
	"net/url"
	"path/filepath"
	"strings"
)

// migrations[n] takes a store from version n to n+1. A released entry never changes.
var migrations = []string{`
	-- A spec is written once and holds the environment; a state is rewritten often.
	CREATE TABLE specs  (id TEXT PRIMARY KEY, spec  TEXT NOT NULL);
	CREATE TABLE states (id TEXT PRIMARY KEY, state TEXT NOT NULL) WITHOUT ROWID;
	CREATE TABLE events (seq INTEGER PRIMARY KEY, event TEXT NOT NULL);
	-- The events that a lease has yet to acknowledge.
	CREATE TABLE inbox  (seq INTEGER, lease TEXT, PRIMARY KEY (seq, lease)) WITHOUT ROWID;
	-- Everything small: leases, flags, notifications, tokens, port ranges.
	CREATE TABLE items  (scope TEXT, key TEXT, value TEXT NOT NULL, PRIMARY KEY (scope, key)) WITHOUT ROWID;
`}

// dataSource escapes path, in which the driver would take a "?" for the start of its options.
func dataSource(path string) string {
	slashed := "/" + strings.TrimPrefix(filepath.ToSlash(path), "/")
	return (&url.URL{Scheme: "file", Path: slashed}).String()
}

func (s *Store) setUp() error {
	ctx := context.Background()
	// There is one daemon, so it keeps the lock and needs no shared memory.
	if _, err := s.conn.ExecContext(ctx, `PRAGMA busy_timeout = 5000; PRAGMA locking_mode = EXCLUSIVE; PRAGMA cache_size = -128`); err != nil {
		return err
	}
	var version int
	if err := s.conn.QueryRowContext(ctx, `PRAGMA user_version`).Scan(&version); err != nil {
		return err
	}
	if version > len(migrations) {
		return fmt.Errorf("it has schema version %d, and this tend knows only %d; use the newer tend that wrote it, or another TEND_HOME", version, len(migrations))
	}
	var verdict string
	if err := s.conn.QueryRowContext(ctx, `PRAGMA quick_check(1)`).Scan(&verdict); err != nil {
		return err
	}
	if verdict != "ok" || version < 0 {
		return ErrDamaged
	}
	if _, err := s.conn.ExecContext(ctx, `PRAGMA synchronous = NORMAL; PRAGMA journal_mode = WAL; PRAGMA secure_delete = ON`); err != nil {
		return err
	}
	for ; version < len(migrations); version++ {
		script := fmt.Sprintf("BEGIN; %s; PRAGMA user_version = %d; COMMIT", migrations[version], version+1)
		if _, err := s.conn.ExecContext(ctx, script); err != nil {
			return fmt.Errorf("cannot migrate it to version %d: %w", version+1, err)
		}
	}
	s.compact()
	return nil
}

// compact gives back the room of a flood of events that an earlier release kept. If
// a step fails, as on a full disk, the store is only larger than it need be.
func (s *Store) compact() {
	const mostFreePages = 8192
	ctx, free := context.Background(), 0
	_, _ = s.conn.ExecContext(ctx, dropLongEvents)
	if s.conn.QueryRowContext(ctx, `PRAGMA freelist_count`).Scan(&free) == nil && free > mostFreePages {
		_, _ = s.conn.ExecContext(ctx, `VACUUM; PRAGMA wal_checkpoint(TRUNCATE)`)
	}
}
