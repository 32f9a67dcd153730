//go:build linux

package faults

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"sync"
	"syscall"
	"testing"

	"github.com/tend/tend"
	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/testenv"
)

var endings = flag.Int("endings", 5, "how often tend is ended amid starts and stops, in each way")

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

// startAndStop makes its calls without failing the test, since tend's end cuts them.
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

// tend ends in one of several ways amid starts and stops, after a seeded number of them.
func TestAnEndAtAnyMomentLeavesNothing(t *testing.T) {
	ends := map[string]func(*rig, api.Status){
		"the keeper is killed": func(_ *rig, status api.Status) { kill(status.KeeperPID) },
		"both are killed": func(r *rig, status api.Status) {
			kill(status.KeeperPID, status.DaemonPID)
			r.awaitDeath(status.KeeperPID, status.DaemonPID)
		},
		"the keeper gets TERM": func(r *rig, status api.Status) { r.check(syscall.Kill(status.KeeperPID, syscall.SIGTERM)) },
		"it is shut down":      func(r *rig, _ api.Status) { r.check(r.Shutdown(r.ctx(), api.ShutdownRequest{Confirmed: true})) },
		"the daemon is killed in a shutdown": func(r *rig, status api.Status) {
			go kill(status.DaemonPID)
			r.check(r.Shutdown(r.ctx(), api.ShutdownRequest{Confirmed: true}))
		},
	}
	for how, end := range ends {
		t.Run(how, func(t *testing.T) {
			r := newRig(t)
			r.configure(`stop_grace = "50ms"`)
			bystander(t)
			random := rand.New(rand.NewPCG(*seed, 0))
			for range *endings {
				sleepers := newTag()
				status := r.status()
				hangUp := r.keepBusy(r.client(tend.Options{NoStart: true}), sleepers, random.IntN(12))
				end(r, status)
				r.awaitDeath(status.KeeperPID, status.DaemonPID)
				hangUp()
				if how == "both are killed" {
					r.status()
				}
				sleepers.gone(t)
			}
		})
	}
}

func TestAnAgentThatGoesAtAnyMomentLeavesNothing(t *testing.T) {
	r := newRig(t)
	r.configure(`stop_grace = "50ms"`)
	random := rand.New(rand.NewPCG(*seed, 0))
	for range *endings {
		sleepers := newTag()
		agent, lease := r.agentWithGrace(0)
		hangUp := r.keepBusy(agent.Client, sleepers, random.IntN(12))
		lease.Close()
		hangUp()
		testenv.Eventually(t, "nothing is left", func() bool { return r.status().Live == 0 && len(sleepers.sleepers()) == 0 })
	}
}

// keepBusy starts trees with side commands, and stops every other one. It returns after
// some starts have been asked for, and goes on until hangUp is called.
func (r *rig) keepBusy(caller *tend.Client, sleepers tag, starts int) (hangUp func()) {
	ctx, cancel := context.WithCancel(r.ctx())
	var calls sync.WaitGroup
	const most = 8 // for each kind, so that a slow end can't let them fill the machine
	kinds := sideCommands(sleepers.tree())
	begun := make(chan struct{}, most*len(kinds))
	for _, spec := range kinds {
		spec.Command, spec.StopGrace = sleepers.tree(), nil
		if spec.StopCommand != "" {
			spec.StopCommand = "(" + spec.StopCommand + ") & sleep 0.02" // a shutdown waits for it
		}
		calls.Go(func() {
			for i := range most {
				begun <- struct{}{}
				startAndStop(ctx, caller, spec, i%2 == 0)
			}
		})
	}
	for range 1 + starts {
		<-begun
	}
	return func() {
		cancel()
		calls.Wait()
	}
}

func TestAStopReturnsWhenItsSideCommandsAreGone(t *testing.T) {
	for _, kind := range []string{"health", "readiness", "build"} {
		t.Run(kind, func(t *testing.T) {
			r := newRig(t)
			for range *endings {
				sleepers := newTag()
				p := r.startSpec(sideCommands(sleepers.tree())[kind])
				sleepers.await(t, treeSize)
				r.stop(p.ID)
				sleepers.gone(t)
			}
		})
	}
}
