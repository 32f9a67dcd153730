//go:build linux

package mcp_test

import (
	"bufio"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/tend/tend/internal/testenv"
)

type object = map[string]any

// message is any JSON-RPC message from the server.
type message struct {
	ID     *int
	Method string
	Params json.RawMessage
	Result json.RawMessage
	Error  *struct {
		Code    int
		Message string
	}
}

// An agent is a bare JSON-RPC client of one "tend mcp", which can also say what no SDK would.
type agent struct {
	t     testing.TB
	cmd   *exec.Cmd
	stdin io.WriteCloser
	// other gets the messages that answer no request of ours.
	other chan message
	// gone is closed when the server has exited.
	gone chan struct{}

	mu      sync.Mutex
	lastID  int
	waiting map[int]chan message
}

// spawn starts "tend mcp" and says nothing to it.
func (w *workspace) spawn(flags ...string) *agent {
	a := &agent{
		t:       w.t,
		cmd:     w.command(append([]string{"mcp"}, flags...)...),
		other:   make(chan message, 1000),
		gone:    make(chan struct{}),
		waiting: map[int]chan message{},
	}
	a.cmd.Stderr = os.Stderr
	stdout, err := a.cmd.StdoutPipe()
	must(w.t, err)
	a.stdin, err = a.cmd.StdinPipe()
	must(w.t, err)
	must(w.t, a.cmd.Start())
	go a.listen(stdout)
	w.t.Cleanup(a.kill)
	return a
}

// connect starts "tend mcp" and shakes hands as the client "tester".
func (w *workspace) connect(flags ...string) *agent {
	w.t.Helper()
	a := w.spawn(flags...)
	a.initialize("tester", "2025-06-18")
	return a
}

func handshake(client, revision string) object {
	return object{"protocolVersion": revision, "capabilities": object{}, "clientInfo": object{"name": client, "version": "1"}}
}

// statelessMeta is what the 2026 revision puts in every request in place of a handshake.
func statelessMeta(client string) object {
	return object{
		"io.modelcontextprotocol/protocolVersion":    "2026-07-28",
		"io.modelcontextprotocol/clientCapabilities": object{},
		"io.modelcontextprotocol/clientInfo":         object{"name": client, "version": "1"},
	}
}

func (a *agent) initialize(client, revision string) string {
	a.t.Helper()
	result := a.request("initialize", handshake(client, revision)).value()
	a.notify("notifications/initialized", object{})
	return result
}

func (a *agent) listen(stdout io.Reader) {
	defer close(a.gone)
	lines := bufio.NewScanner(stdout)
	lines.Buffer(nil, 64<<20)
	for lines.Scan() {
		var m message
		if err := json.Unmarshal(lines.Bytes(), &m); err != nil || !utf8.Valid(lines.Bytes()) {
			a.t.Errorf("the server wrote a line that is not JSON in UTF-8: %.200q", lines.Bytes())
		}
		to := a.other
		a.mu.Lock()
		if m.ID != nil && a.waiting[*m.ID] != nil {
			to = a.waiting[*m.ID]
			delete(a.waiting, *m.ID)
		}
		a.mu.Unlock()
		to <- m
	}
	_ = a.cmd.Wait() // tests that care look at ProcessState
}

func (a *agent) writeLine(line string) {
	a.t.Helper()
	_, err := io.WriteString(a.stdin, line+"\n")
	must(a.t, err)
}

func (a *agent) send(m object) {
	a.t.Helper()
	m["jsonrpc"] = "2.0"
	line, err := json.Marshal(m)
	must(a.t, err)
	a.writeLine(string(line))
}

func (a *agent) notify(method string, params object) {
	a.t.Helper()
	a.send(object{"method": method, "params": params})
}

// A pending is a request that has been sent.
type pending struct {
	*agent
	id     int
	answer chan message
}

func (a *agent) request(method string, params object) pending {
	a.t.Helper()
	a.mu.Lock()
	a.lastID++
	p := pending{a, a.lastID, make(chan message, 1)}
	a.waiting[p.id] = p.answer
	a.mu.Unlock()
	a.send(object{"id": p.id, "method": method, "params": params})
	return p
}

