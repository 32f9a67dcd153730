package budget_test

import (
	"testing"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/budget"
	"github.com/tend/tend/internal/daemon/daemontest"
	"github.com/tend/tend/internal/sys/tree"
)

var shellMake = api.ShellCommand{Speaker: api.Speaker{Host: 77}, Call: "call-1", Command: "make 'all'", Wait: api.Seconds(60)}

func (r *rig) hook() func() api.TurnResult {
	return daemontest.Meanwhile(func() api.TurnResult { return daemontest.Do(r.Person(), r.AwaitTurn, shellMake) })
}

func (r *rig) hostRuns(trees ...budget.HostTree) { r.machine.play(func() { r.machine.trees = trees }) }

var makeTree = budget.HostTree{PID: 78, Command: `bash -c eval 'make '"'"'all'"'"''`, Usage: tree.Usage{Memory: 600 * mb}}

func TestAHostsCommandIsLearnedAndThenTakesItsTurn(t *testing.T) {
	simulate(t, func(r *rig) {
		agent := r.Agent("claude")
		r.Equal("the wait of an unknown command", r.hook()(), api.TurnResult{})
		r.hostRuns(budget.HostTree{PID: 5, Command: "language-server", Usage: tree.Usage{Memory: 5 * gb}}, makeTree)
		r.Pass(10 * time.Second)
		r.hostRuns()
		r.Pass(time.Second)

		job := agent.Start("job", reserve(600*mb))
		result := r.hook()
		r.Pass(7 * time.Second)
		r.Equal("who waits", daemontest.Do(agent, r.Status, api.Empty{}).Waiting[0].Command, "make 'all'")
		r.Exit(job, 0)
		turn := result()
		r.Equal("the wait", turn.Waited, api.Seconds(7))
		r.Contains("the reason", turn.WaitedFor, "it needs 600 MiB")

		r.hostRuns(makeTree)
		next := agent.Start("later", reserve(600*mb))
		r.Pass(20 * time.Second)
		daemontest.Do(agent, r.EndTurn, shellMake) // it has moved to the background
		r.states("pending", next)
		r.hostRuns()
		daemontest.Do(agent, r.EndTurn, shellMake)
		r.states("running", next)
	})
}

func TestADeniedCommandLeaksNoPlace(t *testing.T) {
	simulate(t, func(r *rig) {
		agent := r.Agent("claude")
		r.teach(agent, shellMake.Command, 600*mb, 0)
		r.hook()()
		next := agent.Start("later", reserve(600*mb))
		r.states("pending", next)
		r.Pass(4 * time.Second)
		r.states("running", next)
	})
}

func TestAHookWaitsNoLongerThanItMay(t *testing.T) {
	simulate(t, func(r *rig) {
		agent := r.Agent("claude")
		r.teach(agent, shellMake.Command, 600*mb, 0)
		agent.Start("job", reserve(600*mb))
		r.Equal("the wait", r.hook()().Waited, shellMake.Wait)
	})
}
