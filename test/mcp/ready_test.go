//go:build linux

package mcp_test

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/tend/tend/internal/testenv"
)

func listen(t *testing.T) (net.Listener, int) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { listener.Close() })
	return listener, listener.Addr().(*net.TCPAddr).Port
}

func TestOneCallStartsAServerAndFindsItsPort(t *testing.T) {
	_, a := connected(t)
	r := a.start("web", webServer(0), object{"ready_port": 0}).has("state: running", "ready: true", "woke: ready")
	response, err := http.Get("http://127.0.0.1:" + r.get("ports"))
	must(t, err)
	response.Body.Close()
	a.list().has("   State: running, ready", "   Ports: "+r.get("ports")).omits("event")
}

func TestReadyByPatternAlsoGivesPortsAndOutput(t *testing.T) {
	_, a := connected(t)
	a.start("web", webServer(0), object{"ready_pattern": "serv(ing|ed)"}).has("ready: true").prints("serving\n").number("ports")
	a.output("web").prints("")
}

func TestReadyByURL(t *testing.T) {
	_, a := connected(t)
	const port = 23081 // below the range that the system hands out
	a.start("web", webServer(port), object{"ready_url": fmt.Sprintf("http://127.0.0.1:%d/health", port)}).
		has("ready: true", fmt.Sprint("ports: ", port))
}

func TestPortHeldByAnotherProgramIsNeverReady(t *testing.T) {
	_, a := connected(t)
	holder, port := listen(t)
	for name, command := range map[string]string{"idle": "sleep 300", "crashing": webServer(port)} {
		r := a.start(name, command, object{"ready_port": port, "wait_seconds": 2}).has("ready: false")
		contains(t, r.notes(), fmt.Sprint(port), filepath.Base(os.Args[0]))
	}
	a.call("process_kill", object{"all": true})
	conn, err := net.Dial("tcp", holder.Addr().String())
	must(t, err)
	conn.Close()
}

func TestURLOfAnEarlierServerIsNeverReady(t *testing.T) {
	_, a := connected(t)
	port := a.start("old", webServer(0), object{"ready_port": 0}).get("ports")
	r := a.start("new", "sleep 300", object{"ready_url": "http://127.0.0.1:" + port, "wait_seconds": 1}).has("ready: false", "woke: timeout")
	contains(t, r.notes(), port, "old")
}

func TestWaitForReadyEndsWithTheProcess(t *testing.T) {
	_, a := connected(t)
	a.start("web", "echo 'bad config'; exit 1", object{"ready_port": 0, "wait_seconds": 300}).
		has("ready: false", "state: exited", "exit_code: 1", "woke: exit").omits("event").prints("bad config\n")
	a.wait("web", object{"until": "ready", "wait_seconds": 300}).has("ready: false", "exit_code: 1")
}

func TestDependentsFailWithTheReason(t *testing.T) {
	w, a := connected(t)
	w.write("tend.toml", `
[processes.db]
command = "echo 'bad config'; exit 1"
ready_pattern = "accepting"

[processes.web]
command = "sleep 300"
depends_on = ["db"]
`)
	a.call("process_start", object{"name": "web"})
	r := a.wait("web").has("state: failed", "reason: dependency")
	contains(t, r.get("error"), "db", "code 1")
	w.wantRunning("sleep", 0)
}

func TestRestartWaitsForTheNewRunsOwnReadiness(t *testing.T) {
	w, a := connected(t)
	boot := w.gate("boot")
	starting := a.begin("process_start", object{"name": "web", "command": ": <boot; echo up $MODE; sleep 300", "ready_pattern": "up", "env": object{"MODE": "dev"}})
	boot.open()
	first := starting.result().has("ready: true")

	restarting := a.block("process_restart", object{"name": "web"})
	boot.open()
	second := restarting.result().has("ready: true", "state: running").shows("up dev\n").omits("event")
	if alive(first.number("pid")) || !alive(second.number("pid")) {
		t.Errorf("before:\n%s\nafter:\n%s", first.text, second.text)
	}
	a.list().has("Found 1 process(es):", "   Lifetime: lease", "   Owner: tester (yours)")
}

func TestLiveNameIsRefusedAndItsHolderDescribed(t *testing.T) {
	_, a := connected(t)
	r := a.start("web", webServer(0), object{"ready_port": 0})
	a.refused("process_start", object{"name": "web", "command": "true"}, "pid "+r.get("pid"), r.get("ports"), "reuse")
}

func TestSameCommandIsReusedOrMentioned(t *testing.T) {
	w, a := connected(t)
	first := a.start("web", webServer(0), object{"ready_port": 0})
	other := w.connect("--owner", "other")
	other.call("process_start", object{"command": webServer(0), "reuse": true, "ready_port": 0}).
		has("reused: true", "name: web", "pid: "+first.get("pid"), "ready: true", "ports: "+first.get("ports"))
	contains(t, other.start("copy", webServer(0)).omits("reused").notes(), "web", "reuse")
}

func TestReuseWaitsForTheCallersReadiness(t *testing.T) {
	w, a := connected(t)
	listen, command := w.gate("listen"), "echo loading; : <listen; exec "+webServer(0)
	w.tend("start", "--name", "web", "--", command)

	reused := a.block("process_start", object{"name": "web", "command": command, "reuse": true, "ready_port": 0, "ready_pattern": "serving"})
	listen.open()
	reused.result().has("reused: true", "ready: true", "woke: ready").shows("serving")

	a.start("web", command, object{"reuse": true, "ready_pattern": "never", "wait_seconds": 0.05}).has("reused: true", "ready: false", "woke: timeout")
}

func TestAThreadThatWatchesStdinIsNoPrompt(t *testing.T) {
	testenv.Need(t, "python3")
	w, a := connected(t)
	w.write("server.py", "import sys, threading, time\nthreading.Thread(target=sys.stdin.read).start()\nprint('starting', flush=True)\ntime.sleep(300)\n")
	a.start("server", "python3 server.py", object{"ready_port": 0, "wait_seconds": 2}).has("woke: timeout").omits("waiting_for_input")

	w.write("asker.py", "import threading\nasker = threading.Thread(target=input)\nasker.start()\nprint('your name', flush=True)\nasker.join()\n")
	a.start("asker", "python3 asker.py", object{"ready_port": 0}).has("woke: input")
}
