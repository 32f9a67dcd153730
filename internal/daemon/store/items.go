package store

import (
	"database/sql"
	"encoding/json"
)

// Get decodes the item at scope and key into value, and reports whether there was one.
// A damaged item counts as none, here and in [Store.Each].
func (s *Store) Get(scope, key string, value any) (bool, error) {
	found, err := selectAll(s, func(rows *sql.Rows, text *[]byte) error { return rows.Scan(text) },
		`SELECT value FROM items WHERE scope = ? AND key = ? AND json_valid(value)`, scope, key)
	if err != nil || len(found) == 0 {
		return false, err
	}
	return true, json.Unmarshal(found[0], value)
}

// Put stores value as JSON at scope and key.
func (s *Store) Put(scope, key string, value any) error {
	var b Batch
	b.Put(scope, key, value)
	return s.Commit(&b)
}

// Delete removes the item at scope and key, if there is one.
func (s *Store) Delete(scope, key string) error {
	var b Batch
	b.Delete(scope, key)
	return s.Commit(&b)
}

// Each calls visit for every item of a scope, in the order of their keys, until
// it returns an error. It may use the store.
func (s *Store) Each(scope string, visit func(key string, value json.RawMessage) error) error {
	type item struct {
		key   string
		value []byte
	}
	items, err := selectAll(s, func(rows *sql.Rows, it *item) error { return rows.Scan(&it.key, &it.value) },
		`SELECT key, value FROM items WHERE scope = ? AND json_valid(value) ORDER BY key`, scope)
	for _, it := range items {
		if err := visit(it.key, it.value); err != nil {
			return err
		}
	}
	return err
}
