package adopt_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/adopt"
	"github.com/tend/tend/internal/daemon/backend"
	"github.com/tend/tend/internal/daemon/daemontest"
	"github.com/tend/tend/internal/daemon/hooks"
	"github.com/tend/tend/internal/daemon/service"
	"github.com/tend/tend/internal/sys/tree"
)

const grace = daemontest.Grace

// scene is a played daemon, on a machine whose processes a test spawns and ends.
type scene struct {
	*daemontest.World
	*machine
	adopter *adopt.Adopter
	hooks   *hooks.Table
	// terminal is the person's shell.
	terminal *process
}

type machine struct {
	marks bool

	mu      sync.Mutex
	table   map[int]*process
	lastPID int
	ticks   int64
	scans   int
}

type process struct {
	tree.Entry
	tree.Details
	m           *machine
	born        time.Time
	ignoresTerm bool
	ports       []int
	onExit      []func()
}

func play(t *testing.T, test func(*scene)) { playOn(t, &machine{marks: true}, test) }

func playOn(t *testing.T, m *machine, test func(*scene)) {
	t.Helper()
	m.table, m.lastPID = map[int]*process{}, 5000
	s := &scene{machine: m}
	daemontest.Simulate(t, func(*daemontest.World) {
		s.terminal = (&process{Entry: tree.Entry{PID: 1}, m: m}).spawn("-bash")
		s.terminal.Stdin = "/dev/pts/0"
		test(s)
	}, func(w *daemontest.World) {
		s.World = w
		w.Assemble = append(w.Assemble, func(svc *service.Service) {
			var err error
			s.hooks, err = hooks.Load(svc)
			w.Must(err)
			s.adopter, err = adopt.Load(svc.Registry, m, s.hooks.SpeakerOf)
			w.Must(err)
		})
	})
}

// spawn starts a child in the same session, which has its parent's mark, input and variables, and those given.
func (p *process) spawn(command string, variables ...string) *process {
	m := p.m
	m.mu.Lock()
	defer m.mu.Unlock()
	m.lastPID, m.ticks = m.lastPID+1, m.ticks+1
	args := strings.Fields(command)
	if strings.Contains(command, ": ") {
		args = []string{command} // a title
	}
	child := &process{
		Entry:   tree.Entry{PID: m.lastPID, Parent: p.PID, Session: p.Session, Start: m.ticks, Name: tree.Program(args[0]), Mark: p.Mark},
		Details: tree.Details{Args: args, Env: slices.Concat(variables, p.Env), Dir: "/project", Stdin: p.Stdin},
		m:       m, born: time.Now(),
	}
	m.table[child.PID] = child
	return child
}

// server starts a child on a pipe, as hosts start MCP servers.
func (p *process) server(command string, variables ...string) *process {
	child := p.spawn(command, variables...)
	child.Stdin = fmt.Sprintf("pipe:[%d]", child.PID)
	return child
}

// shell starts a command's shell as hosts do.
func (p *process) shell(variables ...string) *process {
	child := p.spawn("/bin/bash -c text", variables...)
	child.Session, child.Stdin = child.PID, "/dev/null"
	return child
}

// leave runs a command in the background of a shell that then exits.
func (p *process) leave(command string, variables ...string) *process {
	shell := p.shell(variables...)
	child := shell.spawn(command)
	shell.exit()
	return child
}

func (p *process) exit() {
	p.end()
	synctest.Wait()
}

func (p *process) end() {
	p.m.mu.Lock()
	defer p.m.mu.Unlock()
	delete(p.m.table, p.PID)
	for _, other := range p.m.table {
		if other.Parent == p.PID {
			other.Parent = 1
		}
	}
	for _, ended := range p.onExit {
		go ended()
	}
}

func (p *process) alive() bool { return p.m.find(p.Entry) != nil }

func (m *machine) find(e tree.Entry) *process {
	m.mu.Lock()
	defer m.mu.Unlock()
	if p := m.table[e.PID]; p != nil && p.Start == e.Start {
		return p
	}
	return nil
}

func (m *machine) HasMarks() bool { return m.marks }

func (m *machine) Lookup(pid int) (tree.Entry, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	p := m.table[pid]
	if p == nil {
		return tree.Entry{}, false
	}
	e := p.Entry
	e.Age = time.Since(p.born)
	return e, true
}

