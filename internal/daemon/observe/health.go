package observe

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/tend/tend/internal/daemon/backend"
	"github.com/tend/tend/internal/daemon/registry"
)

// HealthPolicy says how often a run is checked, and when it counts as unhealthy.
type HealthPolicy struct {
	Interval, Timeout time.Duration
	// Failures is how many checks in a row must fail.
	Failures int
}

// WatchHealth checks at intervals until ctx ends. It reports the first verdict and
// each change: nil for healthy, else the error of the last check.
func WatchHealth(ctx context.Context, policy HealthPolicy, check func(context.Context) error, report func(error)) {
	ticker := time.NewTicker(policy.Interval)
	defer ticker.Stop()
	for failures, healthy := 0, false; ; {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		limited, cancel := context.WithTimeout(ctx, policy.Timeout)
		err := check(limited)
		cancel()
		switch {
		case ctx.Err() != nil:
			return
		case err != nil:
			if failures++; failures == policy.Failures {
				healthy = false
				report(err)
			}
		default:
			if !healthy {
				report(nil)
			}
			failures, healthy = 0, true
		}
	}
}

// attachHealthCheck tries a run's health check from when it is ready until it ends.
func attachHealthCheck(tx *registry.Tx, run *registry.Run) {
	h := run.Process.Health
	if h == nil {
		return
	}
	policy := HealthPolicy{Interval: cmp.Or(h.Interval.Std(), 10*time.Second), Timeout: cmp.Or(h.Timeout.Std(), 5*time.Second), Failures: cmp.Or(h.Failures, 3)}
	tx.Go(func() {
		if awaitFirstReady(run) == nil {
			check := func(ctx context.Context) error { return checkHealth(ctx, run) }
			WatchHealth(run.Context(), policy, check, func(err error) { run.SetHealthy(err == nil) })
		}
	})
}

func awaitFirstReady(run *registry.Run) error {
	p := run.Process
	w := run.Registry.NewWaiter(p)
	defer w.Close()
	for registry.Get(run.Registry, func(*registry.View) bool { return !p.Ready.IsZero() && !p.Current.Ready }) {
		if err := w.Sleep(run.Context(), registry.Forever); err != nil {
			return err
		}
	}
	return nil
}

func checkHealth(ctx context.Context, run *registry.Run) error {
	switch h := run.Process.Health; {
	case h.Command != "":
		return run.SideCommand(ctx, h.Command)
	case h.URL != "":
		return answers(ctx, run.Registry.Machine, h.URL)
	default:
		return run.Registry.Machine.Dial(ctx, h.Port)
	}
}

// answers returns an error unless a GET of address gets a status below 500.
func answers(ctx context.Context, machine backend.Machine, address string) error {
	status, err := machine.Fetch(ctx, address)
	if err == nil && status >= http.StatusInternalServerError {
		return fmt.Errorf("it answers with status %d", status)
	}
	return err
}
