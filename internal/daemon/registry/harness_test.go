package registry

import (
	"cmp"
	"context"
	"crypto/rand"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/store"
	"github.com/tend/tend/internal/files/config"
	"github.com/tend/tend/internal/keeper"
	"github.com/tend/tend/internal/sys/home"
	"github.com/tend/tend/internal/sys/tree"
)

// These tests are of policy, on virtual time: the store and logs are real, and the
// keeper is played by the test. Real processes are tested through the fronts.

// world is a keeper, and whichever daemon is running over it.
type world struct {
	*Registry
	t        *testing.T
	dir      home.Dir
	settings config.Settings

	mu      sync.Mutex
	link    *fakeLink
	runs    map[string]*fakeRun
	order   []string
	watches map[string]int64
}

type fakeRun struct {
	keeper.RunInfo
	spec     keeper.Spec
	probe    keeper.Probe
	input    string
	stubborn bool // it ignores TERM
	released bool
}

// fakeLink is one daemon's view of the keeper. Once cut, nothing that daemon does has an effect.
type fakeLink struct {
	w   *world
	cut bool
}

func simulate(t *testing.T, test func(*world), adjust ...func(*config.Settings)) {
	synctest.Test(t, func(t *testing.T) {
		w := &world{t: t, dir: home.Dir(t.TempDir()), settings: config.Default(), runs: map[string]*fakeRun{}, watches: map[string]int64{}}
		for _, f := range adjust {
			f(&w.settings)
		}
		w.must(w.dir.Prepare())
		w.boot()
		test(w)
		w.must(w.Shutdown(t.Context(), ""))
		w.kill()
	})
}

func (w *world) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

func (w *world) boot() {
	db, err := store.Open(w.dir.Store())
	w.must(err)
	w.mu.Lock()
	w.link = &fakeLink{w: w}
	w.Registry = New(Options{Home: w.dir, Settings: w.settings, Store: db, Keeper: w.link, KeeperLife: "life"})
	var held []keeper.RunInfo
	for _, id := range w.order {
		if !w.runs[id].released {
			held = append(held, w.runs[id].RunInfo)
		}
	}
	w.mu.Unlock()
	w.must(w.Recover(held))
	synctest.Wait()
}

// kill ends the daemon with no chance to store or do anything more.
func (w *world) kill() {
	synctest.Wait()
	w.mu.Lock()
	w.link.cut, w.link = true, nil
	w.mu.Unlock()
	w.Registry.mu.Lock()
	defer w.Registry.mu.Unlock()
	w.unstored = true
	w.must(w.Store.Close())
	for _, p := range w.all {
		if p.run != nil {
			p.run.cancel()
		}
		p.Life.Phase = api.Lost // so that its timers, which the bubble outlives, find nothing to do
	}
}

func (w *world) reboot() { w.kill(); w.boot() }

// notify must be called with w.mu held.
func (w *world) notify(n keeper.Notice) {
	if w.link != nil {
		go w.Notice(n)
	}
}

// current returns the newest run of a process.
func (w *world) current(p api.Process) *fakeRun {
	w.mu.Lock()
	defer w.mu.Unlock()
	var newest *fakeRun
	for _, id := range w.order {
		if strings.HasPrefix(id, p.ID+".") && len(w.runs[id].Meta) > 0 {
			newest = w.runs[id]
		}
	}
	return newest
}

// spawned returns the command of every run so far.
func (w *world) spawned() (commands []string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, id := range w.order {
		commands = append(commands, w.runs[id].spec.Command)
	}
	return commands
}

// block has a process's tree wait in a read of its input.
func (w *world) block(p api.Process) {
	run := w.current(p)
	w.mu.Lock()
	defer w.mu.Unlock()
	run.probe.Reading = true
}

