package client_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"strings"
	"testing"

	"github.com/tend/tend"
	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/testenv"
)

func ExampleClient_Register() {
	ctx := context.Background()
	client, err := tend.New(tend.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()

	work, stop := context.WithCancel(ctx)
	defer stop()
	entry, err := client.Register(ctx, api.Resource{Capability: "index", Description: "Indexes the repository"},
		func(context.Context) error { stop(); return nil })
	if err != nil {
		log.Fatal(err)
	}
	defer entry.Close()

	// A person would do this, from the dashboard or with tend stop.
	if _, err := client.Stop(ctx, api.StopRequest{Names: []string{entry.ID()}}); err != nil {
		log.Fatal(err)
	}
	fmt.Println(work.Err())
	// Output: context canceled
}

func TestRegistrationOutlivesItsContextAndTheDaemonUntilClosed(t *testing.T) {
	c := connect(t, options(t))
	listed := func() []api.Process { return ok(c.List(t.Context(), api.ListRequest{})).Processes }
	ctx, cancel := context.WithCancel(t.Context())
	entry := ok(c.As("indexer").Register(ctx, api.Resource{Metadata: map[string]any{"files": 3}}, func(context.Context) error {
		t.Error("the clean-up ran")
		return nil
	}))
	cancel()
	first := listed()[0]
	if first.ID != entry.ID() || first.Kind != api.KindCustom || first.Owner != "indexer" || first.Metadata["files"] != 3.0 {
		t.Errorf("listed as %+v", first)
	}

	killDaemon(t, c)
	testenv.Eventually(t, "it is listed again", func() bool { return entry.ID() != first.ID })
	if again := listed(); len(again) != 1 || again[0].ID != entry.ID() || !again[0].StartedAt.Equal(first.StartedAt) {
		t.Errorf("listed again as %+v", again)
	}
	_ = entry.Close()
	testenv.Eventually(t, "it has left the list", func() bool { return len(listed()) == 0 })
}

func TestRegistrationEndsWithItsLease(t *testing.T) {
	c := connect(t, options(t))
	listed := func() []api.Process { return ok(c.List(t.Context(), api.ListRequest{})).Processes }
	lease := ok(c.OpenLease(t.Context(), api.LeaseRequest{}))
	work, stop := context.WithCancel(t.Context())
	defer stop()
	never := func(context.Context) error { t.Error("the wrong clean-up ran"); return nil }
	ok(lease.Register(t.Context(), api.Resource{}, func(context.Context) error { stop(); return lease.Close() }))
	own := ok(c.Register(t.Context(), api.Resource{}, never))
	defer own.Close()
	_ = ok(lease.Register(t.Context(), api.Resource{}, never)).Close()

	_ = lease.Close()
	testenv.Eventually(t, "only the client's own is listed", func() bool { return len(listed()) == 1 })
	if left := listed()[0]; left.ID != own.ID() || work.Err() == nil {
		t.Errorf("%s is left, and the work has %v", left.ID, work.Err())
	}
	if _, err := lease.Register(t.Context(), api.Resource{}, never); api.KindOf(err) != api.Conflict {
		t.Errorf("a closed lease gave %v", err)
	}
}

func TestCleanupFailuresReachWhoeverStops(t *testing.T) {
	c := connect(t, options(t))
	for want, cleanup := range map[string]func(context.Context) error{
		"it is jammed": func(context.Context) error { return errors.New("it is jammed") },
		"panic: oops":  func(context.Context) error { panic("oops") },
	} {
		entry := ok(c.Register(t.Context(), api.Resource{}, cleanup))
		res := ok(c.Stop(t.Context(), api.StopRequest{Names: []string{entry.ID()}}))
		if res.Stopped[0].Gone || !strings.Contains(fmt.Sprint(res.Notes), want) {
			t.Errorf("got %+v, want %q", res, want)
		}
	}
}

func TestShutdownRunsCleanups(t *testing.T) {
	c := connect(t, options(t))
	work, stop := context.WithCancel(t.Context())
	defer stop()
	ok(c.Register(t.Context(), api.Resource{}, func(context.Context) error { stop(); return nil }))
	if err := c.Shutdown(t.Context(), api.ShutdownRequest{Confirmed: true}); err != nil || work.Err() == nil {
		t.Errorf("the shutdown gave %v, and the work %v", err, work.Err())
	}
}

func TestBadRegistrationsAreRefused(t *testing.T) {
	c := connect(t, options(t))
	idle := func(context.Context) error { return nil }
	for _, resource := range []api.Resource{{Kind: api.KindCommand}, {Metadata: map[string]any{"f": idle}}} {
		if _, err := c.Register(t.Context(), resource, idle); api.KindOf(err) != api.Invalid {
			t.Errorf("%+v: got %v", resource, err)
		}
	}
	huge := api.Resource{Metadata: map[string]any{"text": strings.Repeat("x", 2<<20)}}
	if _, err := c.Register(t.Context(), huge, idle); api.KindOf(err) != api.Limit {
		t.Errorf("huge metadata: got %v", err)
	}
	if _, err := c.Register(t.Context(), api.Resource{}, nil); api.KindOf(err) != api.Invalid {
		t.Errorf("no clean-up: got %v", err)
	}
}
