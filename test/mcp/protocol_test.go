//go:build linux

package mcp_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/tend/tend/internal/testenv"
)

func TestEveryRevisionWithAHandshakeIsServed(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	for _, revision := range []string{"2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"} {
		a := w.spawn()
		contains(t, a.initialize("old-host", revision), `"protocolVersion":"`+revision+`"`, `"name":"tend"`, "never sleep or poll")
		a.request("ping", nil).value()
		a.exec("echo hi").shows("hi\n")
	}
}

func TestStatelessRevisionNeedsNoHandshake(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	a := w.spawn()
	raw := a.request("tools/call", object{
		"_meta": statelessMeta("new-host"), "name": "process_start", "arguments": object{"name": "job", "command": "sleep 300"},
	}).value()
	contains(t, raw, `"resultType":"complete"`)
	if owner := w.show("job").Owner; owner != "new-host" {
		t.Errorf("the owner is %q", owner)
	}
}

func TestCallBeforeTheHandshakeIsRefused(t *testing.T) {
	t.Parallel()
	a := newWorkspace(t).spawn()
	if m := a.next(a.begin("process_list", nil).answer); m.Error == nil || m.Error.Code != -32600 {
		t.Errorf("got %+v", m)
	}
}

func TestClientMayDiscoverAndThenShakeHands(t *testing.T) {
	t.Parallel()
	a := newWorkspace(t).spawn()
	contains(t, a.request("server/discover", object{"_meta": statelessMeta("prober")}).value(),
		`"2026-07-28"`, `"2025-11-25"`, `"tools":{}`, `"resultType":"complete"`, `"name":"tend"`, "never sleep or poll")
	contains(t, a.initialize("prober", "2025-11-25"), `"protocolVersion":"2025-11-25"`)
	contains(t, a.request("tools/list", nil).value(), "process_start")
	a.exec("echo hi").shows("hi\n")
}

func TestToolListIsSmallAndPortable(t *testing.T) {
	_, a := connected(t)
	raw := a.request("tools/list", object{"_meta": statelessMeta("tester")}).value()
	if len(raw) > 11_500 {
		t.Errorf("tools/list has %d bytes", len(raw))
	}
	t.Logf("tools/list has %d bytes", len(raw))
	lacks(t, raw, "anyOf", "oneOf", "$ref", `"type":[`, "additionalProperties")
	if arrays, items := strings.Count(raw, `"type":"array"`), strings.Count(raw, `"items":`); arrays != items {
		t.Errorf("%d arrays, but %d say what their items are", arrays, items)
	}

	var list struct {
		Tools []struct{ Name, Description string }
	}
	must(t, json.Unmarshal([]byte(raw), &list))
	var names []string
	for _, tool := range list.Tools {
		names = append(names, tool.Name)
	}
	want := strings.Fields(`agent_call process_input process_kill process_list process_monitor process_output
		process_restart process_start process_wait shell_exec tail_log`)
	if !slices.Equal(names, want) {
		t.Errorf("the tools are %v", names)
	}
}

func TestLinesThatAreNoMessageAreAnsweredAndTheConnectionGoesOn(t *testing.T) {
	_, a := connected(t)
	for line, code := range map[string]int{
		"hello":                                  -32700,
		`{"jsonrpc":"2.0","id":90,"method":`:     -32700,
		"\xff\x00":                               -32700,
		`{"jsonrpc":"2.0","method":"a"} {"b":1}`: -32700,
		"42":                                     -32600,
		"[]":                                     -32600,
		`{"id":91,"method":"ping"}`:              -32600,
		`{"jsonrpc":"2.0","id":{},"method":"ping"}`:                             -32600,
		`{"jsonrpc":"2.0","id":92,"method":"no/such"}`:                          -32601,
		`{"jsonrpc":"2.0","id":93,"method":"tools/call","params":{"name":"x"}}`: -32602,
	} {
		a.writeLine("\r\n" + line)
		if m := a.next(a.other); m.Error == nil || m.Error.Code != code {
			t.Errorf("%q: got %+v, want error %d", line, m.Error, code)
		}
	}
	a.writeLine("\ufeff" + `{"jsonrpc":"2.0","id":94,"method":"ping"}` + "\r")
	if m := a.next(a.other); m.Error != nil {
		t.Errorf("a line with a byte order mark and CRLF: %+v", m.Error)
	}
	a.exec("echo hi").shows("hi\n")
}

func TestOverlongLineIsRefusedUnderItsID(t *testing.T) {
	w, a := connected(t)
	p := a.begin("shell_exec", object{"command": "true " + strings.Repeat("x", 17<<20)})
	if m := a.next(p.answer); m.Error == nil || !strings.Contains(m.Error.Message, "16 MiB") {
		t.Errorf("got %+v", m)
	}
	if started := w.processes(); len(started) > 0 {
		t.Errorf("started %v", started)
	}
	a.exec("echo hi").shows("hi\n")
}

