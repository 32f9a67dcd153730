package service_test

import (
	"context"
	"testing"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/daemontest"
	"github.com/tend/tend/internal/daemon/registry"
)

func replace(w *daemontest.World, c *daemontest.Client, name, command string) api.Process {
	return daemontest.Do(c, func(ctx context.Context, caller api.Caller, req api.RestartRequest) (api.Result, error) {
		return w.Replace(ctx, caller, req, api.StartRequest{Spec: api.Spec{Name: name, Command: command}}, func(*registry.View, *registry.Process) {})
	}, api.RestartRequest{Name: name}).Process
}

func TestAReplacementHasTheHoldersAndMonitorsOfTheOld(t *testing.T) {
	daemontest.Simulate(t, func(w *daemontest.World) {
		first, second := w.Agent("first"), w.Agent("second")
		old := first.Start("web", func(req *api.StartRequest) { req.Monitor = &api.MonitorSpec{Filter: "error"} })
		next := replace(w, second, "web", "run anew")
		w.Equal("the commands", w.Spawned(), []string{"run web", "run anew"})
		w.Equal("the old one", []any{w.Now(old).State, w.Now(old).ReplacedBy}, []any{api.Stopped, next.ID})
		w.Equal("the new one", []any{next.Owner, next.Restarts, next.Lifetime}, []any{"first", 1, api.LifetimeLease})
		w.Equal("news of the old one's end", first.News(), "")

		w.Print(next, "error: again\n")
		w.Pass(2 * time.Second)
		w.Contains("news of the new one", first.News(), "error: again")
		first.Leave()
		w.Pass(daemontest.Grace + time.Minute)
		w.Contains("its end", w.State(next), "lease_ended")
	})
}

func TestAStopCallsAReplacementOff(t *testing.T) {
	daemontest.Simulate(t, func(w *daemontest.World) {
		person := w.Person()
		old := person.Start("web")
		w.Play(old, func(run *daemontest.Run) { run.IgnoresTerm = true })
		replaced := daemontest.Meanwhile(func() api.Process { return replace(w, person, "web", "run anew") })
		daemontest.Do(person, w.Stop, api.StopRequest{Names: []string{"web"}})
		w.Equal("its state", replaced().State, api.Stopped)
		w.Equal("the commands", w.Spawned(), []string{"run web"})
	})
}
