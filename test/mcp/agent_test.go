//go:build linux

package mcp_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/tend/tend/internal/testenv"
)

// declareAgents writes a manifest, and so comes before the first use of tend.
func (w *workspace) declareAgents(agents ...object) {
	manifest, err := json.Marshal(object{"manifest_version": 1, "agents": agents})
	must(w.t, err)
	must(w.t, os.WriteFile(filepath.Join(w.home, "agent-manifest.json"), manifest, 0o600))
}

const echoAgent = `
import json, sys
for line in sys.stdin:
    request = json.loads(line)
    if request["method"] == "shutdown":
        break
    answer = {"result": request["params"]}
    if request["method"] == "fail":
        answer = {"error": {"code": -32000, "message": "no\nforged: yes", "data": [1]}}
    print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}), flush=True)
`

func TestAgentCall(t *testing.T) {
	testenv.Need(t, "python3")
	t.Parallel()
	w := newWorkspace(t)
	w.declareAgents(object{"id": "echo", "description": "Says it back", "command": "python3", "args": []string{w.write("echo.py", echoAgent)}})
	a := w.connect()
	a.call("agent_call", nil).has("agents: 1", "agent: echo (jsonrpc, not started) Says it back")

	a.call("agent_call", object{"agent": "echo", "method": "say", "params": `{"html": "<a&b>", "literal": "\\u003c", "big": 9007199254740993}`}).
		has("agent: echo", "method: say").prints(`{"html":"<a&b>","literal":"\\u003c","big":9007199254740993}`)
	a.call("agent_call", object{"agent": "echo", "method": "say", "params": []string{"ééé"}, "max_bytes": 2}).has("truncated: true").prints(`["`)
	a.call("agent_call", nil).has("agent: echo (jsonrpc, running) Says it back")

	a.refused("agent_call", object{"agent": "echo", "method": "fail"}, `-32000: no\nforged: yes [1]`)
	a.refused("agent_call", object{"agent": "nobody", "method": "say"}, "nobody")
	a.refused("agent_call", object{"agent": "echo"}, "method is missing")
	a.refused("agent_call", object{"agent": "echo", "method": "say", "params": 5}, "params")
	w.tend("agent", "stop", "echo")
	a.refused("agent_call", object{"agent": "echo", "method": "say"}, "stopped")
}

func TestAgentCallReachesARealMCPServer(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	server := filepath.Join(testenv.Need(t, "npm"), ".bin", "mcp-server-everything")
	w.declareAgents(object{"id": "everything", "protocol": "mcp", "command": server})
	w.connect().call("agent_call", object{
		"agent": "everything", "method": "tools/call", "params": object{"name": "echo", "arguments": object{"message": "hello"}},
	}).shows("Echo: hello")
}
