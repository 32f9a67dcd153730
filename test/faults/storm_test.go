//go:build linux

package faults

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tend/tend"
	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/testenv"
)

var (
	seed     = flag.Uint64("seed", 1, "seeds the storm and the odd requests")
	kills    = flag.Int("kills", 60, "how often the storm kills the daemon")
	requests = flag.Int("requests", 1000, "how many odd requests are sent")
)

const (
	stormClients = 6
	// standing is how many processes run from before the storm until after it.
	standing              = 100
	killsBetweenFullDisks = 25
)

// storm is several clients at work while their daemon is killed, frozen and replaced.
// The seed fixes each client's jobs and the order of the faults; the scheduler adds the rest.
type storm struct {
	*rig
	// calls counts answered calls. Faults are paced by it, so a slow machine makes no less progress between them.
	calls  atomic.Int64
	jobs   atomic.Int64
	ledger ledger
	// grace is that of the clients' leases.
	grace api.Duration
	// roomy is read-locked by each job that counts on room on the disk.
	roomy sync.RWMutex
}

// newStorm starts tend and the agent that all workers share.
func newStorm(t *testing.T, binary string) *storm {
	t.Logf("seed %d", *seed)
	home := testenv.Home(t)
	if testenv.Isolated() {
		home = mountDisk(t, stormDisk)
	}
	s := &storm{rig: rigAt(t, home, binary), grace: api.Forever}
	t.Cleanup(func() {
		if log, _ := os.ReadFile(s.path("daemon.log")); t.Failed() {
			t.Logf("the end of daemon.log:\n%s", log[max(0, len(log)-4000):])
		}
	})
	s.configure("limits.ended = 600\nrestart.delay = 0.001\n")
	bystander(t)
	s.write(filepath.Join(s.work, "mirror.sh"), mirror)
	s.write(s.path("agent-manifest.json"), `{"manifest_version": 1, "agents": [{"id": "mirror", "command": "sh", "args": ["mirror.sh"]}]}`)
	_, err := s.CallAgent(s.ctx(), api.AgentCallRequest{ID: "mirror", Method: "first"})
	s.check(err)
	s.startSpec(s.server("site")) // so that the proxy listens throughout
	return s
}

func TestStorm(t *testing.T) {
	t.Parallel()
	s := newStorm(t, install(t, filepath.Join(t.TempDir(), "tend"), 0))
	population := newTag()
	before := []api.Process{s.show("mirror"), s.show("site")}
	for i := range standing {
		before = append(before, s.start(fmt.Sprint("standing-", i), "exec "+population.sleep()))
	}
	keeper := s.status().KeeperPID
	keeperHad := descriptors(keeper)
	stopListening := s.ledger.listen(s.client(tend.Options{}), t)

	var tally faults
	s.during(t, "storm", stormClients, func(busy func() bool) { tally = s.inflict(busy) })

	// The last daemon is too young to have leaked, so it is given a calm spell of the same work.
	calm := s.idleUse()
	s.during(t, "calm", stormClients, func(busy func() bool) {
		for enough := s.jobs.Load() + 60; busy() && s.jobs.Load() < enough; {
			time.Sleep(time.Millisecond)
		}
	})
	if t.Failed() {
		return
	}
	s.ledger.audit(s.rig, stopListening)
	testenv.Eventually(t, fmt.Sprintf("the daemon is back to %+v", calm), func() bool {
		now := s.use()
		return now.goroutines <= calm.goroutines && now.descriptors <= calm.descriptors
	})
	testenv.Eventually(t, fmt.Sprint("the keeper is back to ", keeperHad, " descriptors"), func() bool { return descriptors(keeper) <= keeperHad })

	for _, p := range before {
		if now := s.show(p.Name); now.State != api.Running || now.PID != p.PID || !alive(p.PID) {
			t.Errorf("%s had pid %d, and is now %s with pid %d", p.Name, p.PID, now.State, now.PID)
		}
	}
	if status, strays := s.status(), s.list().Strays; status.Live != len(before) || status.KeeperPID != keeper || len(strays) > 0 {
		t.Errorf("the storm left %+v, and the strays %v", status, strays)
	}
	s.check(s.Shutdown(s.ctx(), api.ShutdownRequest{Confirmed: true}))
	population.gone(t)
	t.Logf("%+v; %d jobs, %d calls, %d events", tally, s.jobs.Load(), s.calls.Load(), len(s.ledger.heard))
}

// during keeps the clients at work until weather returns. busy turns false if one has failed.
func (s *storm) during(t *testing.T, spell string, count int, weather func(busy func() bool)) {
	var over atomic.Bool
	var clients sync.WaitGroup
	defer clients.Wait()
	defer over.Store(true)
	for i := range count {
		clients.Go(func() {
			t.Run(fmt.Sprint(spell, i), func(t *testing.T) {
				defer over.Store(true)
				w := s.newWorker(t, fmt.Sprint(spell, i), uint64(i))
				for !over.Load() && !t.Failed() {
					w.doJob()
				}
				w.settle()
			})
		})
	}
	weather(func() bool { return !over.Load() })
}

type faults struct{ kills, killsAtStart, freezes, upgrades, restarts, fullDisks int }

