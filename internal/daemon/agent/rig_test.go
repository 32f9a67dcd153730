package agent_test

import (
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/agent"
	"github.com/tend/tend/internal/daemon/agent/catalog"
	"github.com/tend/tend/internal/daemon/daemontest"
	"github.com/tend/tend/internal/daemon/service"
	"github.com/tend/tend/internal/wire/jsonrpc"
)

// rig is a manager with the default settings, on virtual time. The test plays the agents' programs.
type rig struct {
	*daemontest.World
	agents *agent.Manager
	person *daemontest.Client
	// keeperLife is that of the next daemon's keeper.
	keeperLife string
}

// simulate lists the JSON-RPC agents "a" and "b", the same as "shared", and the MCP server "mcp".
func simulate(t *testing.T, test func(*rig)) {
	r := &rig{keeperLife: "first"}
	daemontest.Simulate(t, func(w *daemontest.World) {
		r.person = w.Person()
		r.manifest(`"id": "a"`, `"id": "b"`, `"id": "shared", "shared": true`, `"id": "mcp", "protocol": "mcp"`)
		test(r)
	}, func(w *daemontest.World) {
		r.World = w
		w.Assemble = append(w.Assemble, func(s *service.Service) {
			var err error
			r.agents, err = agent.New(agent.Options{
				Service: s, Store: s.Registry.Store, Files: catalog.Files{Dir: string(w.Home)},
				Settings: w.Settings.Agents, MaxLine: 1 << 10, KeeperLife: r.keeperLife,
			})
			w.Must(err)
		})
	})
}

// manifest lists agents by their own fields. Their command only has to exist.
func (r *rig) manifest(entries ...string) {
	self, err := os.Executable()
	r.Must(err)
	for i, fields := range entries {
		entries[i] = fmt.Sprintf(`{"command": %q, %s}`, self, fields)
	}
	r.write("agent-manifest.json", `{"manifest_version": 1, "agents": [`+strings.Join(entries, ",")+`]}`)
}

func (r *rig) write(name, text string) {
	r.Must(os.WriteFile(filepath.Join(string(r.Home), name), []byte(text), 0o600))
}

func (r *rig) start(id string) api.Process {
	r.T.Helper()
	daemontest.Do(r.person, r.agents.Start, api.AgentStartRequest{ID: id})
	return r.process(id)
}

func (r *rig) restartOnCrash(id string) {
	daemontest.Do(r.person, r.agents.Configure, api.AgentConfigureRequest{ID: id, RestartOnCrash: new(true)})
}

func (r *rig) show(id string) api.Agent {
	r.T.Helper()
	synctest.Wait()
	return daemontest.Do(r.person, r.agents.Show, api.AgentTarget{ID: id})
}

// process returns the process that stands for an agent.
func (r *rig) process(id string) api.Process { return r.Now(api.Process{ID: r.show(id).Process}) }

func (r *rig) crashes(id string) int {
	synctest.Wait()
	return len(daemontest.Do(r.person, r.agents.Crashes, api.AgentTarget{ID: id}).Crashes)
}

// call begins a call, and returns a way to get its result or its error as text.
func (r *rig) call(c *daemontest.Client, id, method string) func() string {
	return daemontest.Meanwhile(func() string {
		res, err := daemontest.Try(c, r.agents.Call, api.AgentCallRequest{ID: id, Method: method})
		if err != nil {
			return fmt.Sprint(api.KindOf(err), ": ", err)
		}
		return string(res.Result)
	})
}

// sent returns the messages with a method that a process's newest run has been sent.
func (r *rig) sent(p api.Process, method string) (messages []jsonrpc.Message) {
	synctest.Wait()
	for line := range strings.Lines(r.RunOf(p).Input) {
		m, err := jsonrpc.Parse([]byte(line))
		if r.Must(err); m.Method == method {
			messages = append(messages, m)
		}
	}
	return messages
}

// answer replies to the last request with a method.
func (r *rig) answer(p api.Process, method, result string) {
	r.T.Helper()
	requests := r.sent(p, method)
	if len(requests) == 0 {
		r.T.Fatalf("%s was not sent %s, but %q", p.Name, method, r.RunOf(p).Input)
	}
	r.PrintStdout(p, fmt.Sprintf(`{"id":%s,"result":%s}`+"\n", requests[len(requests)-1].ID, result))
}

// connect connects a host, and returns a way to cut its connection. A session marks one that comes back.
func (r *rig) connect(req api.AgentConnectRequest) (cut func()) {
	near, far := net.Pipe()
	go func() { _, _ = io.Copy(io.Discard, near) }()
	served := daemontest.Meanwhile(func() error {
		return r.agents.Connect(r.T.Context(), r.person.Caller, req, func() (io.ReadWriteCloser, error) { return far, nil })
	})
	return func() {
		near.Close()
		r.Must(served())
		synctest.Wait()
	}
}

// live returns the names of the processes that have yet to end.
func (r *rig) live() string {
	synctest.Wait()
	var names []string
	for _, p := range daemontest.Do(r.person, r.List, api.ListRequest{Everywhere: true}).Processes {
		if !p.State.Ended() {
			names = append(names, p.Name)
		}
	}
	slices.Sort(names)
	return strings.Join(names, " ")
}
