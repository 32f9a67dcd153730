package turn

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
)

func TestAClientHoldsUpOnlyItself(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var lines Lines
		var entered atomic.Int32
		sleep, finish := make(chan struct{}), make(chan struct{})
		for range 100 {
			go func() {
				ctx, leave := lines.Enter(t.Context(), "flood")
				defer leave()
				entered.Add(1)
				<-sleep
				defer Yield(ctx)()
				<-finish
			}()
		}
		synctest.Wait()
		if got := entered.Load(); got != Width {
			t.Errorf("%d calls work at once", got)
		}
		_, leave := lines.Enter(t.Context(), "other")
		leave()

		cancelled, cancel := context.WithCancel(t.Context())
		cancel()
		_, leave = lines.Enter(cancelled, "flood")
		leave()

		close(sleep)
		synctest.Wait()
		if got := entered.Load(); got != 100 {
			t.Errorf("only %d calls got in while the others slept", got)
		}
		close(finish)
		synctest.Wait()
		if len(lines.lines) != 0 {
			t.Errorf("%d lines are left", len(lines.lines))
		}
	})
}
