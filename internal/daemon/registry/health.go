package registry

import (
	"cmp"
	"context"
	"net"
	"strconv"
	"time"
)

// checkHealth tries a run's health check at intervals, from when it is ready until it ends.
func (r *Registry) checkHealth(run *Run) {
	p, check := run.p, run.p.Health
	interval := cmp.Or(check.Interval.Std(), 10*time.Second)
	for misses := 0; pause(run.ctx, interval) == nil; {
		r.lock()
		starting := !p.Ready.IsZero() && !p.Current.Ready
		r.unlock()
		switch {
		case starting:
		case r.passes(run):
			misses = 0
			run.SetHealthy(true)
		default:
			if misses++; misses >= cmp.Or(check.Failures, 3) {
				run.SetHealthy(false)
			}
		}
	}
}

func (r *Registry) passes(run *Run) bool {
	check := run.p.Health
	timeout := cmp.Or(check.Timeout.Std(), 5*time.Second)
	ctx, cancel := context.WithTimeout(run.ctx, timeout)
	defer cancel()
	switch {
	case check.Command != "":
		return r.errand(ctx, run, check.Command) == nil
	case check.URL != "":
		return answers(ctx, check.URL, timeout)
	default:
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", net.JoinHostPort("localhost", strconv.Itoa(check.Port)))
		if err == nil {
			conn.Close()
		}
		return err == nil
	}
}
