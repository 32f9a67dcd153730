//go:build unix

package agents_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/testenv"
)

func (g *rig) ask(id, params string) {
	g.tend("agent", "call", id, "say", `{"say": {"method": "notification/send", "params": {"type": "permission_request", `+params+`}}}`)
}

func (g *rig) notifications() []api.Notification {
	return decode[[]api.Notification](g, g.tend("notifications", "--json"))
}

func TestOnlyAPersonAnswers(t *testing.T) {
	g := newRig(t, "", fake("a"))
	expect := g.watch()
	g.ask("a", `"notification_id": "mine", "title": "Delete?\u001b[2J", "tool": "rm", "tool_args": {"path": "/x"}`)
	expect("a", api.EventNotification, `"pending":true`)
	g.contains(g.tend("notifications"), "n1 *", "pending", `Delete?\x1b[2J [rm {"path":"/x"}]`)

	inside := g.try("run", "--", testenv.Binary(t), "notifications", "respond", "n1", "allow")
	g.contains(inside.stdout, "only a person")
	g.fails("only a person", "agent", "call", "a", "notification/response", `{"notification_id": "mine", "action": "allow"}`)
	lease, err := g.client.OpenLease(t.Context(), api.LeaseRequest{Agent: true})
	g.must(err)
	defer lease.Close()
	if _, err := lease.Respond(t.Context(), api.RespondRequest{ID: "n1", Answer: api.Allow}); api.KindOf(err) != api.Forbidden {
		t.Errorf("an agent's lease got %v", err)
	}

	g.killDaemon()
	g.tend("notifications", "respond", "n1", "deny", "--remember")
	g.logged("a", `"method":"notification/response","params":{"action":"deny","notification_id":"mine","remember":true}`)
	g.fails("already answered", "notifications", "respond", "n1", "allow")
	g.ask("a", `"tool": "rm"`)
	g.logged("a", `"action":"deny","notification_id":"n2"`)
	g.contains(g.tend("notifications", "remembered"), "rm", "deny")
	g.tend("notifications", "forget", "a", "rm")
	g.ask("a", `"tool": "rm"`)
	g.tend("notifications", "read")
	if list := g.notifications(); len(list) != 3 || !list[2].Pending || !list[2].Read {
		t.Errorf("got %+v", list)
	}
}

func TestAnAnswerNeverReachesALaterRun(t *testing.T) {
	g := newRig(t, "", fake("a"))
	g.ask("a", `"tool": "rm"`)
	g.tend("agent", "restart", "a")
	g.fails("has ended", "notifications", "respond", "n1", "allow")
	g.ask("a", `"tool": "rm", "timeout_seconds": 0.05`)
	g.logged("a", `"action":"deny","notification_id":"n2"`)
	if log := g.log("a"); strings.Contains(log, `"n1"`) {
		t.Errorf("the later run got the answer:\n%s", log)
	}
}

func TestTheExampleAgent(t *testing.T) {
	g := newRig(t, "")
	g.env = append(g.env, "TEND_AGENTS_DIR="+filepath.Join(testenv.Root(), "examples", "agent"))
	path := g.write("files/big", strings.Repeat("x", 1000))
	g.contains(g.tend("agent", "call", "tidy", "largest", `{"path": "`+filepath.Dir(path)+`"}`, "--timeout", "1m"), path, "1000")

	call := g.later("agent", "call", "tidy", "remove", `{"path": "`+path+`"}`)
	testenv.Eventually(t, "it has asked", func() bool { return len(g.notifications()) > 0 })
	g.tend("notifications", "respond", "n1", "allow")
	g.contains((<-call).stdout, "removed")
	if _, err := os.Stat(path); err == nil {
		t.Error("the file is still there")
	}
	g.tend("agent", "stop", "tidy")
	g.contains(g.log("tidy"), "shutting down")
}
