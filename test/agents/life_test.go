//go:build unix

package agents_test

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/testenv"
)

func TestAGaiaFolderWorksAsItIs(t *testing.T) {
	g := newRig(t, "")
	g.env = append(g.env, "TEND_AGENTS_DIR="+filepath.Join(g.home, "gaia"))
	g.write("gaia/agents/agent-manifest.json", strings.ReplaceAll(`{"manifestVersion": 1, "agents": [
		{"id": "here", "binaries": {"OS": "run"}, "toolsCount": 2},
		{"id": "absent", "binaries": {"OS": "run"}},
		{"id": "foreign", "binaries": {"win32": "run.exe"}}]}`, "OS", runtime.GOOS))
	g.write("gaia/agents/here/run", script(""))
	expect := g.watch()

	first := decode[api.Agent](g, g.tend("agent", "start", "here", "--json"))
	again := decode[api.Agent](g, g.tend("agent", "start", "here", "--json"))
	if pid := g.pid("here"); *first.PID != pid || *again.PID != pid || first.ToolsCount != 2 {
		t.Errorf("started %+v, then %+v; it says that it is %d", first, again, pid)
	}
	g.contains(g.log("here"), "started with --stdio")
	g.contains(g.tend("ps", "--everywhere"), "here")
	expect("here", api.EventStatusChange, `"running":true`)

	g.fails("not in the manifest", "agent", "start", "nobody")
	g.fails("no binary for this platform", "agent", "start", "foreign")
	g.fails("binary is missing", "agent", "start", "absent")
	g.fails("not an agent id", "agent", "start", "../here")
	expect("absent", api.EventStartFailed, "binary is missing")

	statuses := decode[map[string]object](g, g.tend("agent", "status", "--json"))
	here, absent := statuses["here"], statuses["absent"]
	if here["installed"] != true || here["running"] != true || here["healthy"] != true || here["uptime"] == nil ||
		absent["installed"] != false || absent["running"] != false || absent["pid"] != nil {
		t.Errorf("got %v", statuses)
	}
}

func TestAutoStartHappensOnceInAKeepersLife(t *testing.T) {
	g := newRig(t, "", fake("first"), object{"id": "broken", "command": "/no/such/program"}, fake("second"), fake("manual"))
	g.write("tray-config.json", `{"agents": {"second": {"autoStart": true}, "broken": {"autoStart": true}, "manual": {}}}`)
	plain := g.env
	g.env = append(g.env, "FROM=the configurer")
	g.tend("agent", "config", "first", "--auto-start")
	g.tend("daemon", "stop", "--yes")

	g.env = append(plain, "FROM=the keeper")
	g.tend("ps")
	second, first := g.until("second", "runs", func(a api.Agent) bool { return a.Running }), g.status("first")
	if first.Uptime == nil || *first.Uptime < *second.Uptime || g.status("manual").Running {
		t.Errorf("first %+v, second %+v", first, second)
	}
	g.contains(g.tend("agent", "call", "first", "env", `{"name": "FROM"}`), "the configurer")
	g.contains(g.tend("agent", "call", "second", "env", `{"name": "FROM"}`), "the keeper")

	g.tend("agent", "call", "first", "last")
	g.untilState("first", api.Exited)
	g.tend("daemon", "restart")
	if g.pid("second") != *second.PID || g.status("first").Running {
		t.Error("a new daemon started agents again")
	}
}

func TestStopAsksFirstAndIsNoCrash(t *testing.T) {
	g := newRig(t, "", fake("polite"), fake("server", "mcp"))
	g.tend("agent", "config", "polite", "--restart-on-crash")
	g.pid("polite")
	g.pid("server")
	one, other := g.later("agent", "stop", "--all"), g.later("agent", "stop", "polite", "server")
	if a, b := <-one, <-other; a.status != 0 || b.status != 0 {
		t.Fatalf("%+v, %+v", a, b)
	}
	if log := g.log("polite"); strings.Count(log, `"method":"shutdown","params":{}`) != 1 {
		t.Errorf("want one request to shut down in:\n%s", log)
	}
	if log := g.log("server"); strings.Contains(log, "shutdown") || !strings.Contains(log, "stdin ended") {
		t.Errorf("an MCP server is stopped by the end of its input:\n%s", log)
	}
	g.untilState("polite", api.Stopped)
	g.crashes(0)

	g.tend("prune")
	g.fails("tend agent start polite", "agent", "call", "polite", "pid")
	g.tend("agent", "start", "polite")
	g.tend("stop", "polite")
	g.fails("was stopped", "agent", "call", "polite", "pid")
}

