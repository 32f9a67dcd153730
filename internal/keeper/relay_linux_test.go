package keeper

import (
	"bytes"
	"math/rand/v2"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/tend/tend/internal/sys/logfile"
)

func TestARelayKeepsNothingBackAcrossRotations(t *testing.T) {
	const limit, helping = 100_000, 60_000
	path := filepath.Join(t.TempDir(), "log")
	w, err := logfile.Append(path, limit)
	if err != nil {
		t.Fatal(err)
	}
	defer w.Close()
	ends, err := pipe()
	if err != nil {
		t.Fatal(err)
	}
	open := descriptors(ends[:])
	defer open.close()

	var r relay
	if err := r.open(); err != nil {
		t.Fatal(err)
	}
	open = append(open, r.ends[:]...)
	random, sent := rand.NewChaCha8([32]byte{}), make([]byte, helping)
	for i := range int64(5) {
		_, _ = random.Read(sent)
		if _, err := unix.Write(ends[1], sent); err != nil {
			t.Fatal(err)
		}
		moved := r.move(w, logfile.Stdout, ends[0])
		log, got := logfile.Open(path), make([]byte, helping)
		n, at, err := log.Read(got, i*helping)
		log.Close()
		if moved != helping || err != nil || at != i*helping || !bytes.Equal(got[:n], sent) {
			t.Fatalf("move %d took %d bytes, and the log has %d at %d (%v)", i, moved, n, at, err)
		}
	}
}