func (w *world) print(p api.Process, text string) {
	file, err := os.OpenFile(p.LogPath, os.O_APPEND|os.O_WRONLY, 0)
	w.must(err)
	_, err = file.WriteString(text)
	w.must(cmp.Or(err, file.Close(), os.Chtimes(p.LogPath, time.Now(), time.Now())))
	w.mu.Lock()
	w.fire(p.LogPath)
	w.mu.Unlock()
	synctest.Wait()
}

func (w *world) fire(log string) {
	if offset, armed := w.watches[log]; armed && logEnd(log) > offset {
		delete(w.watches, log)
		w.notify(keeper.Notice{Kind: keeper.Output, Log: log, End: logEnd(log)})
	}
}

func (w *world) exit(p api.Process, code int) {
	run := w.current(p)
	w.mu.Lock()
	w.end(run, keeper.Exit{Code: &code})
	w.mu.Unlock()
	synctest.Wait()
}

func (w *world) end(run *fakeRun, exit keeper.Exit) {
	exit.Time, exit.LogEnd = time.Now(), logEnd(run.spec.Log)
	run.Exit = &exit
	w.notify(keeper.Notice{Kind: keeper.Exited, Run: run.Run, Exit: run.Exit})
}

func (w *world) pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func (l *fakeLink) Spawn(spec keeper.Spec) (keeper.Started, error) {
	w := l.w
	w.mu.Lock()
	defer w.mu.Unlock()
	if l.cut {
		return keeper.Started{}, keeper.ErrGone
	}
	if w.runs[spec.Run] == nil {
		file, err := os.OpenFile(spec.Log, os.O_CREATE|os.O_WRONLY, 0o600)
		if err != nil {
			return keeper.Started{}, err
		}
		file.Close()
		w.order = append(w.order, spec.Run)
		started := keeper.Started{PID: 1 << 30, Time: time.Now(), LogStart: logEnd(spec.Log)}
		run := &fakeRun{spec: spec, RunInfo: keeper.RunInfo{Started: started, Run: spec.Run, Mark: spec.Mark, Meta: spec.Meta}}
		w.runs[spec.Run] = run
		if code, isErrand := map[string]int{"true": 0, "false": 1}[spec.Command]; isErrand {
			w.end(run, keeper.Exit{Code: &code})
		}
	}
	return w.runs[spec.Run].Started, nil
}

func (l *fakeLink) Stop(id string, sig tree.Signal, grace time.Duration, _ []string) (keeper.Stopped, error) {
	w := l.w
	w.mu.Lock()
	defer w.mu.Unlock()
	run := w.runs[id]
	if run == nil || run.released {
		return keeper.Stopped{}, keeper.ErrUnknownRun
	}
	if run.stubborn || grace == 0 {
		w.mu.Unlock()
		time.Sleep(grace)
		w.mu.Lock()
		sig = tree.Kill
	}
	if l.cut {
		return keeper.Stopped{}, keeper.ErrGone
	}
	if run.Exit != nil {
		return keeper.Stopped{Exit: run.Exit}, nil
	}
	w.end(run, keeper.Exit{Signal: sig})
	return keeper.Stopped{Signal: sig, Exit: run.Exit}, nil
}

func (l *fakeLink) Input(id, _ string, data []byte, _ bool) (keeper.Typed, error) {
	l.w.mu.Lock()
	defer l.w.mu.Unlock()
	run := l.w.runs[id]
	run.input += string(data)
	return keeper.Typed{LogEnd: logEnd(run.spec.Log)}, nil
}

func (l *fakeLink) Probe(ids ...string) (map[string]keeper.Probe, error) {
	l.w.mu.Lock()
	defer l.w.mu.Unlock()
	probes := map[string]keeper.Probe{}
	for _, id := range ids {
		probes[id] = l.w.runs[id].probe
	}
	return probes, nil
}

func (l *fakeLink) Watch(log string, offset int64) error {
	l.w.mu.Lock()
	defer l.w.mu.Unlock()
	if earlier, armed := l.w.watches[log]; !armed || offset < earlier {
		l.w.watches[log] = offset
	}
	l.w.fire(log)
	return nil
}

