// Package store keeps the daemon's records in SQLite. It knows their keys and
// order; their contents are JSON that belongs to its callers.
package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

// Store is an open database. It is safe for concurrent use.
type Store struct {
	// SetAside is where a corrupt database was moved by [Open], if one was.
	SetAside string

	damaged chan struct{}

	mu sync.Mutex
	// newEventBytes counts those written since long events were last dropped.
	newEventBytes int
	db            *sql.DB
	conn          *sql.Conn
	statements    map[string]*sql.Stmt
}

// Open opens or creates the database at path, and migrates it. A corrupt one is
// set aside for a new one; one from a newer release is refused untouched.
func Open(path string) (*Store, error) {
	s, err := open(path)
	if corrupt(err) {
		aside := fmt.Sprintf("%s.corrupt-%d", path, time.Now().UnixMilli())
		if err = os.Rename(path, aside); err == nil {
			_ = os.Rename(path+"-wal", aside+"-wal") // there may be none
			if s, err = open(path); err == nil {
				s.SetAside = aside
			}
		}
	}
	if err != nil {
		return nil, fmt.Errorf("cannot open the store %s: %w", path, err)
	}
	return s, nil
}

func open(path string) (*Store, error) {
	// The store holds environments. SQLite gives its other files the mode of this one.
	file, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	file.Close()

	s := &Store{damaged: make(chan struct{}), statements: map[string]*sql.Stmt{}}
	if s.db, err = sql.Open("sqlite", dataSource(path)); err != nil {
		return nil, err
	}
	if s.conn, err = s.db.Conn(context.Background()); err != nil {
		s.db.Close()
		return nil, err
	}
	if err := s.setUp(); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// ErrDamaged says that the file is no longer a sound database. Opening it again sets it aside.
var ErrDamaged = errors.New("the store is damaged")

// Damaged is closed once a read or write has found damage.
func (s *Store) Damaged() <-chan struct{} { return s.damaged }

// noteDamage adds [ErrDamaged] to an error that is of that kind. The caller holds mu.
func (s *Store) noteDamage(err error) error {
	if !corrupt(err) {
		return err
	}
	select {
	case <-s.damaged:
	default:
		close(s.damaged)
	}
	return fmt.Errorf("%w (%w)", ErrDamaged, err)
}

func corrupt(err error) bool {
	if e, ok := errors.AsType[*sqlite.Error](err); ok {
		code := e.Code() & 0xff
		return code == sqlite3.SQLITE_CORRUPT || code == sqlite3.SQLITE_NOTADB
	}
	return errors.Is(err, ErrDamaged)
}

// Close closes the database.
func (s *Store) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, statement := range s.statements {
		statement.Close()
	}
	return errors.Join(s.conn.Close(), s.db.Close())
}

// prepared returns a statement that is compiled once. The caller holds mu.
func (s *Store) prepared(query string) (*sql.Stmt, error) {
	if statement := s.statements[query]; statement != nil {
		return statement, nil
	}
	statement, err := s.conn.PrepareContext(context.Background(), query)
	if err == nil {
		s.statements[query] = statement
	}
	return statement, err
}

func (s *Store) exec(query string, args ...any) error {
	statement, err := s.prepared(query)
	if err == nil {
		_, err = statement.Exec(args...)
	}
	return err
}

// selectAll runs a query, and gives each row to scan.
func selectAll[T any](s *Store, scan func(*sql.Rows, *T) error, query string, args ...any) (all []T, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	defer func() { err = s.noteDamage(err) }()
	statement, err := s.prepared(query)
	if err != nil {
		return nil, err
	}
	rows, err := statement.Query(args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		var one T
		if err := scan(rows, &one); err != nil {
			return nil, err
		}
		all = append(all, one)
	}
	return all, rows.Err()
}
