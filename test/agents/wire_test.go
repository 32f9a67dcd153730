//go:build unix

package agents_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/tend/tend/api"
)

func TestCalls(t *testing.T) {
	g := newRig(t, "", fake("a", "banner"))
	expect := g.watch()
	g.contains(g.tend("agent", "call", "a", "echo", "{\n\"text\": \"hi\"\n}"), `"hi"`)
	g.fails("error 42: as asked", "agent", "call", "a", "fail")
	g.contains(g.log("a"), `{"jsonrpc":"2.0","id":"rpc-1","method":"echo","params":{"text":"hi"}}`, `"id":"rpc-2","method":"fail","params":{}`)
	g.logged("a", "*** Welcome ***")
	g.fails("not JSON", "agent", "call", "a", "echo", "{text}")
	g.fails("object or an array", "agent", "call", "a", "echo", "7")
	if o := g.try("agent", "call", "a", "hang", "--timeout", "50ms"); o.status != 124 {
		t.Errorf("got %+v", o)
	}

	g.tend("agent", "call", "a", "say", `{"say": {"method": "news"}}`)
	expect("a", api.EventStdoutMessage, `"news"`)
	expect("a", api.EventStderrLine, "news")
	g.tend("agent", "call", "a", "say", `{"say": {"id": "rpc-99", "method": "question"}}`)
	g.logged("a", `"id":"rpc-99","error":{"code":-32601`)

	g.tend("agent", "call", "a", "log", `{"lines": 10000}`)
	hanging := g.later("agent", "call", "a", "hang", `["second"]`)
	g.logged("a", "second")
	g.fails("code 7", "agent", "call", "a", "exit", `{"code": 7}`)
	g.failed(<-hanging, "code 7")
	g.contains(g.log("a"), "line 0\n", "line 9999\n")
	g.contains(g.tend("agent", "call", "a", "last"), "goodbye")
}

func TestALineOverTheLimitFailsOnlyItsCall(t *testing.T) {
	g := newRig(t, "[limits]\nlog = \"1M\"", fake("a"))
	if reply := g.tend("agent", "call", "a", "big", fmt.Sprintf(`{"size": %d}`, 15<<20)); len(reply) != 15<<20+2 {
		t.Errorf("got %d bytes", len(reply))
	}
	g.fails("16 MiB", "agent", "call", "a", "big", fmt.Sprintf(`{"size": %d}`, 17<<20))
	g.pid("a")
}

func TestBadAgentsHarmNoOther(t *testing.T) {
	g := newRig(t, `shutdown_grace = "50ms"`, fake("good"), fake("flood", "flood"), fake("endless", "endless"), fake("deaf", "deaf", "stubborn"))
	daemon := decode[api.Status](g, g.tend("daemon", "restart", "--json")).DaemonPID
	pids := []int{g.pid("flood")}
	for _, id := range []string{"endless", "deaf"} {
		pids = append(pids, *decode[api.Agent](g, g.tend("agent", "start", id, "--json")).PID)
	}
	request := api.AgentCallRequest{ID: "deaf", Method: "echo", Timeout: api.Duration(time.Millisecond)}
	request.Params, _ = json.Marshal([]string{strings.Repeat("x", 7<<20)})
	for calls := 0; ; calls++ {
		_, err := g.client.CallAgent(t.Context(), request)
		if g.pid("good"); strings.Contains(fmt.Sprint(err), "not reading") {
			break
		} else if calls == 10 {
			t.Fatalf("its input is queued without limit: %v", err)
		}
	}
	g.logged("endless", "over the limit")
	g.contains(g.tend("run", "--", "echo fine"), "fine")

	g.tend("agent", "stop", "flood", "endless", "deaf")
	for _, pid := range pids {
		if alive(pid) {
			t.Errorf("%d is alive", pid)
		}
	}
	if g.pid("good"); !alive(daemon) {
		t.Error("the daemon died")
	}
}

func TestSecretsAreMaskedForModelsAndInLogs(t *testing.T) {
	entry := fake("a", "--api-key", "made-up-argument")
	entry["env"] = object{"API_TOKEN": "made-up-token"}
	g := newRig(t, "", entry)
	g.contains(g.tend("agent", "call", "a", "env", `{"name": "API_TOKEN"}`), "made-up-token")
	lease, err := g.client.OpenLease(t.Context(), api.LeaseRequest{Agent: true})
	g.must(err)
	defer lease.Close()
	reply, err := lease.CallAgent(t.Context(), api.AgentCallRequest{ID: "a", Method: "env", Params: []byte(`{"name": "API_TOKEN"}`)})
	g.must(err)
	seen := string(reply.Result) + g.log("a") + g.tend("ps", "--json") + g.tend("agent", "list", "--json")
	if g.contains(seen, "--api-key", `"*************"`); strings.Contains(seen, "made-up") {
		t.Errorf("a secret is in:\n%s", seen)
	}
}