func (a *agent) next(from chan message) message {
	a.t.Helper()
	select {
	case m := <-from:
		return m
	case <-a.gone:
		if len(from) > 0 {
			return <-from
		}
		a.t.Fatalf("the server has exited: %v", a.cmd.ProcessState)
	case <-time.After(testenv.Patience):
		a.t.Fatal("the server did not answer")
	}
	return message{}
}

// value waits for the request's result, as JSON.
func (p pending) value() string {
	p.t.Helper()
	m := p.next(p.answer)
	if m.Error != nil {
		p.t.Fatalf("JSON-RPC error %+v", *m.Error)
	}
	return string(m.Result)
}

// result waits for a tool's result, which must not be an error.
func (p pending) result() result {
	p.t.Helper()
	r := parseResult(p.t, p.value())
	if r.failed {
		p.t.Fatalf("the tool failed: %s", r.text)
	}
	return r
}

func (p pending) cancel() {
	p.t.Helper()
	p.notify("notifications/cancelled", object{"requestId": p.id})
}

func (a *agent) begin(tool string, arguments any) pending {
	a.t.Helper()
	return a.request("tools/call", object{"name": tool, "arguments": arguments})
}

// block begins a call, and returns when its first progress shows that it is blocked.
func (a *agent) block(tool string, arguments object) pending {
	a.t.Helper()
	for len(a.other) > 0 {
		<-a.other
	}
	p := a.request("tools/call", object{"name": tool, "arguments": arguments, "_meta": object{"progressToken": tool}})
	select {
	case m := <-p.answer:
		a.t.Fatalf("%s did not block: %s", tool, m.Result)
	case m := <-a.other:
		contains(a.t, m.Method+string(m.Params), "notifications/progress", `"progressToken":"`+tool+`"`)
	case <-time.After(testenv.Patience):
		a.t.Fatal("the server sent no progress")
	}
	return p
}

func (a *agent) call(tool string, arguments any) result {
	a.t.Helper()
	return a.begin(tool, arguments).result()
}

// refused makes a call that must fail with a message that has all the parts.
func (a *agent) refused(tool string, arguments any, parts ...string) {
	a.t.Helper()
	r := parseResult(a.t, a.begin(tool, arguments).value())
	if !r.failed {
		a.t.Errorf("%s %.80v did not fail:\n%s", tool, arguments, r.text)
		return
	}
	contains(a.t, "^"+r.text, append(parts, "^"+tool+": ")...)
}

// start is process_start with a name, a command and any further arguments.
func (a *agent) start(name, command string, more ...object) result {
	a.t.Helper()
	return a.call("process_start", merged(object{"name": name, "command": command}, more))
}

func (a *agent) exec(command string, more ...object) result {
	a.t.Helper()
	return a.call("shell_exec", merged(object{"command": command}, more))
}

func (a *agent) output(name string, more ...object) result {
	a.t.Helper()
	return a.call("process_output", merged(object{"name": name}, more))
}

func (a *agent) wait(name string, more ...object) result {
	a.t.Helper()
	return a.call("process_wait", merged(object{"names": []string{name}}, more))
}

// input gives the program longer than usual to answer, since tests run on busy machines.
func (a *agent) input(name string, more ...object) result {
	a.t.Helper()
	return a.call("process_input", merged(object{"name": name, "wait_seconds": 30}, more))
}

func (a *agent) stop(name string, more ...object) result {
	a.t.Helper()
	return a.call("process_kill", merged(object{"name": name}, more))
}

func (a *agent) list() result {
	a.t.Helper()
	return a.call("process_list", nil)
}

func merged(base object, more []object) object {
	for _, extra := range more {
		for key, value := range extra {
			base[key] = value
		}
	}
	return base
}

// kill ends the server the way that leaves it no say.
func (a *agent) kill() {
	_ = a.cmd.Process.Signal(syscall.SIGKILL) // it may have exited
	<-a.gone
}

// awaitExit fails the test unless the server exits with status 0.
func (a *agent) awaitExit() {
	a.t.Helper()
	select {
	case <-a.gone:
		if !a.cmd.ProcessState.Success() {
			a.t.Errorf("the server ended with %v", a.cmd.ProcessState)
		}
	case <-time.After(testenv.Patience):
		a.t.Fatal("the server did not exit")
	}
}
