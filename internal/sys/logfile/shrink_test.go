package logfile

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"pgregory.net/rapid"
)

func TestShrinkKeepsTheHeadAndTheNewest(t *testing.T) {
	folder := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		dir, _ := os.MkdirTemp(folder, "")
		defer os.RemoveAll(dir)
		path, limit := filepath.Join(dir, "log"), rapid.SampledFrom([]int64{0, 1 << 20, 4 << 20}).Draw(t, "limit")
		w, early := appendTo(t, path, limit), Open(path)
		defer early.Close()
		defer func() { w.Close() }()
		var written []byte
		for range 5 {
			more := filler(int64(len(written)), rapid.IntRange(1, 1500).Draw(t, "KB")*1000)
			w.Write(rapid.SampledFrom([]Stream{Stdout, Stderr}).Draw(t, "stream"), more)
			written = append(written, more...)
			check(t, early, written, 1<<16)

			size, live := rapid.Int64Range(0, 600).Draw(t, "size")*1000, rapid.Bool().Draw(t, "live")
			shrink := w.Shrink
			if !live {
				w.Close()
				shrink = func(size int64) error { return Shrink(path, size) }
			}
			if err := shrink(size); err != nil {
				t.Fatal(err)
			}
			if !live {
				w = appendTo(t, path, limit)
			}

			fresh := Open(path)
			check(t, fresh, written, 1<<16)
			for _, r := range []*Reader{early, fresh} {
				for _, off := range []int{0, max(len(written)-headSize, 0)} {
					want := written[off:min(off+headSize/2, len(written))]
					got := make([]byte, len(want))
					if _, _, err := r.Read(got, int64(off)); err != nil || !bytes.Equal(got, want) {
						t.Fatalf("the bytes at %d of %d are gone: %v", off, len(written), err)
					}
				}
			}
			fresh.Close()

			// Windows keeps a deleted file for as long as a reader has it open, so the readers go first.
			var onDisk int64
			files, _ := os.ReadDir(dir)
			for _, file := range files {
				info, err := os.Stat(filepath.Join(dir, file.Name()))
				if err != nil {
					t.Fatal(err)
				}
				onDisk += info.Size()
			}
			const sideFiles = 1000
			if most := max(size, 2*headSize) + sideFiles; onDisk > most || Size(path) > most {
				t.Fatalf("the log takes %d bytes and says %d, of %d", onDisk, Size(path), size)
			}
		}
	})
}

func TestShrinkSparesWhatIsUnread(t *testing.T) {
	path := filepath.Join(t.TempDir(), "log")
	w := appendTo(t, path, 0)
	defer w.Close()
	w.Write(Stdout, filler(0, 2<<20))
	w.KeepFrom(1 << 20)
	if err := w.Shrink(0); err != nil || Dropped(path) != 1<<20-headSize {
		t.Errorf("%d bytes were dropped: %v", Dropped(path), err)
	}
}
