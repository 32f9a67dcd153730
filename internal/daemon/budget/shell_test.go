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

var makeTree = budget.HostTree{PID: 78, Command: `bash -c eval 'make '"'"'all'"'"''`, Members: []int{78, 79}, Usage: tree.Usage{Memory: 600 * mb}}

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

func TestACommandThatIsApprovedLateTakesItsPlaceAgain(t *testing.T) {
	simulate(t, func(r *rig) {
		agent := r.Agent("claude")
		r.teach(agent, shellMake.Command, 600*mb, 0)
		r.hook()()
		r.Pass(30 * time.Second)
		r.hostRuns(makeTree)
		r.Pass(time.Second)
		r.Contains("the next job", agent.Start("later", reserve(600*mb)).WaitingFor, `behind "make 'all'"`)
	})
}

func TestAHostsServerStaysUnknown(t *testing.T) {
	for background, want := range map[bool]api.Duration{true: 0, false: shellMake.Wait} {
		simulate(t, func(r *rig) {
			listener := makeTree
			listener.Listens = true
			r.hook()()
			r.hostRuns(listener)
			if r.Pass(10 * time.Second); background {
				daemontest.Do(r.Person(), r.EndTurn, shellMake)
			}
			r.hostRuns()
			r.Pass(time.Second)
			r.Agent("claude").Start("job", reserve(gb))
			r.Equal("its next wait", r.hook()().Waited, want)
		})
	}
}

func TestWhatAHostsCommandStartsNeverWaitsForIt(t *testing.T) {
	simulate(t, func(r *rig) {
		r.teach(r.Agent("claude"), shellMake.Command, 600*mb, 0)
		r.hook()()
		r.hostRuns(makeTree)
		first, second := r.Person().Start("a", reserve(gb), r.fromPID(79)), r.Person().Start("b", reserve(gb), r.fromPID(79))
		r.states("running pending", first, second)
		r.Equal("it is an agent's, and so has a low priority", r.RunOf(first).Spec.LowPriority, true)
	})
}

func TestAHostInARunNeverWaitsForItAndIsCountedOnce(t *testing.T) {
	simulate(t, func(r *rig) {
		agent := r.Agent("claude")
		r.teach(agent, shellMake.Command, 600*mb, 0)
		host, inside := agent.Start("host", reserve(gb)), shellMake
		inside.Inside = r.RunOf(host).Run
		r.Equal("the wait", daemontest.Do(r.Person(), r.AwaitTurn, inside), api.TurnResult{})
		r.hostRuns(makeTree)
		r.hold(host, 700*mb)
		r.Pass(2 * time.Second)
		r.Equal("the memory in use", daemontest.Do(agent, r.Status, api.Empty{}).UsedMemoryBytes, int64(700*mb))
	})
}

func TestThePersonMovesAHostsCommandToTheFront(t *testing.T) {
	simulate(t, func(r *rig) {
		agent := r.Agent("claude")
		r.teach(agent, shellMake.Command, 600*mb, 0)
		running, earlier := agent.Start("running", reserve(gb)), r.Agent("codex").Start("earlier", reserve(gb))
		r.Pass(time.Second)
		result := r.hook()
		r.Pass(time.Second)
		daemontest.Do(r.Person(), r.MoveToFront, api.Target{Name: daemontest.Do(agent, r.Status, api.Empty{}).Waiting[1].Name})
		r.Exit(running, 0)
		r.Equal("its wait", result().Waited, api.Seconds(1))
		r.states("pending", earlier)
	})
}