func (m *machine) Scan(wanted func(tree.Mark) bool) (found []tree.Entry) {
	m.mu.Lock()
	m.scans++
	pids := slices.Collect(maps.Keys(m.table))
	m.mu.Unlock()
	for _, pid := range pids {
		if e, ok := m.Lookup(pid); ok && wanted(e.Mark) {
			found = append(found, e)
		}
	}
	return found
}

func (m *machine) DetailsOf(pid int) tree.Details {
	m.mu.Lock()
	defer m.mu.Unlock()
	if p := m.table[pid]; p != nil {
		return p.Details
	}
	return tree.Details{}
}

func (m *machine) Remark(e tree.Entry, mark tree.Mark) bool {
	p := m.find(e)
	m.mu.Lock()
	defer m.mu.Unlock()
	if p == nil || p.Mark != e.Mark || !m.marks {
		return false
	}
	p.Mark = mark
	return true
}

func (m *machine) Send(e tree.Entry, sig tree.Signal) {
	if p := m.find(e); p != nil && (sig == tree.Kill || !p.ignoresTerm) {
		p.end()
	}
}

func (m *machine) AwaitExit(e tree.Entry, ended func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if p := m.table[e.PID]; p != nil && p.Start == e.Start {
		p.onExit = append(p.onExit, ended)
	} else {
		go ended()
	}
}

func (m *machine) SandboxPorts(pids []int) (ports []int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, pid := range pids {
		if p := m.table[pid]; p != nil {
			ports = append(ports, p.ports...)
		}
	}
	return ports
}

func (m *machine) Gather(_ backend.Want, pids []int) backend.Facts { return backend.Facts{PIDs: pids} }

// host is a host's process, with the lease of its "tend mcp".
type host struct {
	*process
	*daemontest.Client
	mcp *process
}

// attach has a process start "tend mcp --adopt" as the given client, and returns the refusal, if any.
func (s *scene) attach(p *process, client string, variables ...string) (host, error) {
	h := host{p, s.Agent(client), p.server("/usr/bin/tend mcp --adopt", variables...)}
	req := api.AttachRequest{Speaker: api.Speaker{Host: p.PID, Boot: "boot"}, Client: client, Adopt: h.mcp.PID, Grace: api.Duration(grace)}
	s.Must(s.hooks.Attach(h.Caller, req))
	defer synctest.Wait()
	return h, s.adopter.Attach(h.Caller, req)
}

func (s *scene) adopted(p *process, client string, variables ...string) host {
	s.T.Helper()
	h, err := s.attach(p, client, variables...)
	s.Must(err)
	return h
}

func (s *scene) claude(variables ...string) host {
	return s.adopted(s.terminal.spawn("claude"), "claude-code", variables...)
}

func (h host) quit() {
	h.exit()
	h.mcp.exit()
	h.Leave()
}

func (s *scene) hook(h host, session string, moment api.Moment) {
	s.adopter.OnHook(h.Caller, api.HookRequest{Speaker: api.Speaker{Host: h.PID, Boot: "boot", Session: session}, Moment: moment})
	synctest.Wait()
}

func (s *scene) rows() []api.Process {
	return daemontest.Do(s.Person(), s.List, api.ListRequest{}).Processes
}

func (s *scene) commands() (commands []string) {
	for _, p := range s.rows() {
		commands = append(commands, p.Command)
	}
	return commands
}

func (s *scene) row(p *process) api.Process {
	s.T.Helper()
	all := s.rows()
	i := slices.IndexFunc(all, func(row api.Process) bool { return row.PID == p.PID })
	if i < 0 {
		s.T.Fatalf("%q is not among %q", p.Args, s.commands())
	}
	return all[i]
}

func (s *scene) stop(c *daemontest.Client, req api.StopRequest) api.StopResult {
	return daemontest.Do(c, s.Stop, req)
}

// outlast lets the grace time pass, and then the time that a stop may take.
func (s *scene) outlast() { s.Pass(grace + time.Minute) }

func (s *scene) wantAlive(want bool, processes ...*process) {
	s.T.Helper()
	for _, p := range processes {
		if p.alive() != want {
			s.T.Errorf("%q: alive is %v, want %v", p.Args, !want, want)
		}
	}
}

func (m *machine) scanCount() int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.scans
}