func (l *fakeLink) Release(id string) error {
	l.w.mu.Lock()
	defer l.w.mu.Unlock()
	if run := l.w.runs[id]; !l.cut && run != nil && run.Exit != nil {
		run.released = true
	}
	return nil
}

func (*fakeLink) Signal(string, tree.Signal) error            { return nil }
func (*fakeLink) Post(string, []byte) error                   { return nil }
func (*fakeLink) Note(string, int64, []byte) error            { return nil }
func (*fakeLink) Resize(string, keeper.Size) error            { return nil }
func (*fakeLink) Members(...string) (map[string][]int, error) { return nil, nil }
func (*fakeLink) Strays() ([]int, error)                      { return nil, nil }

// client is a person, or an agent with a lease.
type client struct {
	w     *world
	id    api.Caller
	leave context.CancelFunc
	lease api.Lease
}

const grace = 2 * time.Minute

func (w *world) person() *client {
	return &client{w: w, id: api.Caller{Workspace: filepath.Dir(string(w.dir)), Owner: "ada"}}
}

func (w *world) agent(owner string) *client {
	c := w.person()
	c.id.Owner, c.id.Lease = owner, rand.Text()
	c.connect()
	return c
}

func (c *client) connect() {
	ctx, cancel := context.WithCancel(c.w.t.Context())
	c.leave = func() { cancel(); synctest.Wait() }
	go func(r *Registry) {
		_ = r.Hold(ctx, c.id, api.LeaseRequest{Grace: api.Duration(grace), Agent: true}, func(l api.Lease) error { c.lease = l; return nil })
	}(c.w.Registry)
	synctest.Wait()
}

// do makes a call, and acknowledges its result as a front would.
func do[Req, Res any](c *client, route func(context.Context, api.Caller, Req) (Res, error), req Req) Res {
	c.w.t.Helper()
	caller := c.id
	caller.Request = rand.Text()
	res, err := route(c.w.t.Context(), caller, req)
	c.w.must(err)
	if carrier, ok := any(&res).(interface{ Delivered() *api.Delivery }); ok {
		_, err = c.w.Ack(c.w.t.Context(), caller, carrier.Delivered().Receipt)
		c.w.must(err)
	}
	return res
}

func (c *client) start(name string, adjust ...func(*api.StartRequest)) api.Process {
	c.w.t.Helper()
	req := api.StartRequest{Spec: api.Spec{Name: name, Command: "run " + name}}
	for _, f := range adjust {
		f(&req)
	}
	p := do(c, c.w.Start, req).Process
	synctest.Wait()
	return p
}

// news returns the events that the client's next result carries, as lines.
func (c *client) news() string {
	var lines []string
	for _, event := range do(c, c.w.List, api.ListRequest{}).Events {
		lines = append(lines, event.String())
	}
	return strings.Join(lines, "\n")
}

// status gives a process's state, with its exit if it has one.
func (w *world) status(p api.Process) string {
	now, found := w.Get(p.ID)
	if !found {
		return "deleted"
	}
	if now.Exit != nil {
		return string(now.State) + ": " + now.Exit.String()
	}
	return string(now.State)
}

func equal[T comparable](w *world, what string, got, want T) {
	w.t.Helper()
	if got != want {
		w.t.Errorf("%s:\n got %#v\nwant %#v", what, got, want)
	}
}

func contains(w *world, what, got, want string) {
	w.t.Helper()
	if !strings.Contains(got, want) {
		w.t.Errorf("%s:\n got %q\nwant it to contain %q", what, got, want)
	}
}

// meanwhile runs a blocking call beside the test, and returns a way to get its result.
func meanwhile[T any](call func() T) func() T {
	done := make(chan T, 1)
	go func() { done <- call() }()
	synctest.Wait()
	return func() T { return <-done }
}

func seconds(n float64) api.Duration { return api.Seconds(n) }