func TestAStubbornAgentIsKilledWithItsTree(t *testing.T) {
	g := newRig(t, `shutdown_grace = "50ms"`, fake("a", "stubborn"))
	pid, child := g.pid("a"), decode[struct{ PID int }](g, g.tend("agent", "call", "a", "detach")).PID
	g.contains(g.tend("agent", "stop", "a"), "SIGKILL")
	if alive(pid) || alive(child) {
		t.Error("the stop returned before the tree was gone")
	}
}

func TestAgentsAreStoppedInParallel(t *testing.T) {
	g := newRig(t, `shutdown_grace = "1h"`, fake("a", "stubborn"), fake("b", "stubborn"))
	g.pid("a")
	g.pid("b")
	patient := g.later("agent", "stop", "--all")
	g.logged("a", "shutdown")
	g.logged("b", "shutdown")
	g.tend("agent", "stop", "--all", "--force")
	g.contains((<-patient).stdout, "a: stopped", "b: stopped")
}

func TestACrashWhileNoDaemonRunsIsLoggedAndRestarted(t *testing.T) {
	g := newRig(t, `restart_delay = "10ms"`, fake("a"))
	g.tend("agent", "config", "a", "--restart-on-crash")
	pid, daemon := g.pid("a"), decode[api.Status](g, g.tend("daemon", "status", "--json")).DaemonPID
	g.ask("a", `"tool": "rm"`)
	g.must(syscall.Kill(daemon, syscall.SIGSTOP))
	g.kill(pid)
	g.gone(pid)
	g.kill(daemon)
	g.gone(daemon)
	g.until("a", "runs again", func(a api.Agent) bool { return a.Running && *a.PID != pid })
	g.crashes(1)
	g.pid("a")
	if list := g.notifications(); len(list) != 1 || list[0].Pending {
		t.Errorf("got %+v", list)
	}
}

func TestCrashesAreLoggedAndRestartedUpToTheLimit(t *testing.T) {
	g := newRig(t, `restart_delay = "10ms"`, fake("loop", "crash"), fake("once"))
	g.write("crash-log.json", "[{ corrupt")
	expect := g.watch()
	g.tend("agent", "config", "loop", "--restart-on-crash")
	g.try("agent", "start", "loop")
	if a := g.untilState("loop", api.Failed); a.Restarts != 3 || a.Exit.Reason != api.ReasonCrashLoop {
		t.Errorf("got %+v", a)
	}
	expect("loop", api.EventCrashed, "code 3")
	expect("loop", api.EventCrashLimit, "no database")
	g.crashes(4)
	g.fails("crash", "agent", "call", "loop", "pid")
	g.contains(g.log("loop"), "error: no database")

	g.tend("agent", "call", "once", "last")
	expect("once", api.EventExited, "code 0")
	g.kill(g.pid("once"))
	expect("once", api.EventCrashed, "SIGKILL")
	if crash := g.crashes(5)[4]; crash.AgentID != "once" || crash.ExitCode != nil || *crash.Signal != "SIGKILL" || g.status("once").State != api.Exited {
		t.Errorf("got %+v", crash)
	}
}

func TestAServerThatCannotStartSaysWhy(t *testing.T) {
	g := newRig(t, "", fake("s", "mcp", "crash"))
	g.fails("no database", "agent", "start", "s")
	g.fails("no database", "agent", "call", "s", "tools/list")
	if a := g.status("s"); a.Running {
		t.Errorf("got %+v", a)
	}
}

func TestSlowCrashesEndToo(t *testing.T) {
	g := newRig(t, "restart_delay = \"10ms\"\nrestart_window = \"1ms\"", fake("a", "crash"))
	g.tend("agent", "config", "a", "--restart-on-crash")
	g.try("agent", "start", "a")
	g.untilState("a", api.Failed)
	g.crashes(5)
}

func TestAStopCancelsAPendingRestart(t *testing.T) {
	g := newRig(t, `restart_delay = "1h"`, fake("a"))
	pid := g.pid("a")
	g.tend("agent", "config", "a", "--restart-on-crash") // while it runs
	g.kill(pid)
	g.untilState("a", api.Backoff)
	waiting := g.later("agent", "call", "a", "pid")
	g.tend("agent", "stop", "a")
	g.failed(<-waiting, "was stopped")
	g.untilState("a", api.Stopped)
}

