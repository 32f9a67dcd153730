package logfile

import (
	"bytes"
	"flag"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	// The command line can still choose otherwise.
	_, _ = flag.Set("rapid.seed", "1"), flag.Set("rapid.checks", "25")
	os.Exit(m.Run())
}

type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

func appendTo(t failer, path string, limit int64) *Writer {
	w, err := Append(path, limit)
	if err != nil {
		t.Fatalf("%v", err)
	}
	return w
}

// filler returns bytes that depend on their offset, so that a misplaced one shows.
func filler(offset int64, size int) []byte {
	data := make([]byte, size)
	for i := range data {
		data[i] = byte(uint64(offset+int64(i)) * 0x9e3779b97f4a7c15 >> 56)
	}
	return data
}

// check reads a source to its end, compares it with all that was written, and returns how much is retained.
func check(t failer, source Source, written []byte, chunk int) (retained int) {
	t.Helper()
	if end := source.End(); end != int64(len(written)) {
		t.Fatalf("the end is %d, want %d", end, len(written))
	}
	buf := make([]byte, chunk)
	for off := int64(0); ; {
		n, at, err := source.Read(buf, off)
		if err != nil || at < off || at+int64(n) > int64(len(written)) || !bytes.Equal(buf[:n], written[at:at+int64(n)]) {
			t.Fatalf("a read at %d gave %d wrong bytes at %d: %v", off, n, at, err)
		}
		if off, retained = at+int64(n), retained+n; n == 0 {
			if off != int64(len(written)) {
				t.Fatalf("reading stopped at %d of %d", off, len(written))
			}
			return retained
		}
	}
}

func TestReadersSeeWhatWasWritten(t *testing.T) {
	folder := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		path := filepath.Join(folder, "a.log")
		limit := rapid.Int64Range(minLimit, 4*minLimit).Draw(t, "limit")
		w, lasting := appendTo(t, path, limit), Open(path)
		defer func() {
			w.Close()
			_ = lasting.Close()
			if err := Remove(path); err != nil {
				t.Fatal(err)
			}
			if left, _ := os.ReadDir(folder); len(left) > 0 {
				t.Fatalf("Remove left %v", left)
			}
		}()

		var whole []byte
		var streams [2][]byte
		refused := false
		write := func(t *rapid.T) {
			s := Stream(rapid.IntRange(0, 1).Draw(t, "stream"))
			data := filler(int64(len(whole)), rapid.IntRange(1, 3000).Draw(t, "size"))
			w.Write(s, data)
			whole, streams[s] = append(whole, data...), append(streams[s], data...)
		}
		t.Repeat(map[string]func(*rapid.T){
			"write":      write,
			"write more": write,
			"restart": func(t *rapid.T) {
				w.Close()
				w = appendTo(t, path, limit)
			},
			"rest": func(*rapid.T) { w.Rest() },
			"the disk refuses": func(t *rapid.T) {
				w.wake()
				// A closed file takes nothing, and no map can be drafted over a folder.
				_, _ = w.file.Close(), os.Mkdir(path+draftSuffix, 0o700)
				_ = os.WriteFile(filepath.Join(path+draftSuffix, "x"), nil, 0o600)
				write(t)
				write(t)
				_ = os.RemoveAll(path + draftSuffix)
				w.file, _ = openFile(path, os.O_WRONLY)
				w.Flush()
				refused = true
			},
			"": func(t *rapid.T) {
				chunk := rapid.IntRange(300, 5000).Draw(t, "chunk")
				fresh := Open(path)
				defer fresh.Close()
				retained := check(t, fresh, whole, chunk)
				if split := check(t, fresh.Only(Stdout), streams[Stdout], chunk) + check(t, fresh.Only(Stderr), streams[Stderr], chunk); split != retained {
					t.Fatalf("the streams retain %d bytes, and the whole %d", split, retained)
				}
				check(t, lasting, whole, chunk)
				check(t, lasting.Only(Stderr), streams[Stderr], chunk)
				if size := Size(path); size > limit+limit/8 {
					t.Fatalf("%d bytes on disk, with a cap of %d", size, limit)
				}
				if !refused && retained < min(len(whole), int(limit)/3) {
					t.Fatalf("only %d of %d bytes are retained", retained, len(whole))
				}
			},
		})
	})
}

func TestNothingIsLostBelowTheCap(t *testing.T) {
	const limit = 1 << 20
	path := filepath.Join(t.TempDir(), "a.log")
	w, r := appendTo(t, path, limit), Open(path)
	defer w.Close()
	defer r.Close()
	data := filler(0, 5*limit)
	w.Write(Stdout, data[:limit])
	if retained := check(t, r, data[:limit], limit); retained != limit {
		t.Errorf("at the cap, %d bytes are retained", retained)
	}

	w.Write(Stdout, data[limit:])
	check(t, r, data, 4096)
	if n, at, _ := r.Read(make([]byte, limit), 0); n != headSize || at != 0 {
		t.Errorf("the head is %d bytes at %d", n, at)
	}
	if size := Size(path); size > limit || size < limit/2 {
		t.Errorf("%d bytes on disk", size)
	}
	if newest, _ := os.ReadFile(path); len(newest) == 0 || !bytes.HasSuffix(data, newest) {
		t.Error("the log's own path doesn't hold its newest bytes")
	}
}

