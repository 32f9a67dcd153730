package observe_test

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/daemontest"
	"github.com/tend/tend/internal/daemon/observe"
)

func TestThreeFailedChecksRestartARun(t *testing.T) {
	daemontest.Simulate(t, func(w *daemontest.World) {
		check := func(command string) func(*api.StartRequest) {
			return func(req *api.StartRequest) { req.Health = &api.HealthCheck{Command: command} }
		}
		well, sick := w.Person().Start("well", onFailure, check("true")), w.Person().Start("sick", onFailure, check("false"))
		w.Pass(29 * time.Second)
		w.Equal("after two", w.State(sick), "running")
		w.Pass(time.Second)
		w.Equal("after three", w.State(sick), "backoff: unhealthy, SIGTERM")
		now, _ := w.Get(well.ID)
		w.Equal("the other", *now.Healthy, true)
	})
}

func TestSicknessOutlivesTheDaemon(t *testing.T) {
	daemontest.Simulate(t, func(w *daemontest.World) {
		sick := w.Person().Start("sick", func(req *api.StartRequest) { req.Health = &api.HealthCheck{Command: "false"} })
		w.Pass(31 * time.Second)
		w.Reboot()
		w.Pass(time.Second)
		now, _ := w.Get(sick.ID)
		w.Equal("known to be sick", now.Healthy != nil && !*now.Healthy, true)
	})
}

func onFailure(req *api.StartRequest) { req.Restart = api.RestartOnFailure }

func TestThreeMissesInARowAreUnhealthy(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		began, answers := time.Now(), "--+----+"
		var verdicts []string
		observe.WatchHealth(ctx, observe.HealthPolicy{Interval: 30 * time.Second, Failures: 3}, func() error {
			if answers == "" {
				cancel()
				return nil
			}
			ping, cancel := context.WithTimeout(ctx, 10*time.Second)
			defer cancel()
			answered := answers[0] == '+'
			if answers = answers[1:]; !answered {
				<-ping.Done()
			}
			return ping.Err()
		}, func(err error) { verdicts = append(verdicts, fmt.Sprint(time.Since(began), err == nil)) })
		if want := []string{"1m30s true", "3m10s false", "4m0s true"}; !slices.Equal(verdicts, want) {
			t.Errorf("got %q, want %q", verdicts, want)
		}
	})
}
