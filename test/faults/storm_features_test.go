//go:build linux

package faults

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/sys/tree"
	"github.com/tend/tend/internal/testenv"
)

// watch edits a file that a command is rerun for. Each verdict must be that on the last edit.
func (w *worker) watch() {
	folder := filepath.Join(w.work, w.name+".src")
	w.check(os.Mkdir(folder, 0o700))
	defer os.RemoveAll(folder)
	file := filepath.Join(folder, "state.txt")
	w.write(file, "pass 0\n")
	w.begin(api.StartRequest{Spec: api.Spec{Command: "cat state.txt; grep -q pass state.txt", Cwd: folder, Watch: []string{"*.txt"}}})

	verdict := api.VerdictPass
	for edit := range 2 + w.random.IntN(2) {
		if edit > 0 {
			verdict = []api.Verdict{api.VerdictPass, api.VerdictFail}[w.random.IntN(2)]
			w.write(file, fmt.Sprintln(verdict, edit))
		}
		res, err := w.Wait(w.ctx(), api.WaitRequest{Names: []string{w.name}, Until: api.WokeSettled, Wait: patience})
		w.took(res.Delivery, err)
		if text := res.Reports[0].Output.Text; res.Woke != api.WokeSettled || res.Verdict != verdict || !strings.Contains(text, fmt.Sprint(verdict, " ", edit)) {
			w.t.Fatalf("edit %d of %s should %s, but the wait gave %+v", edit, w.name, verdict, res)
		}
	}
	res, err := w.Stop(w.ctx(), api.StopRequest{Names: []string{w.name}})
	w.took(res.Delivery, err)
	if outcome := res.Stopped[0]; !outcome.Gone || !outcome.State.Ended() {
		w.t.Errorf("%s was stopped as %+v", w.name, outcome)
	}
}

// queue puts jobs in the queue that all workers share. They must run alone, once each, and in order.
func (w *worker) queue() {
	count := 2 + w.random.IntN(2)
	var jobs []api.Process
	for i := range count {
		command := fmt.Sprintf("mkdir turn || exit 99; echo %d >>%s; sleep 0.00%d; rmdir turn", i+1, w.name, w.random.IntN(10))
		res, err := w.Start(w.ctx(), api.StartRequest{Spec: api.Spec{Command: command, Queue: "storm"}})
		w.took(res.Delivery, err)
		jobs = append(jobs, res.Process)
	}
	for _, job := range jobs {
		_, job = w.follow(job.ID)
		w.exitedWith(job, 0)
		w.storm.ledger.expect(job, 0, api.EventStarted, api.EventExited)
	}
	order, _ := os.ReadFile(filepath.Join(w.work, w.name))
	w.same("the order", string(order), seq(count))
	w.runs[w.name] = len(order)
}

// playedHost stands for an agent's host. Its first child stands for tend mcp, and what it leaves later for its shell's work.
const playedHost = `%[1]s & echo $!; read -r attached; kill $!; wait
(setsid /bin/%[1]s &); (env -i /usr/bin/setsid /bin/%[1]s &); echo spawned; read -r end`

