package store

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tend/tend/api"
)

func mustOpen(t *testing.T, path string) *Store {
	t.Helper()
	s, err := Open(path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { s.Close() })
	return s
}

func mustCommit(t *testing.T, s *Store, fill func(*Batch)) {
	t.Helper()
	var b Batch
	fill(&b)
	if err := s.Commit(&b); err != nil {
		t.Fatal(err)
	}
}

func TestWhatIsCommittedIsReadBack(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "odd %41 name#")
	if err := os.Mkdir(dir, 0o700); err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(dir, "tend.db")
	s := mustOpen(t, path)
	mustCommit(t, s, func(b *Batch) {
		for _, id := range []string{"z", "gone", "a"} {
			b.PutSpec(id, json.RawMessage(`"spec of `+id+`"`))
			b.PutState(id, "first")
		}
		b.PutState("a", "second")
		b.DeleteProcess("gone")
		b.PutEvent(api.Event{Seq: 1, Name: "told"})
		b.PutEvent(api.Event{Seq: 2, Name: "untold"})
		b.Enqueue("lease", 1)
		b.Enqueue("lease", 2)
		b.Dequeue("lease", 1)
		b.Put("scope", "it's; a key", 42)
	})
	s.Close()

	s = mustOpen(t, path)
	processes, err := s.Processes()
	if err != nil || len(processes) != 2 || string(processes[0].Spec) != `"spec of z"` || string(processes[1].State) != `"second"` {
		t.Errorf("processes: %s, %v", processes, err)
	}
	if inbox, err := s.Inbox("lease"); err != nil || len(inbox) != 1 || inbox[0].Name != "untold" {
		t.Errorf("inbox: %v, %v", inbox, err)
	}
	if last, err := s.LastEvent(); err != nil || last != 2 {
		t.Errorf("last event: %d, %v", last, err)
	}
	var n int
	if found, err := s.Get("scope", "it's; a key", &n); err != nil || !found || n != 42 {
		t.Errorf("item: %d, %v, %v", n, found, err)
	}
	if found, err := s.Get("other", "it's; a key", &n); err != nil || found {
		t.Errorf("an item of another scope: %v, %v", found, err)
	}
}

func TestFailedBatchWritesNothing(t *testing.T) {
	s := mustOpen(t, filepath.Join(t.TempDir(), "tend.db"))
	var b Batch
	b.Put("scope", "key", 1)
	b.PutEvent(api.Event{Seq: 1})
	b.PutEvent(api.Event{Seq: 1})
	if err := s.Commit(&b); err == nil {
		t.Fatal("two events were stored under one number")
	}
	if found, err := s.Get("scope", "key", new(int)); err != nil || found {
		t.Errorf("the batch's first write: %v, %v", found, err)
	}
	mustCommit(t, s, func(b *Batch) { b.Put("scope", "key", 2); b.Put("scope", "other", 3) })
}

func TestOnlyDeliveredEventsAgeOut(t *testing.T) {
	s := mustOpen(t, filepath.Join(t.TempDir(), "tend.db"))
	mustCommit(t, s, func(b *Batch) {
		b.PutEvent(api.Event{Seq: 1})
		b.PutEvent(api.Event{Seq: 2})
		b.Enqueue("lease", 2)
		b.PutEvent(api.Event{Seq: 256 * 100})
	})
	if events, err := s.Events(0, 10); err != nil || len(events) != 2 || events[0].Seq != 2 {
		t.Errorf("got %v, %v", events, err)
	}
}

func TestDeletedEnvironmentLeavesTheFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "tend.db")
	s := mustOpen(t, path)
	mustCommit(t, s, func(b *Batch) { b.PutSpec("p", json.RawMessage(`"API_TOKEN=made-up-secret"`)) })
	mustCommit(t, s, func(b *Batch) { b.DeleteProcess("p") })
	s.Close()
	if data, err := os.ReadFile(path); err != nil || bytes.Contains(data, []byte("made-up-secret")) {
		t.Errorf("the secret is still in the file (%v)", err)
	}
}

func TestNewerSchemaIsRefusedUntouched(t *testing.T) {
	path := filepath.Join(t.TempDir(), "tend.db")
	s := mustOpen(t, path)
	if err := s.exec(`PRAGMA user_version = 99`); err != nil {
		t.Fatal(err)
	}
	s.Close()
	before, _ := os.ReadFile(path)
	if _, err := Open(path); err == nil || !strings.Contains(err.Error(), "schema version 99") {
		t.Errorf("got %v", err)
	}
	if after, _ := os.ReadFile(path); len(before) == 0 || !bytes.Equal(before, after) {
		t.Error("the file was changed")
	}
}

func TestCorruptStoreIsSetAside(t *testing.T) {
	path := filepath.Join(t.TempDir(), "tend.db")
	garbage := bytes.Repeat([]byte("not a database "), 1000)
	if err := os.WriteFile(path, garbage, 0o600); err != nil {
		t.Fatal(err)
	}
	s := mustOpen(t, path)
	if kept, err := os.ReadFile(s.SetAside); err != nil || !bytes.Equal(kept, garbage) {
		t.Errorf("the old file was not kept: %v", err)
	}
	mustCommit(t, s, func(b *Batch) { b.Put("scope", "key", 1) })
}
