//go:build linux

package faults

import (
	"fmt"
	"io"
	"net"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/tend/tend"
	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/testenv"
)

func TestAKeeperOutOfDescriptorsStillStopsAndRecovers(t *testing.T) {
	r := newRig(t)
	r.serve("prlimit", "--nofile=200")
	sleepers := newTag()
	var started []api.Process
	for {
		res, err := r.Start(r.ctx(), api.StartRequest{Spec: api.Spec{Command: "exec " + sleepers.sleep()}})
		if err != nil {
			r.refused(err, api.Failure, "too many open files", "ulimit")
			break
		}
		started = append(started, res.Process)
	}
	sleepers.await(t, len(started))
	t.Cleanup(func() { kill(sleepers.sleepers()...) })

	// Input that is never read takes descriptors too.
	for _, p := range started {
		if _, err := r.Input(r.ctx(), api.InputRequest{Name: p.ID, Data: make([]byte, 100<<10)}); err != nil {
			r.refused(err, api.Failure, "too many open files")
		}
	}
	r.killDaemon()
	res, err := r.Stop(r.ctx(), api.StopRequest{All: true})
	if r.check(err); len(res.Stopped) != len(started) {
		t.Errorf("%d of %d were stopped", len(res.Stopped), len(started))
	}
	sleepers.gone(t)
	r.works()
}

func TestADaemonOutOfDescriptorsCallsNoLogEmpty(t *testing.T) {
	r := newRig(t)
	r.follow(r.start("job", "echo result").ID)
	daemon := r.status().DaemonPID
	c := r.client(tend.Options{})
	_, err := c.Status(r.ctx()) // the one connection that it will have
	r.check(err)

	var usual unix.Rlimit
	r.check(unix.Prlimit(daemon, unix.RLIMIT_NOFILE, nil, &usual))
	r.check(unix.Prlimit(daemon, unix.RLIMIT_NOFILE, &unix.Rlimit{Cur: 3, Max: usual.Max}, nil))
	_, readErr := c.Read(r.ctx(), api.ReadRequest{Name: "job"})
	var logsErr error
	for _, err := range c.Logs(r.ctx(), api.LogsRequest{Name: "job"}) {
		logsErr = err
	}
	waiting, err := r.Dial(r.ctx())
	r.check(err)
	defer waiting.Close()
	r.check(unix.Prlimit(daemon, unix.RLIMIT_NOFILE, &usual, nil))

	r.refused(readErr, api.Failure, "too many open files")
	r.refused(logsErr, api.Failure, "too many open files")
	request(waiting, string(api.DaemonStatus), "{}")
	answer, _ := io.ReadAll(waiting)
	r.mentions(string(answer), fmt.Sprintf(`"daemon_pid":%d,`, daemon))
	r.awaitText("job", "result")
}

// request sends a call, and leaves its answer unread.
func request(conn net.Conn, target, body string, headers ...string) {
	headers = append(headers, "Host: tend", "Connection: close", fmt.Sprint("Content-Length: ", len(body)))
	fmt.Fprintf(conn, "POST %s HTTP/1.1\r\n%s\r\n\r\n%s", target, strings.Join(headers, "\r\n"), body)
}

func TestAClientThatStopsReadingHoldsUpOnlyItself(t *testing.T) {
	const flood = 200 << 20
	r := newRig(t)
	r.startSpec(api.Spec{Name: "flood", Command: fmt.Sprintf("read -r go; yes | head -c %d; echo END", flood), LogLimit: 8 << 20})
	idle := r.status()
	had := memory(idle.DaemonPID, "VmHWM") + memory(idle.KeeperPID, "VmHWM")

	query := "?" + api.Caller{Workspace: r.work}.Query()
	var stalled []net.Conn
	for _, call := range [][2]string{
		{string(api.Logs), `{"name": "flood", "follow": true, "format": "raw"}`},
		{string(api.Logs), `{"name": "flood", "follow": true}`},
		{string(api.Watch), `{"all": true}`},
		{string(api.Events), `{"follow": true}`},
	} {
		conn, err := r.Dial(r.ctx())
		r.check(err)
		defer conn.Close()
		request(conn, call[0]+query, call[1])
		_, err = conn.Read(make([]byte, 1))
		r.check(err)
		stalled = append(stalled, conn)
	}

	r.send("flood", "go")
	for range 40 { // enough to fill the socket of the list's watcher
		r.follow(r.startSpec(api.Spec{Command: "true", Description: strings.Repeat("x", 16<<10)}).ID)
	}
	res, err := r.Wait(r.ctx(), api.WaitRequest{Names: []string{"flood"}, Wait: patience})
	r.check(err)
	r.exitedWith(res.Reports[0].Process, 0)
	r.mentions(res.Reports[0].Output.Text, "END")
	if grown := memory(idle.DaemonPID, "VmHWM") + memory(idle.KeeperPID, "VmHWM") - had; grown > allowance[int64](flood/4) {
		t.Errorf("tend grew by %s", api.FormatSize(grown))
	}

	// One wakes up and is told of the gap, one leaves, and the rest don't hold up a shutdown.
	rest, _ := io.ReadAll(stalled[1])
	r.mentions(string(rest), `"lost":`, `"end":true`)
	before := descriptors(idle.DaemonPID)
	stalled[0].Close()
	testenv.Eventually(t, "the daemon has let go of the client that left", func() bool { return descriptors(idle.DaemonPID) < before })
	r.check(r.Shutdown(r.ctx(), api.ShutdownRequest{}))
}