func TestReadingDuringRotation(t *testing.T) {
	const total = 1 << 20
	path := filepath.Join(t.TempDir(), "a.log")
	w := appendTo(t, path, 16<<10)
	var readers sync.WaitGroup
	for _, reopen := range []bool{false, true} {
		readers.Go(func() {
			r, buf := Open(path), make([]byte, 3000)
			for off, end := int64(0), int64(0); off < total && !t.Failed(); {
				if reopen {
					_ = r.Close()
					r = Open(path)
				}
				now := r.End()
				n, at, err := r.Read(buf, off)
				if err != nil || now < end || (n == 0 && at < now) || !bytes.Equal(buf[:n], filler(at, n)) {
					t.Errorf("a read at %d gave %d bytes at %d, the end going from %d to %d: %v", off, n, at, end, now, err)
				}
				off, end = at+int64(n), now
			}
			_ = r.Close()
		})
	}
	for w.End() < total && w.Loss().Bytes == 0 {
		w.Write(Stdout, filler(w.End(), 1024))
	}
	if w.Close(); w.Loss().Bytes > 0 {
		t.Error("a reader made the writer drop output")
	}
	readers.Wait()
}

func TestOffsetsBetweenStreamAndWhole(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.log")
	w, r := appendTo(t, path, 0), Open(path)
	defer w.Close()
	defer r.Close()
	w.Write(Stdout, []byte("ooo"))
	w.Write(Stderr, []byte("ee"))
	w.Write(Stdout, []byte("o"))
	got := [...]int64{
		r.ToWhole(Stdout, 2), r.ToWhole(Stdout, 3), r.ToWhole(Stdout, 4), r.ToWhole(Stderr, 0), r.ToWhole(Stderr, 2),
		r.ToStream(Stdout, 4), r.ToStream(Stderr, 4), r.ToStream(Stderr, 99),
	}
	if want := [...]int64{2, 5, 6, 3, 6, 3, 1, 2}; got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestMissingFilesAreGaps(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.log")
	early := Open(path)
	defer early.Close()
	check(t, early, nil, 10)

	data := filler(0, 3000)
	w := appendTo(t, path, minLimit)
	w.Write(Stdout, data)
	w.Close()
	if err := os.Remove(segmentPath(path, 1024)); err != nil {
		t.Fatal(err)
	}
	if retained := check(t, early, data, 5000); retained != 3000-1024 {
		t.Errorf("%d bytes are retained", retained)
	}
}

func TestRotationCutShort(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.log")
	if err := os.WriteFile(segmentPath(path, 0), []byte("before "), 0o600); err != nil {
		t.Fatal(err)
	}
	r := Open(path)
	defer r.Close()
	check(t, r, []byte("before "), 100)
	w := appendTo(t, path, 0)
	defer w.Close()
	w.Write(Stdout, []byte("after"))
	if retained := check(t, r, []byte("before after"), 100); retained != 12 {
		t.Errorf("%d bytes are retained", retained)
	}
}

func FuzzDamagedSideFiles(f *testing.F) {
	f.Add([]byte("20\n0 5 0\n"), turn{22, 0, Stderr}.append(nil))
	f.Add([]byte("\x00\x00"), turn{1 << 40, 7, Stdout}.append(nil))
	f.Fuzz(func(t *testing.T, layout, index []byte) {
		path := filepath.Join(t.TempDir(), "a.log")
		for suffix, data := range map[string][]byte{"": []byte("newest"), ".0": []byte("first"), mapSuffix: layout, indexSuffix: index, timesSuffix: index} {
			if err := os.WriteFile(path+suffix, data, 0o600); err != nil {
				t.Fatal(err)
			}
		}
		w, r := appendTo(t, path, minLimit), Open(path)
		defer r.Close()
		w.Write(Stderr, filler(0, 3000))
		w.Close()
		if off, _ := r.OffsetSince(r.TimeAt(r.End() - 1)); off < 0 || off > r.End() {
			t.Fatalf("the last byte's time leads to offset %d of %d", off, r.End())
		}
		for _, source := range []Source{r, r.Only(Stdout), r.Only(Stderr)} {
			for off, n := int64(0), 1; n > 0; off += int64(n) {
				before := off
				var err error
				if n, off, err = source.Read(make([]byte, 500), off); err != nil || off < before {
					t.Fatalf("a read at %d went to %d: %v", before, off, err)
				}
			}
		}
	})
}

func BenchmarkOpenAndReadSmallLog(b *testing.B) {
	path := filepath.Join(b.TempDir(), "a.log")
	w := appendTo(b, path, 0)
	w.Write(Stdout, []byte("ready\n"))
	w.Close()
	for buf := make([]byte, 6); b.Loop(); {
		r := Open(path)
		_, _, _ = r.Read(buf[:r.End()], 0)
		_ = r.Close()
	}
}

func TestDroppedCountsWhatIsNotRetained(t *testing.T) {
	path := filepath.Join(t.TempDir(), "log")
	w := appendTo(t, path, 256<<10)
	defer w.Close()
	written := filler(0, 2<<20)
	for piece := range slices.Chunk(written, 10_000) {
		w.Write(Stdout, piece)
	}
	reader := Open(path)
	defer reader.Close()
	if gone := len(written) - check(t, reader, written, 1<<16); gone == 0 || Dropped(path) != int64(gone) {
		t.Errorf("%d bytes are gone, and %d are counted", gone, Dropped(path))
	}
}
