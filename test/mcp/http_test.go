//go:build linux

package mcp_test

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/tend/tend/api"
)

// An endpoint is a running "tend mcp --listen".
type endpoint struct {
	URL, Token string

	t   *testing.T
	cmd *exec.Cmd
}

func (w *workspace) listen(t *testing.T, flags ...string) *endpoint {
	e := &endpoint{t: t, cmd: w.command(append([]string{"mcp", "--json", "--listen", "0"}, flags...)...)}
	e.cmd.Stderr = os.Stderr
	stdout, err := e.cmd.StdoutPipe()
	must(t, err)
	must(t, e.cmd.Start())
	t.Cleanup(func() { _, _ = e.cmd.Process.Kill(), e.cmd.Wait() })
	must(t, json.NewDecoder(stdout).Decode(e))
	return e
}

// do sends a request with the right token, unless headers (name, value, ...) say otherwise.
func (e *endpoint) do(ctx context.Context, method string, body object, headers ...string) (*http.Response, error) {
	data, _ := json.Marshal(merged(object{"jsonrpc": "2.0"}, []object{body}))
	request, err := http.NewRequestWithContext(ctx, method, e.URL, bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	if body == nil {
		request.Body, request.ContentLength = nil, 0
	}
	request.Header.Set("Authorization", "Bearer "+e.Token)
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Accept", "application/json, text/event-stream")
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	return http.DefaultClient.Do(request)
}

// exchange returns a response's status and header, and the last message of its stream.
func (e *endpoint) exchange(method string, body object, headers ...string) (int, http.Header, message) {
	e.t.Helper()
	response, err := e.do(e.t.Context(), method, body, headers...)
	must(e.t, err)
	defer response.Body.Close()
	var last message
	for lines := bufio.NewScanner(response.Body); lines.Scan(); {
		if data, ok := strings.CutPrefix(lines.Text(), "data: "); ok {
			must(e.t, json.Unmarshal([]byte(data), &last))
		}
	}
	return response.StatusCode, response.Header, last
}

func initializeRequest() object {
	return object{"id": 0, "method": "initialize", "params": handshake("tester", "2025-11-25")}
}

// A visitor is one HTTP client: a session, or with none, a name in the stateless revision.
type visitor struct {
	*endpoint
	session, name string
	lastID        int
}

func (e *endpoint) newSession() *visitor {
	_, header, _ := e.exchange(http.MethodPost, initializeRequest())
	v := &visitor{endpoint: e, session: header.Get("Mcp-Session-Id")}
	e.exchange(http.MethodPost, object{"method": "notifications/initialized"}, "Mcp-Session-Id", v.session)
	return v
}

func (v *visitor) toolCall(tool string, arguments, meta object) (body object, headers []string) {
	headers = []string{"Mcp-Session-Id", v.session, "Mcp-Protocol-Version", "2025-11-25"}
	if v.session == "" {
		meta = merged(statelessMeta(v.name), []object{meta})
		headers = []string{"Mcp-Protocol-Version", "2026-07-28", "Mcp-Method", "tools/call", "Mcp-Name", tool}
	}
	v.lastID++
	return object{"id": v.lastID, "method": "tools/call", "params": object{"name": tool, "arguments": arguments, "_meta": meta}}, headers
}

func (v *visitor) call(tool string, arguments object) result {
	v.t.Helper()
	body, headers := v.toolCall(tool, arguments, nil)
	_, _, m := v.exchange(http.MethodPost, body, headers...)
	return parseResult(v.t, string(m.Result))
}

// block makes a call, and returns its open stream once progress shows that it is blocked.
func (v *visitor) block(tool string, arguments object) io.Closer {
	v.t.Helper()
	body, headers := v.toolCall(tool, arguments, object{"progressToken": 1})
	response, err := v.do(v.t.Context(), http.MethodPost, body, headers...)
	must(v.t, err)
	return response.Body
}

func TestHTTPChecksHostOriginAndToken(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	e := w.listen(t, "--allow-host", "box.test")
	contains(t, e.URL, "http://127.0.0.1:")
	for _, c := range []struct {
		header, value string
		want          int
	}{
		{"Authorization", "", 401},
		{"Authorization", "Bearer wrong", 401},
		{"Origin", "http://foreign.test", 403},
		{"Origin", "http://127.0.0.1:5173", 403},
		{"Host", "foreign.test", 403},
		{"Host", "box.test", 200},
		{"Origin", strings.TrimSuffix(e.URL, "/mcp"), 200},
	} {
		if got, _, _ := e.exchange(http.MethodPost, initializeRequest(), c.header, c.value); got != c.want {
			t.Errorf("%+v: got %d", c, got)
		}
	}
	if again := w.listen(t); again.Token != e.Token {
		t.Error("the token changed between runs, which would break a host's config")
	}
}

func TestPersonsOwnTokenIsNeitherPrintedNorInherited(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	w.env = []string{"TEND_MCP_TOKEN=made-up-for-this-test"}
	e := w.listen(t)
	if e.Token != "" {
		t.Errorf("printed %q", e.Token)
	}
	e.Token = "made-up-for-this-test"
	e.newSession().call("shell_exec", object{"command": "echo ${TEND_MCP_TOKEN:-unset}"}).shows("\nunset\n")
}

func TestHTTPClientsHaveLeasesOfTheirOwn(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	e := w.listen(t, "--grace", "0")
	visitors := []*visitor{e.newSession(), e.newSession(), {endpoint: e, name: "first"}, {endpoint: e, name: "second"}}
	visitors[0].call("process_start", object{"name": "job", "command": "echo hi; sleep 300"})
	w.awaitLog("job", "hi\n")
	for _, v := range visitors {
		v.call("process_output", object{"name": "job"}).prints("hi\n")
		v.call("process_output", object{"name": "job"}).prints("")
	}
	visitors[1].call("process_kill", object{"all": true}).has("stopped: 0")
	visitors[2].call("process_start", object{"name": "stateless", "command": "sleep 300"})

	defer visitors[0].block("process_wait", object{"names": "job", "wait_seconds": 300}).Close()
	e.exchange(http.MethodDelete, nil, "Mcp-Session-Id", visitors[0].session)
	if p := w.awaitEnd("job"); p.Exit.Reason != api.ReasonLeaseEnded {
		t.Errorf("once its session was deleted, the process ended with %v", p.Exit)
	}
	visitors[2].call("process_output", object{"name": "stateless"}).has("state: running")
	must(t, e.cmd.Process.Signal(syscall.SIGTERM))
	must(t, e.cmd.Wait())
	w.awaitEnd("stateless")
}

func TestSessionsLeaseFollowsItsEventStream(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	v := w.listen(t).newSession()
	stream, err := v.do(t.Context(), http.MethodGet, nil, "Mcp-Session-Id", v.session)
	must(t, err)
	v.call("process_start", object{"name": "web", "command": "sleep 300"})
	stream.Body.Close()
	w.await("web", "is ending", func(p api.Process) bool { return p.EndsAt != nil })
	v.call("process_list", nil).has("   Lifetime: lease", "   Owner: tester (yours)")
}

func TestReplyToAClientThatHungUpUsesNothingUp(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	e := w.listen(t)
	for name, v := range map[string]*visitor{"session": e.newSession(), "stateless": {endpoint: e, name: "stateless"}} {
		finish := w.gate(name)
		v.call("process_start", object{"name": name, "command": ": <" + name + "; echo result"})
		must(t, v.block("process_wait", object{"names": name}).Close())
		v.call("shell_exec", object{"command": "true"}) // gives the server time to see the hang-up
		finish.open()
		w.awaitEnd(name)
		v.call("process_output", object{"name": name}).prints("result\n")
	}
}
