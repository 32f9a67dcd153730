package store

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tend/tend/api"
)

func TestEventsAreBoundedInBytes(t *testing.T) {
	path := filepath.Join(t.TempDir(), "tend.db")
	s, long := mustOpen(t, path), strings.Repeat("x", 256<<10)
	mustCommit(t, s, func(b *Batch) {
		b.PutEvent(api.Event{Seq: 1, Message: "short"})
		b.PutEvent(api.Event{Seq: 2, Message: long})
		b.Enqueue("lease", 2)
	})
	for seq := range int64(60) {
		mustCommit(t, s, func(b *Batch) { b.PutEvent(api.Event{Seq: 3 + seq, Message: long}) })
	}
	kept, err := s.Events(0, 1000)
	if err != nil || len(kept) > 24 || kept[0].Seq != 1 || kept[1].Seq != 2 || kept[len(kept)-1].Seq != 62 {
		t.Fatalf("%d events are kept, %v; want the short one, the undelivered one and the newest 5 MiB", len(kept), err)
	}
	s.Close()
	if info, err := os.Stat(path); err != nil || info.Size() > 7<<20 {
		t.Errorf("the store after 15 MiB of events: %v, %v", info.Size(), err)
	}
}

func TestDamageUnderAnOpenStoreIsNoticed(t *testing.T) {
	path := filepath.Join(t.TempDir(), "tend.db")
	fill := func(b *Batch) {
		for _, key := range "abcdefghijklmnop" {
			b.Put("scope", string(key), strings.Repeat("x", 50_000))
		}
	}
	s := mustOpen(t, path)
	mustCommit(t, s, fill)
	s.Close()
	s = mustOpen(t, path)
	if err := os.Truncate(path, 0); err != nil {
		t.Fatal(err)
	}
	var b Batch
	fill(&b)
	if err := s.Commit(&b); !errors.Is(err, ErrDamaged) {
		t.Fatalf("a commit gave %v", err)
	}
	<-s.Damaged()
	s.Close()
	mustCommit(t, mustOpen(t, path), fill)
}
