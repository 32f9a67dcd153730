package agent

import (
	"context"
	"time"

	"github.com/tend/tend/internal/files/config"
)

// watchHealth pings until ctx ends, and reports each change of verdict.
func watchHealth(ctx context.Context, s config.Agents, ping func(context.Context) error, report func(healthy bool)) {
	if s.PingInterval <= 0 {
		return
	}
	ticker := time.NewTicker(s.PingInterval.Std())
	defer ticker.Stop()
	for misses, limit := 0, max(s.PingMisses, 1); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		limited, cancel := context.WithTimeout(ctx, s.PingTimeout.Std())
		err := ping(limited)
		cancel()
		switch {
		case ctx.Err() != nil:
			return
		case err != nil:
			if misses++; misses == limit {
				report(false)
			}
		default:
			if misses >= limit {
				report(true)
			}
			misses = 0
		}
	}
}