func TestAnExitIsNotBlamedOnTheNextRun(t *testing.T) {
	g := newRig(t, "", fake("a"))
	last := g.pid("a")
	for range 5 {
		g.tend("agent", "restart", "a")
		if pid := g.pid("a"); pid == last || alive(last) {
			t.Fatalf("%d is still there", last)
		} else {
			last = pid
		}
	}
	g.crashes(0)
}

func TestHealth(t *testing.T) {
	g := newRig(t, "ping_interval = \"20ms\"\nping_timeout = \"20ms\"\nrestart_delay = \"10ms\"\nshutdown_grace = \"50ms\"",
		fake("well"), fake("sick", "mute"), fake("revived", "mute"))
	g.tend("agent", "config", "revived", "--restart-on-crash")
	for _, id := range []string{"well", "sick", "revived"} {
		g.tend("agent", "start", id)
	}
	g.until("well", "has told its memory", func(a api.Agent) bool { return a.Healthy && a.MemoryMB != nil && *a.MemoryMB == 12.5 })
	g.logged("well", `"method":"ping","params":{}`)
	g.until("revived", "is restarted", func(a api.Agent) bool { return a.Restarts > 0 })
	if a := g.until("sick", "is unhealthy", func(a api.Agent) bool { return !a.Healthy }); !a.Running || a.Restarts != 0 {
		t.Errorf("got %+v", a)
	}
}

func TestAFullDiskFailsCallsAndSparesTheAgent(t *testing.T) {
	g := newRig(t, "ping_interval = \"2ms\"\nping_misses = 1\nrestart_delay = \"1ms\"", fake("a"))
	logs := g.smallDisk("logs")
	g.tend("agent", "config", "a", "--restart-on-crash")
	pid, ballast := g.pid("a"), filepath.Join(logs, "ballast")
	if os.WriteFile(ballast, make([]byte, 1<<20), 0o600) == nil {
		t.Fatal("the disk did not fill")
	}
	g.fails("check that the disk has room", "agent", "call", "a", "big", `{"size":100000}`)
	for range 10 {
		g.fails("check that the disk has room", "agent", "call", "a", "pid")
	}

	g.must(os.Remove(ballast))
	// A ping's reply that was dropped just before may still take one call with it.
	testenv.Eventually(t, "calls work again", func() bool { return g.try("agent", "call", "a", "pid").status == 0 })
	if a := g.status("a"); g.pid("a") != pid || !a.Healthy {
		t.Errorf("got %+v", a)
	}
}

func TestAnAgentOutlivesTheDaemon(t *testing.T) {
	g := newRig(t, "", fake("a", "mcp"))
	pid := g.pid("a")
	hanging := g.later("agent", "call", "a", "hang")
	g.logged("a", "hang")
	g.killDaemon()
	g.failed(<-hanging, "daemon restarted")
	g.tend("daemon", "restart")
	if g.pid("a") != pid {
		t.Error("it is another process")
	}
	if log := g.log("a"); strings.Count(log, `"initialize"`) != 1 || strings.Count(log, "hang") != 1 || strings.Count(log, `"rpc-1"`) != 1 {
		t.Errorf("a handshake, a call or an id was repeated:\n%s", log)
	}
}

func TestAnUnreadableManifestIsAnErrorAndStrandsNoAgent(t *testing.T) {
	g := newRig(t, "", fake("a"), fake("b"))
	pid := g.pid("a")
	const broken = "{\"agents\": [\n{\"id\": \"a\"}\n{}]}"
	path := g.write("agent-manifest.json", broken)
	config := g.write("mcp.json", `{"mcpServers": {"s": {"command": "x"}}}`)
	for _, args := range [][]string{{"list"}, {"reload"}, {"start", "b"}, {"restart", "a"}, {"import", config}} {
		g.fails(path+":3: not valid JSON", append([]string{"agent"}, args...)...)
	}
	if text, _ := os.ReadFile(path); string(text) != broken || g.pid("a") != pid {
		t.Error("the manifest was overwritten, or the agent disturbed")
	}

	g.manifest(fake("b"))
	g.contains(g.tend("agent", "reload"), "no longer in the manifest")
	g.tend("agent", "stop", "a")
	if list := decode[[]api.Agent](g, g.tend("agent", "list", "--json")); len(list) != 1 {
		t.Errorf("got %+v", list)
	}
	g.write("tray-config.json", "{\n,}")
	g.fails("tray-config.json:2", "agent", "start", "b")
}
