//go:build linux

package mcp_test

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/testenv"
)

func TestBashSyntaxIsNamedUnderShAndWorksUnderBash(t *testing.T) {
	const command = `sh -c 'exit 3' &>/dev/null`
	if sh, _ := filepath.EvalSymlinks("/bin/sh"); filepath.Base(sh) != "bash" {
		_, a := connected(t)
		contains(t, a.exec(command).notes(), "&>", `shell = "bash"`)
		a.exec("echo '&> [['").omits("note")
	}
	w := newWorkspace(t)
	w.configure(`shell = "bash"`)
	a := w.connect()
	a.exec(command).has("exit_code: 3").omits("note")
	w.write("env.sh", "A=1")
	a.exec("source env.sh && [[ $A == 1 ]]").has("exit_code: 0")
}

func TestAMissingProgramSaysWherePathCameFrom(t *testing.T) {
	_, a := connected(t)
	contains(t, a.exec("no-such-tool").has("exit_code: 127").notes(), "PATH came from", ".profile", "bash -lc")
}

func TestAnIgnoredArgumentIsNamed(t *testing.T) {
	_, a := connected(t)
	contains(t, a.exec("true", object{"run_in_background": true}).has("exit_code: 0").notes(), "ignored: run_in_background")
}

func TestAnErrorRepeatsLittleOfALongArgument(t *testing.T) {
	_, a := connected(t)
	long := strings.Repeat("x", 1<<20)
	for tool, arguments := range map[string]object{
		"process_start":  {"command": "true", "cwd": long},
		"process_output": {"name": long},
		"process_wait":   {"until": long},
		"tail_log":       {"path": long},
		"shell_exec":     {"command": "true", long: 1},
	} {
		if size := len(a.request("tools/call", object{"name": tool, "arguments": arguments}).value()); size > 4000 {
			t.Errorf("%s answered with %d bytes", tool, size)
		}
	}
}

func TestACommandInTheBackgroundGoesByAReadableName(t *testing.T) {
	_, a := connected(t)
	a.exec("sleep 300", object{"wait_seconds": 0.05}).has("name: sleep-300", "state: running")
	a.exec("sleep 300", object{"wait_seconds": 0.05, "name": "nap"}).has("name: nap")
	a.stop("sleep-300")
	a.stop("nap")
}

func TestRemovingAWorktreeStopsItsAgentsProcessesUnasked(t *testing.T) {
	w := newWorkspace(t)
	link := w.write(".git", "gitdir: /elsewhere/.git/worktrees/branch\n")
	a := w.connect()
	pid := a.start("web", "exec sleep 300").number("pid")
	a.list()
	must(t, os.Remove(link))
	testenv.Eventually(t, "it is gone", func() bool { return !alive(pid) })
	if reason := w.awaitEnd("web").Exit.Reason; reason != api.ReasonWorkspaceRemoved {
		t.Errorf("the reason is %q", reason)
	}
}

func TestRealNodeIsReadyOnIPv6AloneAndNotByItsDebugger(t *testing.T) {
	node, err := exec.LookPath("node")
	must(t, err)
	w, a := connected(t)
	a.start("debugged", node+" --inspect=0 -e 'console.log(`begun`); setInterval(() => {}, 1000)'", object{"ready_port": 0, "wait_seconds": 0})
	w.awaitLog("debugged", "begun")
	a.wait("debugged", object{"until": "ready", "wait_seconds": 0.3}).has("woke: timeout", "ready: false")

	probe, err := net.Listen("tcp", "[::1]:0")
	if err != nil {
		t.Skip("this machine has no IPv6 loopback")
	}
	probe.Close()
	for i, host := range []string{"localhost", "app.localhost"} {
		port := 23090 + i // below the range that the system hands out
		command := fmt.Sprintf(`%s -e 'require("http").createServer((_, res) => res.end()).listen(%d, "::1")'`, node, port)
		a.start(host, command, object{"ready_url": fmt.Sprintf("http://%s:%d/", host, port)}).has("ready: true")
	}
}
