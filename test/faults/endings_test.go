//go:build linux

package faults

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/tend/tend"
	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/testenv"
)

var keeperKills = flag.Int("keeper-kills", 10, "how often the keeper is killed amid starts and stops")

// sideCommands has, for each kind of command that runs beside a process, a spec that runs one.
// That of a stop runs only once the process is stopped.
func sideCommands(command string) map[string]api.Spec {
	return map[string]api.Spec{
		"health":    {Command: echoes, Health: &api.HealthCheck{Command: command, Interval: api.Seconds(0.01), Timeout: api.Forever}},
		"readiness": {Command: echoes, Ready: api.Readiness{Command: command}},
		"build":     {Command: echoes, Watch: []string{"*.src"}, Build: command},
		"stop":      {Command: echoes, StopCommand: command, StopGrace: new(api.Forever)},
	}
}

// startAndStop makes its calls without failing the test, since the keeper's death cuts them.
func startAndStop(ctx context.Context, c *tend.Client, spec api.Spec, stop bool) {
	if res, err := c.Start(ctx, api.StartRequest{Spec: spec}); err == nil && stop {
		_, _ = c.Stop(ctx, api.StopRequest{Names: []string{res.Process.ID}})
	}
}

func TestAKilledKeepersSideCommandsEndToo(t *testing.T) {
	const midway = "and then the daemon that is ending them"
	deaths := map[string]func(*rig, api.Status){
		"alone": func(r *rig, status api.Status) {
			kill(status.KeeperPID)
			r.awaitDeath(status.DaemonPID)
		},
		"with the daemon": func(r *rig, _ api.Status) {
			r.killBoth()
			r.status()
		},
		midway: func(r *rig, status api.Status) {
			kill(status.KeeperPID)
			testenv.Eventually(r.t, "the command has had TERM", func() bool { return size(filepath.Join(r.work, "termed")) > 0 })
			kill(status.DaemonPID)
			r.awaitDeath(status.KeeperPID, status.DaemonPID)
			r.status()
		},
	}
	for kind := range sideCommands("") {
		for how, die := range deaths {
			t.Run(kind+", "+how, func(t *testing.T) {
				r := newRig(t)
				sleepers := newTag()
				status := r.status()
				command := sleepers.sleep()
				if how == midway {
					command = fmt.Sprintf(`trap 'trap - TERM; echo >termed' TERM; %[1]s & wait; exec %[1]s`, command)
				}
				ctx, hangUp := context.WithCancel(r.ctx())
				var calls sync.WaitGroup
				caller := r.client(tend.Options{NoStart: true})
				calls.Go(func() { startAndStop(ctx, caller, sideCommands(command)[kind], kind == "stop") })
				sleepers.await(t, 1)
				hangUp()
				calls.Wait()
				die(r, status)
				sleepers.gone(t)
			})
		}
	}
}

// The keeper dies amid starts and stops, after a seeded number of them. Every other time the daemon follows it.
func TestAKeeperKilledAtAnyMomentLeavesNothing(t *testing.T) {
	r := newRig(t)
	r.configure(`stop_grace = "50ms"`)
	bystander(t)
	random := rand.New(rand.NewPCG(*seed, 0))
	for round := range *keeperKills {
		sleepers := newTag()
		status := r.status()
		victims := []int{status.KeeperPID, status.DaemonPID}[:1+round%2]
		ctx, hangUp := context.WithCancel(r.ctx())
		var calls sync.WaitGroup
		var left atomic.Int64
		left.Store(1 + random.Int64N(12))
		caller := r.client(tend.Options{NoStart: true})
		for _, spec := range sideCommands(sleepers.tree()) {
			spec.Command, spec.StopGrace = sleepers.tree(), nil
			calls.Go(func() {
				for stop := true; ctx.Err() == nil && left.Load() > 0; stop = !stop {
					if left.Add(-1) == 0 {
						kill(victims...)
					}
					startAndStop(ctx, caller, spec, stop)
				}
			})
		}
		r.awaitDeath(status.KeeperPID, status.DaemonPID)
		hangUp()
		calls.Wait()
		caller.Close()
		if len(victims) > 1 {
			r.status()
		}
		sleepers.gone(t)
	}
}
