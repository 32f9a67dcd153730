//go:build unix

package agents_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tend/tend"
	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/testenv"
)

func TestAServerThatExitsInACallComesBack(t *testing.T) {
	g := newRig(t, `restart_delay = "10ms"`, fake("own", "mcp"), fake("shared", "mcp", "shared"))
	for _, id := range []string{"own", "shared"} {
		h := g.connect(id)
		for _, code := range []int{3, 0} {
			before := h.pid()
			g.contains(h.call("exit", fmt.Sprintf(`{"code":%d}`, code)), `"error"`, fmt.Sprint("code ", code))
			if h.pid() == before {
				t.Errorf("%s: it is the same process", id)
			}
		}
	}
	g.contains(g.log("own"), `"clientInfo":{"name":"host"`)
	g.crashes(2)
}

func TestForAHostTheCrashLimitLapses(t *testing.T) {
	g := newRig(t, "restart_limit = 0\nrestart_window = \"10ms\"", fake("s", "mcp"))
	h := g.connect("s")
	h.call("exit", `{"code":1}`)
	g.untilState("s", api.Failed)
	testenv.Eventually(t, "the server is back", func() bool { return strings.Contains(h.call("pid", "{}"), `"pid":`) })
}

func TestFiveClientsShareOneServerWhileTheyNeedIt(t *testing.T) {
	g := newRig(t, `idle_timeout = "50ms"`, fake("s", "mcp", "shared"), fake("witness", "mcp", "shared"))
	g.contains(g.tend("agent", "list"), "not running")
	var hosts []*host
	for range 5 {
		hosts = append(hosts, g.connect("s"))
	}
	for i, h := range hosts {
		h.send("echo", fmt.Sprintf(`{"text":"for %d"}`, i))
	}
	status := g.status("s")
	for i, h := range hosts {
		g.contains(h.reply(), fmt.Sprintf(`"for %d"`, i))
		if h.pid() != *status.PID || status.Clients != 5 {
			t.Errorf("client %d has another server than %+v", i, status)
		}
		h.close()
	}
	g.gone(*status.PID)
	if log := g.log("s"); strings.Count(log, `"initialize"`) != 1 {
		t.Errorf("want one handshake in:\n%s", log)
	}

	g.pid("s") // an idle stop is not a person's, so a call starts it
	g.tend("agent", "start", "s")
	pid := g.pid("s")
	g.connect("s").close()
	g.until("s", "has no client", func(s api.Agent) bool { return s.Clients == 0 })
	g.gone(g.pid("witness")) // it fell idle later
	if !alive(pid) || g.status("s").State != api.Running {
		t.Error("a server that a person started was stopped as idle")
	}
}

func TestAHostsOwnCopyEndsWithIt(t *testing.T) {
	g := newRig(t, "", fake("s", "mcp"))
	first, second := g.connect("s"), g.connect("s")
	a, b := first.pid(), second.pid()
	if status := g.status("s"); a == b || !status.Running || status.Clients != 2 {
		t.Errorf("pids %d and %d, status %+v", a, b, status)
	}
	g.kill(first.cmd.Process.Pid)
	g.gone(a)
	if second.pid() != b {
		t.Error("the other copy was disturbed")
	}

	g.tend("agent", "stop", "s")
	g.contains(second.call("pid", "{}"), "was stopped")
	g.tend("agent", "restart", "s")
	b = second.pid()
	second.close()
	g.gone(b)
	g.fails("not in the manifest", "agent", "connect", "nobody")
}

func TestHostsOutliveTheDaemon(t *testing.T) {
	g := newRig(t, "", fake("own", "mcp"), fake("shared", "mcp", "shared"))
	for _, id := range []string{"own", "shared"} {
		h := g.connect(id)
		pid := h.pid()
		h.send("hang", "{}")
		g.logged(id, "hang")
		g.killDaemon()
		g.contains(h.reply(), `"error"`)
		g.until(id, "has its client back", func(a api.Agent) bool { return a.Clients == 1 })
		if h.pid() != pid {
			t.Errorf("%s: the daemon's crash replaced the server", id)
		}
	}
}

func TestAStoppedTendStaysSoUntilTheHostAsks(t *testing.T) {
	g := newRig(t, "", fake("s", "mcp"))
	h := g.connect("s")
	pid := h.pid()
	g.tend("daemon", "stop", "--yes")
	starter, err := tend.New(tend.Options{Home: g.home, Binary: testenv.Binary(t)})
	g.must(err)
	if _, err := starter.ReconnectAgent(t.Context(), api.AgentConnectRequest{ID: "s"}); api.KindOf(err) != api.Unavailable || alive(pid) {
		t.Errorf("tend or the server is running: %v", err)
	}
	h.pid()
	g.contains(g.log("s"), `"clientInfo":{"name":"host"`)
}

func TestAnImportedServerRuns(t *testing.T) {
	g := newRig(t, "")
	g.write("p/.env", "GREETING=hello\n")
	g.write("p/server", script("mcp"))
	g.write("p/.vscode/mcp.json", `{"servers": {
		"my/server": {"command": "${workspaceFolder}/server", "envFile": "${workspaceFolder}/.env"},
		"far": {"url": "http://localhost:1"}}}`)
	g.contains(g.tend("agent", "import", "p/.vscode/mcp.json"), `imported "my/server" as my-server`, `skipped "far" (line 3): it is a remote server`)
	g.contains(g.connect("my-server").call("env", `{"name":"GREETING"}`), "hello")
}
