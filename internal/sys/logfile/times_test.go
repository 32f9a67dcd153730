package logfile

import (
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"
)

func TestTimesOfBytesAndBytesSinceATime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path := filepath.Join(t.TempDir(), "a.log")
		w, r, began := appendTo(t, path, 0), Open(path), time.Now()
		defer r.Close()
		w.Write(Stdout, []byte("ab"))
		w.Write(Stderr, []byte("c"))
		time.Sleep(time.Minute)
		if got := r.TimeAt(3); !got.IsZero() {
			t.Errorf("a byte that is yet to come was written at %v", got)
		}
		w.Write(Stdout, []byte("de"))
		w.Close()
		time.Sleep(time.Minute)
		w = appendTo(t, path, 0)
		defer w.Close()
		w.Write(Stdout, []byte("f"))

		for off, minutes := range []time.Duration{0, 0, 0, 1, 1, 2} {
			if got := r.TimeAt(int64(off)).Sub(began); got != minutes*time.Minute {
				t.Errorf("byte %d was written after %v", off, got)
			}
		}
		for after, want := range map[time.Duration]int64{-time.Hour: 0, 0: 0, time.Second: 3, time.Minute: 3, 2 * time.Minute: 5, time.Hour: 6} {
			if off, known := r.OffsetSince(began.Add(after)); off != want || !known {
				t.Errorf("since %v: got %d, %v; want %d", after, off, known, want)
			}
		}
		if text, _ := os.ReadFile(path); string(text) != "abcdef" {
			t.Errorf("the log holds %q", text)
		}
	})
}

func TestALogFromBeforeThereWereTimes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path := filepath.Join(t.TempDir(), "a.log")
		if err := os.WriteFile(path, []byte("old"), 0o600); err != nil {
			t.Fatal(err)
		}
		r, began := Open(path), time.Now()
		defer r.Close()
		if off, known := r.OffsetSince(began); off != 0 || known || !r.TimeAt(0).IsZero() {
			t.Errorf("got %d, %v, and the time %v", off, known, r.TimeAt(0))
		}
		w := appendTo(t, path, 0)
		defer w.Close()
		w.Write(Stdout, []byte("new"))
		if off, known := r.OffsetSince(began.Add(time.Second)); off != 6 || !known || !r.TimeAt(2).IsZero() || !r.TimeAt(3).Equal(began) {
			t.Errorf("got %d, %v, and the times %v and %v", off, known, r.TimeAt(2), r.TimeAt(3))
		}
	})
}

func TestTimesStayBoundedAndClose(t *testing.T) {
	const limit, writes, pace = 64 << 10, 3000, 5 * time.Millisecond
	for name, size := range map[string]int64{"in one segment": 1, "across rotations": 100} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				path := filepath.Join(t.TempDir(), "a.log")
				w, r := appendTo(t, path, limit), Open(path)
				defer w.Close()
				defer r.Close()
				var written []time.Time
				for i := range int64(writes) {
					if time.Sleep(pace); i%1000 == 0 {
						time.Sleep(time.Hour)
					}
					w.Write(Stdout, filler(w.End(), int(size)))
					if written = append(written, time.Now()); !r.TimeAt(i * size).Equal(written[i]) {
						t.Fatalf("write %d has the time %v", i, r.TimeAt(i*size))
					}
				}
				if info, _ := os.Stat(path + timesSuffix); info.Size() > limit/32 {
					t.Errorf("the times take %d bytes", info.Size())
				}
				for i, when := range written {
					off := int64(i) * size
					if _, at, _ := r.Read(make([]byte, 1), off); at != off {
						continue
					}
					if early := when.Sub(r.TimeAt(off)); early < 0 || early > writes*pace/10 || early > 0 && i >= writes-limit/32/recordSize/4 {
						t.Fatalf("the time of write %d is early by %v", i, early)
					}
				}
			})
		})
	}
}

func TestUnreadOutputOutlivesTheCap(t *testing.T) {
	folder := t.TempDir()
	path := filepath.Join(folder, "a.log")
	w, r := appendTo(t, path, minLimit), Open(path)
	defer w.Close()
	defer r.Close()
	data := filler(0, 2<<20)
	w.KeepFrom(0)
	w.Write(Stdout, data[:1<<20])
	if retained := check(t, r, data[:1<<20], 4096); retained != 1<<20 {
		t.Errorf("%d bytes are retained", retained)
	}
	if files, _ := os.ReadDir(folder); len(files) > 20 {
		t.Errorf("they take %d files", len(files))
	}
	w.KeepFrom(NothingUnread)
	w.Write(Stdout, data[1<<20:])
	if check(t, r, data, 4096); Size(path) > minLimit+minLimit/8 {
		t.Errorf("once read, %d bytes are on disk", Size(path))
	}
}
