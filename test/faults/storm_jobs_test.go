//go:build linux

package faults

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/tend/tend"
	"github.com/tend/tend/api"
)

// worker is one client of the storm. It does one job after another, and knows the right result of each.
type worker struct {
	*rig
	storm  *storm
	lease  *tend.Lease
	random *rand.Rand
	id     string

	name string         // of the job in hand
	runs map[string]int // how often each job must have run
	// delivered has the events that results have carried, and owed the processes whose exit must be among them.
	delivered map[int64]api.Event
	owed      []string
}

func (s *storm) newWorker(t *testing.T, id string, stream uint64) *worker {
	own := *s.rig
	own.t = t
	own.Client = own.client(tend.Options{Owner: id})
	w := &worker{storm: s, id: id, random: rand.New(rand.NewPCG(*seed, stream)), runs: map[string]int{}, delivered: map[int64]api.Event{}}
	w.rig, w.lease = own.agentWithGrace(s.grace)
	return w
}

func (w *worker) doJob() {
	jobs := []func(){w.print, w.execute, w.converse, w.restart, w.detach, w.crash, w.die, w.call, w.watch, w.queue, w.adopt, w.browse}
	w.storm.roomy.RLock()
	defer w.storm.roomy.RUnlock()
	w.name = fmt.Sprint(w.id, "-", len(w.runs))
	w.runs[w.name] = 0
	jobs[w.random.IntN(len(jobs))]()
	w.storm.jobs.Add(1)
}

// counted returns command, made to leave a byte on disk each time that it runs.
func (w *worker) counted(runs int, command string) string {
	w.runs[w.name] = runs
	return fmt.Sprintf("echo >>%s; %s", w.name, command)
}

// took acknowledges a result, as a front does once it has passed it on.
func (w *worker) took(d api.Delivery, err error) {
	w.t.Helper()
	w.check(err)
	for _, event := range d.Events {
		if _, twice := w.delivered[event.Seq]; twice {
			w.t.Errorf("event %d was delivered twice: %v", event.Seq, event)
		}
		w.delivered[event.Seq] = event
	}
	w.lease.Ack(d)
	w.storm.calls.Add(1)
}

func (w *worker) begin(req api.StartRequest) api.Process {
	w.t.Helper()
	req.Name = w.name
	res, err := w.Start(w.ctx(), req)
	w.took(res.Delivery, err)
	return res.Process
}

func (w *worker) end(force bool) api.Outcome {
	w.t.Helper()
	res, err := w.Stop(w.ctx(), api.StopRequest{Names: []string{w.name}, Force: force})
	w.took(res.Delivery, err)
	outcome := res.Stopped[0]
	if !outcome.Gone || outcome.State != api.Stopped || outcome.Exit.Reason != api.ReasonRequested || outcome.Exit.By != w.id {
		w.t.Errorf("%s was stopped as %+v (%v)", w.name, outcome, outcome.Exit)
	}
	return outcome
}

func (w *worker) same(what, got, want string) {
	w.t.Helper()
	if got != want {
		w.t.Fatalf("%s of %s: got %d bytes, %.200q; want %d, %.200q", what, w.name, len(got), got, len(want), want)
	}
}

func seq(n int) string {
	var text []byte
	for i := range n {
		text = fmt.Appendln(text, i+1)
	}
	return string(text)
}

// print follows a command's bytes as they come, under a monitor, and leaves its exit to an event.
func (w *worker) print() {
	lines, code := w.random.IntN(30_000), w.random.IntN(126)
	command := fmt.Sprintf("seq %d; sleep 0.0%d; seq %[1]d >&2; exit %[3]d", lines, w.random.IntN(5), code)
	p := w.begin(api.StartRequest{Spec: api.Spec{Command: w.counted(1, command)}, Monitor: &api.MonitorSpec{Filter: "00$", CooldownMS: new(5)}})
	if !p.State.Ended() {
		w.owed = append(w.owed, p.ID)
	}
	text, p := w.follow(w.name)
	w.same("the output", text, seq(lines)+seq(lines))
	w.exitedWith(p, code)
	w.storm.ledger.expect(p, 2*(lines/100), api.EventStarted, api.EventExited)
}

func (w *worker) execute() {
	code := w.random.IntN(126)
	command := fmt.Sprintf("echo out; sleep 0.0%d; echo err >&2; exit %d", w.random.IntN(5), code)
	res, err := w.Exec(w.ctx(), api.ExecRequest{Command: w.counted(1, command), Wait: patience})
	w.took(res.Delivery, err)
	w.same("the streams", strings.TrimSpace(res.Stdout)+"|"+strings.TrimSpace(res.Stderr), "out|err")
	w.exitedWith(res.Process, code)
}

// converse types lines into a pipe or terminal, and reads each answer once from the lease's place.
func (w *worker) converse() {
	spec := api.Spec{Command: echoes + "; exit 9", Terminal: w.random.IntN(2) == 0}
	if spec.Terminal {
		spec.Command = "stty -onlcr; " + spec.Command
	}
	spec.Command = w.counted(1, spec.Command)
	w.begin(api.StartRequest{Spec: spec})

	var read string
	hear := func(want string) {
		for len(read) < len(want) {
			res, err := w.Read(w.ctx(), api.ReadRequest{Name: w.name, Wait: patience})
			w.took(res.Delivery, err)
			if res.Woke == api.WokeTimeout || res.Process.State.Ended() {
				break
			}
			read += strings.Join(strings.Fields(res.Output.Text), "")
		}
		w.same("the reads", read, want)
	}
	log := "up\n"
	hear("up")
	for i := range 1 + w.random.IntN(4) {
		line := fmt.Sprint("line", i)
		res, err := w.Input(w.ctx(), api.InputRequest{Name: w.name, Text: &line})
		w.took(res.Delivery, err)
		if spec.Terminal {
			log += line + "\n"
		}
		log += "got " + line + "\n"
		hear(strings.Join(strings.Fields(log), ""))
	}
	res, err := w.Input(w.ctx(), api.InputRequest{Name: w.name, EOF: true})
	w.took(res.Delivery, err)
	text, p := w.follow(w.name)
	w.same("the output", text, log)
	w.exitedWith(p, 9)
	w.storm.ledger.expect(p, 0, api.EventStarted, api.EventExited)
}

