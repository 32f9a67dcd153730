package idlegc

import (
	"runtime"
	"testing"
	"testing/synctest"
	"time"
)

var garbage []byte

// forcedDuring returns how many collections were forced while d passed.
func forcedDuring(d time.Duration) uint32 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	time.Sleep(d)
	synctest.Wait()
	runtime.ReadMemStats(&after)
	return after.NumForcedGC - before.NumForcedGC
}

func TestMemoryIsReleasedOnceAfterEachBurst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var rest Releaser
		for range 2 {
			for range 5 {
				garbage = make([]byte, worthwhile)
				if rest.NoteWork(); forcedDuring(quiet-time.Millisecond) > 0 {
					t.Fatal("memory was released in the middle of work")
				}
			}
			if forcedDuring(time.Millisecond) == 0 {
				t.Fatal("memory was not released at rest")
			}
			if garbage = make([]byte, worthwhile); forcedDuring(time.Hour) > 0 {
				t.Fatal("memory was released again with no work in between")
			}
		}
	})
	runtime.KeepAlive(garbage)
}

func TestASmallCallIsNotWorthARelease(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var rest Releaser
		rest.NoteWork()
		forcedDuring(quiet)
		if rest.NoteWork(); forcedDuring(time.Hour) > 0 {
			t.Fatal("memory was released though nothing had been allocated")
		}
	})
}
