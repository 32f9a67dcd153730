package mcpserver

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"testing"
	"testing/synctest"

	"github.com/tend/tend"
)

func TestNextCallWaitsUntilTheLastReplyIsSettled(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWindow(t.Context(), func(context.Context, string) (*tend.Lease, error) { return &tend.Lease{}, nil }, "host")
		settled := w.replying()
		leases := make(chan *tend.Lease, 1)
		go func() {
			lease, _ := w.lease(t.Context())
			leases <- lease
		}()
		synctest.Wait()
		if len(leases) > 0 {
			t.Fatal("the call went ahead")
		}
		settled()
		if <-leases == nil {
			t.Error("the call got no lease")
		}
	})
}

func TestLeaseIsOpenedOnceButTriedAgainAfterAFailure(t *testing.T) {
	tries := 0
	w := newWindow(t.Context(), func(context.Context, string) (*tend.Lease, error) {
		if tries++; tries == 1 {
			return nil, errors.New("no daemon")
		}
		return &tend.Lease{}, nil
	}, "host")
	var failed []bool
	for range 3 {
		_, err := w.lease(t.Context())
		failed = append(failed, err != nil)
	}
	if !slices.Equal(failed, []bool{true, false, false}) || tries != 2 {
		t.Errorf("%d tries; which calls failed: %v", tries, failed)
	}
}

func TestReplyCountsAsReadOnlyIfItWasWrittenAndWanted(t *testing.T) {
	for _, c := range []struct{ written, cancelled, late, want bool }{
		{written: true, want: true},
		{written: false},
		{written: true, cancelled: true},
		{written: true, late: true},
	} {
		var all exchanges
		header := http.Header{}
		e := all.begin(header)
		if c.late {
			all.end(e, c.written)
		}
		var fates []bool
		all.find(header).answer(func(read bool) { fates = append(fates, read) })
		if c.cancelled {
			e.cancel()
		}
		all.end(e, c.written)
		if !slices.Equal(fates, []bool{c.want}) || len(all.open) > 0 {
			t.Errorf("%+v: settled as %v", c, fates)
		}
	}
}
