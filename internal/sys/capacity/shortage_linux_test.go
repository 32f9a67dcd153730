package capacity

import (
	"context"
	"runtime"
	"testing"
	"time"
)

// The processors stand in for memory, whose file works alike: a shortage of them does no harm.
func TestTheKernelTellsOfStalls(t *testing.T) {
	patient, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	ctx, told := context.WithCancel(patient)
	defer told()
	if err := onStall(ctx, "/proc/pressure/cpu", told); err != nil {
		t.Skip("this kernel sets no trigger:", err)
	}
	threads := 2 * runtime.NumCPU()
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(threads + 1))
	for range threads {
		go func() {
			for ctx.Err() == nil {
				runtime.Gosched()
			}
		}()
	}
	if <-ctx.Done(); patient.Err() != nil {
		t.Error("no notice came")
	}
}
