//go:build unix

// Package agents_test drives supervised agents through the built binary.
package agents_test

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/tend/tend"
	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/testenv"
)

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == "fake-agent" {
		fakeAgent(os.Args[2:])
		return
	}
	testenv.Main(m)
}

// rig is a tend of its own, with a manifest.
type rig struct {
	t      testing.TB
	home   string
	client *tend.Client
	env    []string
}

// newRig takes the lines of the [agents] table, and the manifest's entries.
func newRig(t testing.TB, settings string, entries ...object) *rig {
	if test, ok := t.(*testing.T); ok {
		test.Parallel()
	}
	g := &rig{t: t, home: testenv.Home(t)}
	g.env = append(os.Environ(), "TEND_HOME="+g.home)
	g.write("config.toml", "[agents]\n"+settings)
	g.manifest(entries...)
	var err error
	g.client, err = tend.New(tend.Options{Home: g.home, Binary: testenv.Binary(t), NoStart: true})
	g.must(err)
	t.Cleanup(func() { _ = g.client.Close() })
	return g
}

func self() string {
	path, _ := os.Executable()
	return path
}

// fake returns the entry of a fake agent. Among its habits, "mcp" and "shared" also set those fields.
func fake(id string, habits ...string) object {
	entry := object{"id": id, "command": self(), "args": append([]string{"fake-agent"}, habits...), "shared": slices.Contains(habits, "shared")}
	if slices.Contains(habits, "mcp") {
		entry["protocol"] = "mcp"
	}
	return entry
}

// script returns a program that runs the fake agent.
func script(habits string) string {
	return fmt.Sprintf("#!/bin/sh\nexec '%s' fake-agent %s \"$@\"\n", self(), habits)
}

func (g *rig) must(err error) {
	g.t.Helper()
	if err != nil {
		g.t.Fatal(err)
	}
}

func (g *rig) write(name, text string) string {
	path := filepath.Join(g.home, name)
	g.must(os.MkdirAll(filepath.Dir(path), 0o755))
	g.must(os.WriteFile(path+".new", []byte(text), 0o755))
	g.must(os.Rename(path+".new", path))
	return path
}

// smallDisk makes a folder a file system of its own, only where scripts/isolate has made the mount table ours.
func (g *rig) smallDisk(name string) string {
	if !testenv.Isolated() {
		g.t.Skip("the tests have no namespaces of their own")
	}
	dir := filepath.Join(g.home, name)
	g.must(os.MkdirAll(dir, 0o700))
	if err := exec.Command("mount", "-t", "tmpfs", "-o", "size=256k", "tmpfs", dir).Run(); err != nil {
		g.t.Skip("cannot mount a small disk:", err)
	}
	g.t.Cleanup(func() {
		g.tend("daemon", "stop", "--yes")
		_ = syscall.Unmount(dir, 0)
	})
	return dir
}

func (g *rig) manifest(entries ...object) {
	text, err := json.Marshal(object{"manifest_version": 1, "agents": append([]object{}, entries...)})
	g.must(err)
	g.write("agent-manifest.json", string(text))
}

func (g *rig) command(args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(context.Background(), testenv.Patience)
	g.t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, testenv.Binary(g.t), args...)
	cmd.Env, cmd.Dir = g.env, g.home
	return cmd
}

type outcome struct {
	stdout, stderr string
	status         int
}

func (g *rig) try(args ...string) outcome {
	var stdout, stderr bytes.Buffer
	cmd := g.command(args...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	_ = cmd.Run()
	return outcome{strings.TrimSpace(stdout.String()), stderr.String(), cmd.ProcessState.ExitCode()}
}

// later runs a command in the background.
func (g *rig) later(args ...string) <-chan outcome {
	result := make(chan outcome, 1)
	go func() { result <- g.try(args...) }()
	return result
}

// tend runs a command that must succeed, and returns its output.
func (g *rig) tend(args ...string) string {
	g.t.Helper()
	o := g.try(args...)
	if o.status != 0 {
		g.t.Fatalf("tend %.200s: status %d: %s", strings.Join(args, " "), o.status, o.stderr)
	}
	return o.stdout
}

// fails runs a command that must fail with a message that holds want.
func (g *rig) fails(want string, args ...string) {
	g.t.Helper()
	g.failed(g.try(args...), want)
}

func (g *rig) failed(o outcome, want string) {
	g.t.Helper()
	if o.status == 0 || !strings.Contains(o.stderr, want) {
		g.t.Fatalf("got %+v, want a failure with %q", o, want)
	}
}

func (g *rig) contains(text string, parts ...string) {
	g.t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			g.t.Fatalf("%q is not in:\n%.3000s", part, text)
		}
	}
}

func decode[T any](g *rig, text string) (value T) {
	g.t.Helper()
	g.must(json.Unmarshal([]byte(text), &value))
	return value
}

func (g *rig) status(id string) api.Agent {
	g.t.Helper()
	agent, err := g.client.Agent(context.Background(), id)
	g.must(err)
	return agent
}