func (s *storm) inflict(busy func() bool) (done faults) {
	random := rand.New(rand.NewPCG(*seed, 1<<32))
	moment := func(most time.Duration) { time.Sleep(time.Duration(random.Int64N(int64(most)))) }
	builds := s.t.TempDir()
	for done.kills < *kills && busy() {
		status := s.status()
		for due := s.calls.Load() + random.Int64N(12); s.calls.Load() < due && busy(); {
			time.Sleep(time.Millisecond)
		}
		moment(3 * time.Millisecond)

		switch fault := random.IntN(20); {
		case done.kills >= done.fullDisks*killsBetweenFullDisks && testenv.Isolated():
			done.fullDisks++
			done.kills += s.fillDisk(random)
		case fault == 0:
			done.upgrades++
			binary := install(s.t, filepath.Join(builds, fmt.Sprint(done.upgrades)), done.upgrades)
			newer := s.client(tend.Options{Binary: binary, Version: release(done.upgrades)})
			if now, err := newer.Status(s.ctx()); err != nil || now.Version != release(done.upgrades) {
				s.t.Fatalf("an upgrade to %s gave %+v, %v", release(done.upgrades), now, err)
			}
			newer.Close()
			_ = os.Remove(filepath.Join(builds, fmt.Sprint(done.upgrades-1))) // the first has none before it
		case fault == 1:
			done.restarts++
			_, err := s.RestartDaemon(s.ctx())
			s.check(err)
		case fault < 4:
			done.freezes++
			s.freeze(status.DaemonPID)
			moment(100 * time.Millisecond)
			thaw(status.DaemonPID)
		default:
			if fault < 7 { // calls and exits pile up, and then it dies with them unread
				done.freezes++
				s.freeze(status.DaemonPID)
				moment(50 * time.Millisecond)
			}
			done.kills++
			kill(status.DaemonPID)
			s.awaitDeath(status.DaemonPID)
			if fault >= 16 {
				next := s.nextDaemon(status.KeeperPID)
				moment(40 * time.Millisecond)
				done.kills, done.killsAtStart = done.kills+1, done.killsAtStart+1
				kill(next)
				s.awaitDeath(next)
			}
		}
	}
	return done
}

// nextDaemon finds a daemon that may not answer yet.
func (s *storm) nextDaemon(keeper int) (pid int) {
	testenv.Eventually(s.t, "there is a new daemon", func() bool {
		for _, pid = range serving(s.home) {
			if pid != keeper && strings.HasSuffix(procFile(pid, "cmdline"), "\x00run\x00") {
				return true
			}
		}
		return false
	})
	return pid
}

type use struct{ goroutines, descriptors int }

func (s *storm) use() use {
	status := s.status()
	return use{status.Goroutines, descriptors(status.DaemonPID)}
}

// idleUse returns what a new daemon holds before any work.
func (s *storm) idleUse() use {
	s.killDaemon()
	least := s.use()
	for range 20 { // a call's own goroutines come and go
		now := s.use()
		least = use{min(least.goroutines, now.goroutines), min(least.descriptors, now.descriptors)}
	}
	// The listener's stream may not be back yet. It takes a connection, and a goroutine at each end of that.
	return use{least.goroutines + 2, least.descriptors + 1}
}

// ledger compares the events that happened with those that one stream was told of.
type ledger struct {
	mu       sync.Mutex
	expected map[string]story // by process id
	heard    []api.Event
}

// story is the events of one process.
type story struct {
	types   string // in order, without matches
	matches int
}

func (l *ledger) expect(p api.Process, matches int, types ...api.EventType) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.expected == nil {
		return // nobody listens
	}
	told := story{matches: matches}
	for _, kind := range types {
		told.types += string(kind) + " "
	}
	l.expected[p.ID] = told
}

func (l *ledger) listen(c *tend.Client, t *testing.T) (stop func()) {
	l.expected = map[string]story{}
	ctx, cancel := context.WithCancel(t.Context())
	var listening sync.WaitGroup
	listening.Go(func() {
		for event, err := range c.Events(ctx, api.EventsRequest{After: new(int64), Follow: true}) {
			if err != nil {
				if ctx.Err() == nil {
					t.Errorf("the stream of events broke: %v", err)
				}
				return
			}
			if event.Seq == 0 {
				continue // an agent's passing remark, which is neither stored nor promised
			}
			l.mu.Lock()
			l.heard = append(l.heard, event)
			l.mu.Unlock()
		}
	})
	t.Cleanup(listening.Wait)
	return func() {
		cancel()
		listening.Wait()
	}
}

func (l *ledger) audit(r *rig, stopListening func()) {
	last := r.start("last", "true")
	testenv.Eventually(r.t, "the stream has caught up", func() bool {
		l.mu.Lock()
		defer l.mu.Unlock()
		event := l.heard[len(l.heard)-1]
		return event.Process == last.ID && event.Type == api.EventExited
	})
	stopListening()

	stories := map[string]story{}
	for i, event := range l.heard {
		if event.Seq != l.heard[0].Seq+int64(i) {
			r.t.Fatalf("after event %d came %d", l.heard[i-1].Seq, event.Seq)
		}
		told := stories[event.Process]
		switch event.Type {
		case api.EventMatch:
			told.matches += len(event.Lines) + event.Dropped
		case api.EventPrompt: // whether one is noticed depends on the pace
		default:
			told.types += string(event.Type) + " "
		}
		stories[event.Process] = told
	}
	for id, want := range l.expected {
		if stories[id] != want {
			r.t.Errorf("the events of %s were %+v, want %+v", id, stories[id], want)
		}
	}
}
