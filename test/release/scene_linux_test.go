package release_test

import (
	"bytes"
	"context"
	"encoding/json"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/testenv"
)

// The scene's lease, and the call that it repeats. Every frozen state has these.
var (
	holder    = api.Caller{Workspace: workspace, Owner: "claude", Lease: "lease-frozen"}
	holding   = api.LeaseRequest{Agent: true, Grace: api.Duration(time.Hour)}
	execution = api.ExecRequest{Command: "echo out $$; echo err >&2; echo out again", Wait: patience}
)

const patience = api.Duration(testenv.Patience)

var files = map[string]string{
	"state/config.toml": "[limits]\nended_age = \"36000d\"\n",
	"shop/Procfile":     "web: echo on $PORT; exec sleep 600\n",
	"state/agent-manifest.json": `{"manifest_version": 1, "agents": [
		{"id": "asker", "command": "sh", "args": ["/srv/shop/asker"]},
		{"id": "crasher", "command": "sh", "args": ["-c", "read -r call; echo broken >&2; exit 7"]}]}`,
	"shop/asker": `echo asking >&2
for tool in delete send; do
	echo '{"jsonrpc":"2.0","method":"notification/send","params":{"type":"permission_request","title":"May I?","tool":"'$tool'"}}'
done
exec sleep 600
`,
}

// makeState uses each part of tend that stores something, and archives what a power cut would then leave.
func (m machine) makeState() []byte {
	ctx, c := m.Context(), m.client
	for name, text := range files {
		must(m.T, os.WriteFile(filepath.Join(disk, name), []byte(text), 0o600))
	}
	m.tend("start", "build", "-e", "TARGET=docs", "--capability", "make", "--description", "a job", "--", `echo "$TARGET in $PWD"; exit 3`)
	m.tend("start", "rotated", "--log-limit", "256K", "--", "yes 'the same line' | head -n 100000; echo the end")
	m.tend("start", "terminal", "--terminal", "--ready-pattern", "up", "--", `printf '\033[1mup\033[0m\n'; exec sleep 600`)
	m.tend("start", "stopped", "--stop-signal", "INT", "--", "exec sleep 600")
	m.tend("stop", "stopped")
	_, err := c.Wait(ctx, api.WaitRequest{Names: []string{"build", "rotated"}, MinCompleted: 2, Wait: patience})
	must(m.T, err)
	m.tend("up", "-d", "--port", "6100")

	m.tend("agent", "config", "crasher", "--log-level", "debug")
	_, _ = c.CallAgent(ctx, api.AgentCallRequest{ID: "crasher", Method: "work"}) // it crashes
	m.tend("agent", "start", "asker")
	testenv.Eventually(m, "one agent has asked twice, and the other has crashed", func() bool {
		inbox, err := c.Notifications(ctx)
		must(m.T, err)
		log, err := c.AgentCrashes(ctx, "")
		must(m.T, err)
		return len(inbox.Notifications) == 2 && len(log.Crashes) == 1
	})
	m.tend("notifications", "respond", "n1", "allow", "--remember")

	// The lease reads one line, and is then not told of a match and an exit.
	defer m.post(holder, string(api.Hold), holding, new(any))()
	m.execute()
	var started api.Result
	m.post(holder, string(api.Start), api.StartRequest{
		Spec:    api.Spec{Name: "leased", Command: "echo seen; read -r line; echo ERROR unseen; exit 5", Ready: api.Readiness{Pattern: "seen"}},
		Monitor: &api.MonitorSpec{Filter: "ERROR"}, Wait: patience,
	}, &started)()
	m.post(holder, string(api.Ack), started.Receipt, new(any))()
	_, err = c.Input(ctx, api.InputRequest{Name: "leased", Text: new("go")})
	must(m.T, err)
	testenv.Eventually(m, "the lease has two events", func() bool {
		var list api.ListResult
		m.post(holder, string(api.List), api.ListRequest{}, &list)()
		return len(list.Events) == 2
	})
	m.post(holder, string(api.Start), api.StartRequest{
		Spec:    api.Spec{Name: "monitored", Command: "exec sleep 600"},
		Monitor: &api.MonitorSpec{Filter: "never", MaxEvents: 3},
	}, new(any))()

	m.cutPower()
	return pack(m.T)
}

// cutPower ends tend and what it runs, and lets none of them see another go.
func (m machine) cutPower() {
	list, err := m.client.List(m.Context(), api.ListRequest{Everywhere: true})
	must(m.T, err)
	status, err := m.client.Status(m.Context())
	must(m.T, err)
	pids := []int{status.KeeperPID, status.DaemonPID}
	for _, p := range list.Processes {
		if p.State == api.Running {
			pids = append(pids, p.PID)
		}
	}
	for _, signal := range []syscall.Signal{syscall.SIGSTOP, syscall.SIGKILL} {
		for _, pid := range pids {
			if pid <= 1 {
				m.Fatalf("%d is no pid of ours", pid)
			}
			_ = syscall.Kill(pid, signal) // it may have ended with the keeper
		}
	}
}

// readLease takes the lease up again.
func (m machine) readLease(opened time.Time) object {
	defer m.post(holder, string(api.Hold), holding, new(any))()
	var list api.ListResult
	m.post(holder, string(api.List), api.ListRequest{}, &list)()
	var read api.Result
	m.post(holder, string(api.Read), api.ReadRequest{Name: "leased"}, &read)()
	repeated := m.execute()
	return object{
		"events": stored(list.Events, opened), "unread": read.Output, "monitors": read.Process.Monitors,
		"stdout": repeated.Stdout, "stderr": repeated.Stderr,
	}
}

// execute makes one call, always under the same id. So a later daemon answers
// it from the stored log, and has to tell that log's two streams apart.
func (m machine) execute() (result api.ExecResult) {
	caller := holder
	caller.Request = "frozen"
	m.post(caller, string(api.Exec), execution, &result)()
	return result
}

// post makes a call with the ids in caller, which the Go client would choose by
// itself. It decodes the first answer, and returns a function that hangs up.
func (m machine) post(caller api.Caller, path string, request, answer any) (hangUp func()) {
	m.Helper()
	body, err := json.Marshal(request)
	must(m.T, err)
	client := http.Client{Transport: &http.Transport{
		DialContext:       func(ctx context.Context, _, _ string) (net.Conn, error) { return m.client.Dial(ctx) },
		DisableKeepAlives: true,
	}}
	response, err := client.Post("http://tend"+path+"?"+caller.Query(), "application/json", bytes.NewReader(body)) //nolint:bodyclose // hangUp does
	must(m.T, err)
	if response.StatusCode != http.StatusOK {
		m.Fatalf("%s: %s", path, response.Status)
	}
	must(m.T, json.NewDecoder(response.Body).Decode(answer))
	return func() { response.Body.Close() }
}