// until waits for an agent's status to satisfy holds, and returns it.
func (g *rig) until(id, what string, holds func(api.Agent) bool) (agent api.Agent) {
	g.t.Helper()
	testenv.Eventually(g.t, id+" "+what, func() bool {
		agent = g.status(id)
		return holds(agent)
	})
	return agent
}

func (g *rig) untilState(id string, state api.State) api.Agent {
	g.t.Helper()
	return g.until(id, "is "+string(state), func(a api.Agent) bool { return a.State == state })
}

// pid asks the agent itself.
func (g *rig) pid(id string) int {
	g.t.Helper()
	return decode[struct{ PID int }](g, g.tend("agent", "call", id, "pid")).PID
}

func (g *rig) log(id string) string { return g.tend("agent", "logs", id) }

func (g *rig) logged(id, text string) {
	g.t.Helper()
	testenv.Eventually(g.t, id+" has logged "+text, func() bool { return strings.Contains(g.log(id), text) })
}

func (g *rig) crashes(n int) []api.Crash {
	g.t.Helper()
	crashes := decode[[]api.Crash](g, g.tend("agent", "crashes", "--json"))
	if len(crashes) != n {
		g.t.Fatalf("got %d crashes, want %d", len(crashes), n)
	}
	return crashes
}

func (g *rig) kill(pid int) {
	g.t.Helper()
	if pid <= 1 {
		g.t.Fatalf("pid %d", pid)
	}
	g.must(syscall.Kill(pid, syscall.SIGKILL))
}

func (g *rig) killDaemon() {
	pid := decode[api.Status](g, g.tend("daemon", "status", "--json")).DaemonPID
	g.kill(pid)
	g.gone(pid)
	g.tend("ps")
}

func alive(pid int) bool { return syscall.Kill(pid, 0) == nil }

func (g *rig) gone(pid int) {
	g.t.Helper()
	testenv.Eventually(g.t, fmt.Sprint(pid, " is gone"), func() bool { return !alive(pid) })
}

// watch follows events from now on. What it returns waits for one of an agent's that holds some text.
func (g *rig) watch() func(id string, kind api.EventType, text string) {
	g.tend("start", "--", "true") // its event shows when the stream is open
	var mu sync.Mutex
	var seen []api.Event
	find := func(match func(api.Event) bool) bool {
		mu.Lock()
		defer mu.Unlock()
		return slices.ContainsFunc(seen, match)
	}
	go func() {
		for event := range g.client.Events(g.t.Context(), api.EventsRequest{After: new(int64(0)), Follow: true, Everywhere: true}) {
			mu.Lock()
			seen = append(seen, event)
			mu.Unlock()
		}
	}()
	testenv.Eventually(g.t, "the stream is open", func() bool { return find(func(api.Event) bool { return true }) })
	return func(id string, kind api.EventType, text string) {
		g.t.Helper()
		testenv.Eventually(g.t, fmt.Sprintf("%s has the event %s with %q", id, kind, text), func() bool {
			return find(func(e api.Event) bool {
				return e.Agent == id && e.Type == kind && !e.Time.IsZero() && strings.Contains(e.String()+string(e.Data), text)
			})
		})
	}
}

// host is a program that has "tend agent connect" in its config.
type host struct {
	g   *rig
	cmd *exec.Cmd
	in  io.WriteCloser
	out *bufio.Reader
}

func (g *rig) dial(cmd *exec.Cmd) *host {
	in, err := cmd.StdinPipe()
	g.must(err)
	out, err := cmd.StdoutPipe()
	g.must(err)
	g.must(cmd.Start())
	h := &host{g, cmd, in, bufio.NewReader(out)}
	g.t.Cleanup(h.close)
	h.g.contains(h.call("initialize", `{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"host","version":"1"}}`), "serverInfo")
	fmt.Fprintln(in, `{"jsonrpc":"2.0","method":"notifications/initialized"}`)
	return h
}

func (g *rig) connect(id string) *host { return g.dial(g.command("agent", "connect", id)) }

func (h *host) close() {
	_ = h.in.Close()
	_ = h.cmd.Wait()
}

// send uses the same id every time, as do all hosts.
func (h *host) send(method, params string) {
	fmt.Fprintf(h.in, `{"jsonrpc":"2.0","id":1,"method":%q,"params":%s}`+"\n", method, params)
}

func (h *host) reply() string {
	h.g.t.Helper()
	for {
		line, err := h.out.ReadString('\n')
		if h.g.must(err); strings.Contains(line, `"id":1`) {
			return line
		}
	}
}

func (h *host) call(method, params string) string {
	h.g.t.Helper()
	h.send(method, params)
	return h.reply()
}

func (h *host) pid() int {
	h.g.t.Helper()
	reply := h.call("pid", "{}")
	h.g.contains(reply, `"pid":`)
	return decode[struct{ Result struct{ PID int } }](h.g, reply).Result.PID
}