// adopt has a host leave two orphans. They must be listed once each, and end at a stop or with the host.
func (w *worker) adopt() {
	sleepers := newTag()
	host := exec.Command("/bin/sh", "-c", fmt.Sprintf(playedHost, sleepers.sleep()))
	host.Dir, host.Env, host.SysProcAttr = w.work, []string{"PATH=" + os.Getenv("PATH")}, &syscall.SysProcAttr{Setsid: true}
	input, err := host.StdinPipe()
	w.check(err)
	output, err := host.StdoutPipe()
	w.check(err)
	w.check(host.Start())
	defer host.Wait() //nolint:errcheck // it ends at the end of its input
	defer input.Close()
	said := bufio.NewReader(output)

	attach := api.AttachRequest{Speaker: api.Speaker{Host: host.Process.Pid, Boot: tree.BootID()}, Client: "claude-code"}
	_, err = fmt.Fscanln(said, &attach.Adopt)
	w.check(err)
	lease, err := w.As(w.name).OpenLease(w.ctx(), api.LeaseRequest{Agent: true})
	w.check(err)
	defer lease.Close()
	if res, err := lease.AttachHost(w.ctx(), attach); err != nil || !res.Adopted {
		w.t.Fatalf("the host of %s was not adopted: %+v, %v", w.name, res, err)
	}
	fmt.Fprintln(input)
	_, err = said.ReadString('\n')
	w.check(err)

	var pids []int
	testenv.Eventually(w.t, "both are past their launchers, which are not listed", func() bool {
		pids = slices.DeleteFunc(sleepers.sleepers(), func(pid int) bool { return !strings.HasPrefix(procFile(pid, "cmdline"), "/bin/sleep\x00") })
		return len(pids) == 2
	})
	var listed []api.Process
	rows := func() (ids []string) {
		res, err := w.List(w.ctx(), api.ListRequest{})
		w.took(res.Delivery, err)
		listed = slices.DeleteFunc(res.Processes, func(p api.Process) bool { return p.Kind != api.KindAdopted })
		for _, p := range listed {
			if !p.State.Ended() && slices.Contains(pids, p.PID) && strings.Contains(p.Command, string(sleepers)) {
				ids = append(ids, p.ID)
			}
		}
		return ids
	}
	ids := rows()
	if len(ids) != len(pids) {
		w.t.Fatalf("the orphans %v of %s are listed as %v, in %+v", pids, w.name, ids, listed)
	}
	if w.random.IntN(2) == 0 {
		res, err := w.Stop(w.ctx(), api.StopRequest{Names: ids})
		w.took(res.Delivery, err)
		sleepers.gone(w.t)
		if !alive(host.Process.Pid) {
			w.t.Errorf("a stop of its orphans has ended the host of %s", w.name)
		}
	}
	input.Close()
	sleepers.await(w.t, 0)
	testenv.Eventually(w.t, "the orphans' rows have ended", func() bool { return len(rows()) == 0 })
}

// serverVariable makes the test binary a server, which prints each request's path and answers with it and its pid.
const serverVariable = "FAULTS_SERVER"

func serveRequests() error {
	return http.ListenAndServe("127.0.0.1:"+os.Getenv("PORT"), http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Println(r.URL.Path)
		fmt.Fprint(w, os.Getpid(), r.URL.Path)
	}))
}

func (r *rig) server(name string) api.Spec {
	self, err := os.Executable()
	r.check(err)
	return api.Spec{Name: name, Args: []string{self}, Env: map[string]string{serverVariable: "1"}, Proxy: true}
}

// browser takes every host name for this machine.
var browser = &http.Client{Timeout: testenv.Patience, Transport: &http.Transport{
	DisableKeepAlives: true,
	DialContext: func(ctx context.Context, _, address string) (net.Conn, error) {
		_, port, _ := net.SplitHostPort(address)
		return new(net.Dialer).DialContext(ctx, "tcp", "127.0.0.1:"+port)
	},
}}

// browse posts to a server through the proxy, across a restart. A request that a fault cuts may
// fail, but the address stays, and no request reaches another run or arrives twice.
func (w *worker) browse() {
	p := w.begin(api.StartRequest{Spec: w.server(w.name)})
	address, sent := p.URL, 0
	post := func() bool {
		sent++
		response, err := browser.Post(fmt.Sprint(address, "/", sent), "text/plain", strings.NewReader("body"))
		if err != nil {
			return false
		}
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		if err == nil {
			w.same("the page", fmt.Sprint(response.StatusCode, " ", string(body)), fmt.Sprint("200 ", p.PID, "/", sent))
		}
		return err == nil
	}
	testenv.Eventually(w.t, address+" answers", post)
	res, err := w.Restart(w.ctx(), api.RestartRequest{Name: w.name})
	w.took(res.Delivery, err)
	p = res.Process
	w.same("the address", p.URL, address)
	testenv.Eventually(w.t, address+" answers again", post)
	w.end(false)

	text, _ := w.follow(w.name)
	if paths := strings.Fields(text); len(slices.Compact(slices.Clone(paths))) != len(paths) {
		w.t.Errorf("a request to %s arrived twice: %q", w.name, paths)
	}
}
