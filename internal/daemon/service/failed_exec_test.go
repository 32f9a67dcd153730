package service_test

import (
	"testing"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/daemontest"
	"github.com/tend/tend/internal/daemon/service"
)

func TestAFailedExecStaysListedForThePerson(t *testing.T) {
	daemontest.Simulate(t, func(w *daemontest.World) {
		agent, person := w.Agent("codex"), w.Person()
		list := func(c *daemontest.Client) []api.Process { return daemontest.Do(c, w.List, api.ListRequest{}).Processes }
		ids := func(c *daemontest.Client) (ids []string) {
			for _, p := range list(c) {
				ids = append(ids, p.ID)
			}
			return ids
		}
		exec := func(command string, code int) string {
			result := daemontest.Meanwhile(func() api.ExecResult {
				return daemontest.Do(agent, w.Exec, api.ExecRequest{Command: command, Wait: api.Duration(time.Hour)})
			})
			listed := list(person)
			w.Exit(listed[len(listed)-1], code)
			return result().Process.ID
		}

		exec("make test", 1)
		lint, test := exec("make lint", 2), exec("make test", 1)
		exec("make build", 0)
		w.Equal("the last failure of each command", ids(person), []string{lint, test})
		w.Equal("its name", list(person)[0].Name, "make-lint")
		w.Equal("what the agent lists", len(list(agent)), 0)
		merged := daemontest.Do(agent, service.Merged{Service: w.Service}.Read, api.ReadMergedRequest{})
		w.Equal("what the agent reads", merged.Notes, []string{"this workspace has no process to read"})

		w.Kill()
		w.Boot()
		agent.Connect()
		w.Equal("what the agent lists in a new daemon", len(list(agent)), 0)
		exec("make test", 0)
		w.Equal("after a pass", ids(person), []string{lint})
		daemontest.Do(person, w.Stop, api.StopRequest{Names: []string{lint}})
		w.Equal("after a dismissal", len(list(person)), 0)
	})
}