func (w *worker) restart() {
	runs, sleeper := 2+w.random.IntN(2), newTag()
	spec := api.Spec{Command: w.counted(runs, "echo up; exec "+sleeper.sleep()), Ready: api.Readiness{Pattern: "^up"}}
	p := w.begin(api.StartRequest{Spec: spec, Wait: patience})
	for run := 1; run < runs; run++ {
		res, err := w.Restart(w.ctx(), api.RestartRequest{Name: w.name, Wait: patience})
		w.took(res.Delivery, err)
		if now := res.Process; !p.Ready || !now.Ready || now.Restarts != run || alive(p.PID) {
			w.t.Fatalf("restart %d took %+v to %+v", run, p, now)
		}
		p = res.Process
	}
	w.end(false)
	sleeper.gone(w.t)
	text, _ := w.follow(w.name)
	w.same("the output", text, strings.Repeat("up\n", runs))
	w.storm.ledger.expect(p, 0, append(slices.Repeat([]api.EventType{api.EventStarted, api.EventReady}, runs), api.EventStopped)...)
}

func (w *worker) detach() {
	sleepers := newTag()
	p := w.begin(api.StartRequest{Spec: api.Spec{Command: w.counted(1, sleepers.tree()), StopGrace: new(api.Seconds(0.02))}})
	pids := sleepers.await(w.t, treeSize)
	w.end(w.random.IntN(2) == 0)
	if slices.ContainsFunc(pids, alive) {
		w.t.Errorf("one of %v outlived the stop of %s", pids, w.name)
	}
	w.storm.ledger.expect(p, 0, api.EventStarted, api.EventStopped)
}

// crash fails until tend gives up, which is after a fixed number of runs.
func (w *worker) crash() {
	const runs = 5
	w.begin(api.StartRequest{Spec: api.Spec{Command: w.counted(runs, "echo 'error: no'; exit 3"), Restart: api.RestartOnFailure}})
	text, p := w.follow(w.name)
	w.same("the output", text, strings.Repeat("error: no\n", runs))
	w.same("the end", fmt.Sprint(p.State, " ", p.Exit), "failed crash_loop, code 3: error: no")
	w.storm.ledger.expect(p, 0, append(slices.Repeat([]api.EventType{api.EventStarted, api.EventCrashed}, runs-1), api.EventStarted, api.EventCrashLimit)...)
}

func (w *worker) die() {
	w.begin(api.StartRequest{Spec: api.Spec{Command: w.counted(1, "echo last words; kill -KILL $$")}})
	res, err := w.Wait(w.ctx(), api.WaitRequest{Names: []string{w.name}, Wait: patience})
	w.took(res.Delivery, err)
	p := res.Reports[0].Process
	w.same("the end", fmt.Sprint(p.State, " ", p.Exit), "exited SIGKILL")
	w.same("the output", strings.TrimSpace(res.Reports[0].Output.Text), "last words")
	w.storm.ledger.expect(p, 0, api.EventStarted, api.EventExited)
}

// mirror is a JSON-RPC agent that answers each call with its method's name, and leaves a byte on disk for it.
const mirror = `while read -r line; do
	id=${line#*'"id":'} method=${line#*'"method":"'}
	method=${method%%'"'*}
	echo >>"$method"
	echo "{\"jsonrpc\":\"2.0\",\"id\":${id%%[,\}]*},\"result\":\"$method\"}"
	[ "$method" = shutdown ] && exit
done`

// call asks the agent that all workers share. A call that a fault cuts may fail, but never gets another's answer, or runs twice.
func (w *worker) call() {
	res, err := w.CallAgent(w.ctx(), api.AgentCallRequest{ID: "mirror", Method: w.name, Timeout: patience})
	if api.KindOf(err) == api.Unavailable {
		w.runs[w.name] = atMostOnce
		return
	}
	w.took(res.Delivery, err)
	w.same("the answer", string(res.Result), strconv.Quote(w.name))
	w.runs[w.name] = 1
}

const atMostOnce = -1

// settle checks what only shows in the end: a second run, and an event that never came.
func (w *worker) settle() {
	for more := true; more; {
		res, err := w.List(w.ctx(), api.ListRequest{})
		w.took(res.Delivery, err)
		more = len(res.Events) > 0
	}
	exits := map[string]int{}
	for _, event := range w.delivered {
		if event.Type == api.EventExited {
			exits[event.Process]++
		}
	}
	for _, id := range w.owed {
		if exits[id] != 1 {
			w.t.Errorf("the exit of %s was delivered %d times", id, exits[id])
		}
	}
	for name, want := range w.runs {
		if marks, _ := os.ReadFile(filepath.Join(w.work, name)); len(marks) != want && (want != atMostOnce || len(marks) > 1) {
			w.t.Errorf("%s ran %d times, want %d", name, len(marks), want)
		}
		_ = os.Remove(filepath.Join(w.work, name)) // a call that was cut may have left none
	}
	w.check(w.lease.Close())
}
