package schedule_test

import (
	"testing"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/daemontest"
)

func TestDependents(t *testing.T) {
	after := func(names ...string) func(*api.StartRequest) {
		return func(req *api.StartRequest) { req.DependsOn = names }
	}
	listening := func(req *api.StartRequest) { req.Ready.Pattern = "listening" }
	t.Run("start when all are ready or done", func(t *testing.T) {
		daemontest.Simulate(t, func(w *daemontest.World) {
			person := w.Person()
			db := person.Start("db", listening)
			migrate := person.Start("migrate", after("db"), func(req *api.StartRequest) { req.Ready.Exit = true })
			web := person.Start("web", after("db", "migrate"))
			w.Reboot()
			w.Print(db, "listening\n")
			w.Equal("once db is ready", w.State(migrate)+" "+w.State(web), "running pending")
			w.Exit(migrate, 0)
			w.Equal("once the task is done", w.State(web), "running")
		})
	})
	t.Run("fail with the reason", func(t *testing.T) {
		daemontest.Simulate(t, func(w *daemontest.World) {
			person := w.Person()
			db := person.Start("db", listening)
			web := person.Start("web", after("db"))
			proxy := person.Start("proxy", after("web"))
			w.Exit(db, 1)
			w.Equal("web", w.State(web), `failed: dependency: "db" exited (code 1)`)
			w.Contains("proxy", w.State(proxy), `failed: dependency: "web" failed`)
			w.Equal("spawns", len(w.Spawned()), 1)
		})
	})
}
