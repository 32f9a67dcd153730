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
	Interval time.Duration
	// Failures is how many checks in a row must fail.
	Failures int
}

// WatchHealth checks at intervals until ctx ends. It reports the first verdict and
// each change: nil for healthy, else the error of the last check. A check limits its own time.
func WatchHealth(ctx context.Context, policy HealthPolicy, check func() error, report func(error)) {
	ticker := time.NewTicker(policy.Interval)
	defer ticker.Stop()
	for failures, healthy := 0, false; ; {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		err := check()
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
func (o *Readiness) attachHealthCheck(tx *registry.Tx, run *registry.Run) {
	p := run.Process
	if p.Health == nil {
		return
	}
	h := p.Health
	policy := HealthPolicy{Interval: cmp.Or(h.Interval.Std(), 10*time.Second), Failures: cmp.Or(h.Failures, 3)}
	// Until the first pass there are two callers. They take turns, and a check's time begins with its turn.
	turn := make(chan struct{}, 1)
	check := func() error {
		turn <- struct{}{}
		defer func() { <-turn }()
		ctx, cancel := context.WithTimeout(run.Context(), cmp.Or(h.Timeout.Std(), 5*time.Second))
		defer cancel()
		return checkHealth(ctx, run)
	}
	if p.Ready.IsZero() && !p.Current.Ready {
		tx.Go(func() { o.awaitHealthy(run, check) })
	}
	tx.Go(func() {
		if awaitFirstReady(run) != nil {
			return
		}
		WatchHealth(run.Context(), policy, check, func(err error) {
			if err != nil {
				run.SetUnhealthy(run.Secrets().Mask(err.Error()))
			} else {
				run.SetHealthy(true)
			}
		})
	})
}

// awaitHealthy lets a health check stand in for a readiness. Its first pass is not left to wait for an interval.
func (o *Readiness) awaitHealthy(run *registry.Run, check func() error) {
	if o.tryUntilPassed(run.Context(), run, time.Now(), quickestCommand, check) == nil {
		run.SetHealthy(true)
		run.SetReady()
	}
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
	switch {
	case err != nil:
		return fmt.Errorf("%.200s does not answer: %w", address, err)
	case status >= http.StatusInternalServerError:
		return fmt.Errorf("%.200s answers with status %d", address, status)
	}
	return nil
}
