package agent_test

import (
	"strings"
	"testing"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/daemontest"
)

func TestACallEndsWithItsAnswerOrItsCause(t *testing.T) {
	simulate(t, func(r *rig) {
		first, second := r.call(r.person, "a", "first"), r.call(r.person, "a", "second")
		p := r.process("a")
		r.PrintStdout(p, "a banner\n")
		r.answer(p, "second", "2")
		r.answer(p, "first", "1")
		r.Equal("the answers, and the runs", []any{first(), second(), len(r.Spawned())}, []any{"1", "2", 1})

		began := time.Now()
		r.Contains("a call with no answer", r.call(r.person, "a", "slow")(), `"slow" timed out`)
		r.Equal("its time", time.Since(began), 30*time.Second)

		big := r.call(r.person, "a", "big")
		r.answer(p, "big", `"`+strings.Repeat("x", 2<<10)+`"`)
		r.Contains("a call with too long an answer", big(), "over the limit of 1 KiB")

		fatal := r.call(r.person, "a", "fatal")
		r.Print(p, "error: no database\n")
		r.Exit(p, 3)
		r.Contains("a call that ends its agent", fatal(), `exited (code 3) before it answered; its log ends with "error: no database"`)
	})
}

func TestACallWaitsForTheNextRun(t *testing.T) {
	simulate(t, func(r *rig) {
		r.restartOnCrash("a")
		p := r.start("a")
		r.Exit(p, 1)
		result := r.call(r.person, "a", "work")
		r.Pass(2 * time.Second)
		r.answer(p, "work", "1")
		r.Equal("the answer, and the runs", []any{result(), len(r.Spawned())}, []any{"1", 2})
	})
}

func TestOnlyAModelsResultsAreMasked(t *testing.T) {
	simulate(t, func(r *rig) {
		r.manifest(`"id": "a", "env": {"API_TOKEN": "Vt7pQ2xLw9"}`)
		for c, want := range map[*daemontest.Client]string{r.person: `"Vt7pQ2xLw9"`, r.Agent("claude"): `"**********"`} {
			result := r.call(c, "a", "token")
			r.answer(r.process("a"), "token", `"Vt7pQ2xLw9"`)
			r.Equal("the result for "+c.Caller.Owner, result(), want)
		}
	})
}

func TestAServerThatNeverShakesHandsFailsItsCalls(t *testing.T) {
	simulate(t, func(r *rig) {
		began := time.Now()
		r.Contains("the call", r.call(r.person, "mcp", "tools/list")(), "tend agent logs mcp")
		r.Equal("its time", time.Since(began), time.Minute)
		r.Equal("healthy", r.show("mcp").Healthy, false)
	})
}

func TestANewDaemonRepeatsNeitherAHandshakeNorANotification(t *testing.T) {
	simulate(t, func(r *rig) {
		result := r.call(r.person, "mcp", "first")
		p := r.process("mcp")
		r.Pass(3 * time.Second)
		r.answer(p, "initialize", `{}`)
		r.answer(p, "first", "1")
		r.Equal("the first answer", result(), "1")
		const notification = `{"method":"notification/send","params":{"type":"info","title":"hello"}}` + "\n"
		r.PrintStdout(p, notification)

		r.Kill()
		r.PrintStdout(p, notification)
		r.Boot()
		result = r.call(r.person, "mcp", "second")
		r.answer(p, "first", `"late"`)
		r.answer(p, "second", "2")
		r.Equal("the second answer", result(), "2")
		r.Equal("the handshakes", len(r.sent(p, "initialize")), 1)
		r.Equal("the notifications", len(r.agents.Inbox.List().Notifications), 2)
	})
}

func TestASharedServerOutlivesItsLastHostByTheIdleTime(t *testing.T) {
	simulate(t, func(r *rig) {
		host := api.AgentConnectRequest{ID: "shared", Connection: "hosthost"}
		one, two := r.connect(host), r.connect(host)
		r.Equal("its clients, and the runs", []int{r.show("shared").Clients, len(r.Spawned())}, []int{2, 1})
		one()
		r.Pass(40 * time.Second)
		two()
		r.Pass(29 * time.Second)
		r.connect(host)()
		r.Pass(30*time.Second - instant)
		r.Equal("just before the idle time", r.show("shared").State, api.Running)
		r.Pass(instant + 5*time.Second)
		r.Equal("after it", r.show("shared").State, api.Stopped)

		r.connect(host)()
		r.start("shared")
		r.Pass(time.Minute)
		r.Equal("once a person has started it", r.show("shared").State, api.Running)
	})
}

func TestAHostsOwnCopyEndsWithItsHost(t *testing.T) {
	simulate(t, func(r *rig) {
		local := api.AgentConnectRequest{ID: "a", Connection: "localhost"}
		remote := api.AgentConnectRequest{ID: "a", Connection: "faraway1", Grace: api.Seconds(30)}
		cutLocal, cutRemote := r.connect(local), r.connect(remote)
		r.Equal("the copies", r.live(), "a@faraway1 a@localhos")
		cutLocal()
		cutRemote()
		r.Pass(29 * time.Second)
		r.Equal("within the grace time", r.live(), "a@faraway1")

		remote.Session = new(api.MCPSession)
		cutRemote = r.connect(remote)
		r.Pass(40 * time.Second)
		r.Equal("after the host has come back", []any{r.live(), len(r.Spawned())}, []any{"a@faraway1", 2})
		cutRemote()
		daemontest.Do(r.person, r.agents.Leave, remote)
		r.Pass(5 * time.Second)
		r.Equal("after it has said that it is leaving", r.live(), "")
	})
}

func TestACopyWhoseHostMissesTheNewDaemonEnds(t *testing.T) {
	simulate(t, func(r *rig) {
		r.connect(api.AgentConnectRequest{ID: "a", Connection: "hosthost", Grace: api.Seconds(3600)})()
		r.Reboot()
		r.Pass(29 * time.Second)
		r.Equal("while the host may come back", r.show("a").State, api.Running)
		r.Pass(6 * time.Second)
		r.Equal("later", r.live(), "")
	})
}

func TestAServerIsRestartedOnlyWhileAHostCountsOnIt(t *testing.T) {
	simulate(t, func(r *rig) {
		p := r.start("shared")
		cut := r.connect(api.AgentConnectRequest{ID: "shared", Connection: "hosthost"})
		r.Exit(p, 1)
		r.Pass(2 * time.Second)
		r.Equal("with a host", r.show("shared").State, api.Running)
		cut()
		r.Exit(p, 1)
		r.Pass(2 * time.Second)
		r.Equal("with none", r.show("shared").State, api.Exited)
	})
}