func TestBadArgumentsStartNothing(t *testing.T) {
	w, a := connected(t)
	for _, c := range []struct {
		arguments any
		want      string
	}{
		{nil, "command is missing"},
		{object{"command": "  "}, "command"},
		{object{"name": "undeclared"}, "undeclared"},
		{object{"command": 42}, "pass a string"},
		{[]int{1}, "pass an object"},
		{object{"command": "true", "cwd": "no/such/folder"}, "no/such/folder"},
		{object{"command": "true", "ready_pattern": "(unclosed"}, "(unclosed"},
		{object{"command": "true", "ready_pattern": "a(?=b)"}, "lookaround"},
		{object{"command": "true", "ready_port": "high"}, "ready_port"},
		{object{"command": "true", "ready_port": 70000}, "70000"},
		{object{"command": "true", "ready_url": "ftp://localhost"}, "http"},
		{object{"command": "true", "name": strings.Repeat("n", 129)}, "128"},
		{object{"command": "true " + strings.Repeat("x", 101<<10)}, "102400"},
		{object{"command": "echo \x00"}, "NUL"},
		{object{"command": "true", "env": object{"A=B": "c"}}, "A=B"},
		{object{"command": "true", "env": []string{"A=B"}}, "env"},
		{object{"command": "true", "restart": "sometimes"}, "on-failure"},
		{object{"command": "true", "stop_signal": "SIGNOPE"}, "SIGNOPE"},
		{object{"command": "true", "timeout_seconds": -1}, "timeout_seconds"},
		{object{"command": "true", "monitor": object{"filter": "["}}, "["},
		{object{"command": "true", "monitor": object{"filter": "x", "cooldown_ms": -1}}, "monitor.cooldown_ms"},
	} {
		a.refused("process_start", c.arguments, c.want)
	}
	a.refused("shell_exec", object{}, "command is missing")
	a.refused("shell_exec", object{"command": "true", "cwd": "/no/such/folder"}, "/no/such/folder")
	a.refused("process_kill", object{}, "name is missing")
	a.refused("process_input", object{"name": "x"}, "nothing to type")
	if started := w.processes(); len(started) > 0 {
		t.Errorf("started %v", started)
	}
	a.exec("echo hi").shows("hi\n")
}

func TestLooselyTypedArgumentsAreUnderstood(t *testing.T) {
	_, a := connected(t)
	a.exec("echo $PORT", object{"timeout_seconds": "5", "env": `{"PORT": 3000}`, "cwd": nil, "wait_for_previous": true}).
		has("exit_code: 0", "timeout_seconds: 5").shows("3000\n")
}

func TestCancelledWaitIsNotAnsweredAndUsesNothingUp(t *testing.T) {
	w, a := connected(t)
	a.start("job", "echo early; sleep 300")
	w.awaitLog("job", "early")
	p := a.block("process_wait", object{"names": "job"})
	p.cancel()
	a.output("job").has("state: running").prints("early\n")
	must(t, a.stdin.Close())
	a.awaitExit()
	if len(p.answer) > 0 {
		t.Errorf("answered with %+v", <-p.answer)
	}
}

func TestCancellingShellExecStopsItsCommand(t *testing.T) {
	w, a := connected(t)
	p := a.begin("shell_exec", object{"command": "sleep 300 & sleep 300", "wait_seconds": 300})
	w.awaitRunning("sleep", 2)
	p.cancel()
	w.awaitRunning("sleep", 0)
}

func TestServerEndsCleanlyWithItsForegroundCommand(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	for _, end := range []func(*agent) error{
		func(a *agent) error { return a.stdin.Close() },
		func(a *agent) error { return a.cmd.Process.Signal(syscall.SIGTERM) },
		func(a *agent) error { return a.cmd.Process.Signal(syscall.SIGINT) },
	} {
		a := w.connect()
		a.begin("shell_exec", object{"command": "sleep 300", "wait_seconds": 300})
		w.awaitRunning("sleep", 1)
		must(t, end(a))
		a.awaitExit()
		w.awaitRunning("sleep", 0)
	}
}

func TestRequestsThatArePipedInAreAnswered(t *testing.T) {
	_, a := connected(t)
	p := a.request("tools/list", nil)
	must(t, a.stdin.Close())
	contains(t, p.value(), "process_start")
	a.awaitExit()
}

func TestHandshakeWorksWithoutADaemonAndCallsSayWhy(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	w.configure("no_such_setting = 1\n")
	a := w.connect()
	a.refused("process_list", nil, "no_such_setting")
	must(t, os.Remove(filepath.Join(w.home, "config.toml")))
	testenv.Eventually(t, "a call works once the file is put right", func() bool {
		return !parseResult(t, a.begin("process_list", nil).value()).failed
	})
}
