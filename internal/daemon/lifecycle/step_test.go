package lifecycle

import (
	"reflect"
	"testing"
	"time"

	"github.com/tend/tend/api"
)

var epoch = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

var backoff = Backoff{Delay: time.Second, MaxDelay: 4 * time.Second, Limit: 3, Window: time.Minute, Streak: 5, Stable: 5 * time.Minute}

// life drives a state through events, on a clock of its own.
type life struct {
	State
	policy  Policy
	now     time.Time
	actions []Action
}

func begin(policy Policy, events ...Event) *life {
	policy.Backoff = backoff
	l := &life{policy: policy, now: epoch}
	l.feed(events...)
	return l
}

func (l *life) feed(events ...Event) {
	for _, event := range events {
		l.State, l.actions = Step(l.policy, l.State, event, l.now)
	}
}

func code(n int) api.Exit { return api.Exit{Code: &n} }

var (
	stop     = StopRequested{Reason: api.ReasonRequested, By: "ada"}
	force    = StopRequested{Reason: api.ReasonRequested, By: "bob", Force: true}
	restart  = StopRequested{Reason: api.ReasonRequested, By: "ada", Again: true}
	lapse    = StopRequested{Reason: api.ReasonLeaseEnded}
	shutdown = StopRequested{Reason: api.ReasonShutdown}
	term     = Exited{Run: 1, Exit: api.Exit{Signal: "SIGTERM"}}
	crash    = Exited{Run: 1, Exit: code(1)}
	litter   = Exited{Run: 1, Exit: code(0), Leftovers: true}

	onFailure = Policy{Restart: api.RestartOnFailure}
)

func TestTransitions(t *testing.T) {
	announce := func(kind api.EventType) []Action { return []Action{Announce{kind}} }
	for _, c := range []struct {
		name    string
		policy  Policy
		events  []Event
		phase   api.State
		exit    string
		actions []Action // of the last event
	}{
		{"a start spawns", Policy{}, []Event{Created{}, Admitted{}}, api.Running, "", []Action{Spawn{}}},
		{"a timeout is armed with the run", Policy{Timeout: time.Hour}, []Event{Created{}, Admitted{}}, api.Running, "", []Action{Spawn{}, ArmTimer{time.Hour}}},
		{"a start waits at the gates", Policy{}, []Event{Created{}}, api.Pending, "", nil},
		{"a restart waits at the gates too", Policy{}, []Event{Created{}, Admitted{}, restart, term, TreeEnded{Run: 1}}, api.Pending, "", nil},
		{"and so does the run after a crash", onFailure, []Event{Created{}, Admitted{}, crash, TimerElapsed{1}}, api.Pending, "", nil},
		{"a failed dependency fails it", Policy{}, []Event{Created{}, Refused{api.ReasonDependency, "db exited"}}, api.Failed, "dependency: db exited", announce(api.EventStartFailed)},
		{"a pending process stops at once", Policy{}, []Event{Created{}, stop}, api.Stopped, "requested by ada", announce(api.EventStopped)},
		{"a failed spawn is not retried", onFailure, []Event{Created{}, Admitted{}, SpawnFailed{1, "no pty"}}, api.Failed, "spawn: no pty", announce(api.EventStartFailed)},

		{"an exit keeps its code", Policy{}, []Event{Created{}, Admitted{}, crash}, api.Exited, "code 1", announce(api.EventExited)},
		{"someone else's signal is an exit", Policy{}, []Event{Created{}, Admitted{}, term}, api.Exited, "SIGTERM", announce(api.EventExited)},
		{"success is no failure", onFailure, []Event{Created{}, Admitted{}, Exited{Run: 1, Exit: code(0)}}, api.Exited, "code 0", announce(api.EventExited)},
		{"always restarts after success", Policy{Restart: api.RestartAlways}, []Event{Created{}, Admitted{}, Exited{Run: 1, Exit: code(0)}}, api.Backoff, "code 0", []Action{ArmTimer{time.Second}, Announce{api.EventRestarting}}},
		{"a timeout binds leftovers", Policy{Timeout: time.Hour}, []Event{Created{}, Admitted{}, litter, TimerElapsed{1}}, api.Exited, "code 0", []Action{EndTree{Spare: true}}},
		{"also under a new daemon", Policy{Timeout: time.Hour}, []Event{Created{}, Admitted{}, litter, Recovered{}}, api.Exited, "code 0", []Action{ArmTimer{time.Hour}}},
		{"but not once they have ended", Policy{Timeout: time.Hour}, []Event{Created{}, Admitted{}, litter, Emptied{1}, TimerElapsed{1}}, api.Exited, "code 0", nil},
		{"a memory limit binds leftovers", Policy{}, []Event{Created{}, Admitted{}, litter, MemoryExceeded{Run: 1}}, api.Exited, "code 0", []Action{EndTree{Force: true, Spare: true}}},

		{"a stop ends the tree", Policy{}, []Event{Created{}, Admitted{}, stop}, api.Stopping, "", []Action{EndTree{}}},
		{"the leader's exit doesn't finish a stop", Policy{}, []Event{Created{}, Admitted{}, stop, term}, api.Stopping, "SIGTERM", nil},
		{"a stop is no crash", onFailure, []Event{Created{}, Admitted{}, stop, term, TreeEnded{Run: 1}}, api.Stopped, "requested by ada, SIGTERM", announce(api.EventStopped)},
		{"a second stop joins the first", Policy{}, []Event{Created{}, Admitted{}, stop, stop}, api.Stopping, "", nil},
		{"force hastens a stop", Policy{}, []Event{Created{}, Admitted{}, stop, force}, api.Stopping, "", []Action{EndTree{Force: true}}},
		{"the first to ask is recorded", Policy{}, []Event{Created{}, Admitted{}, stop, force, TreeEnded{Run: 1}}, api.Stopped, "requested by ada", announce(api.EventStopped)},
		{"a lease's end spares shared servers", Policy{}, []Event{Created{}, Admitted{}, lapse}, api.Stopping, "", []Action{EndTree{Spare: true}}},
		{"a request then spares nothing", Policy{}, []Event{Created{}, Admitted{}, lapse, stop}, api.Stopping, "", []Action{EndTree{}}},
		{"leftovers are stopped, and the exit stands", Policy{}, []Event{Created{}, Admitted{}, litter, stop}, api.Exited, "code 0", []Action{EndTree{}}},
		{"an emptied tree needs no stop", Policy{}, []Event{Created{}, Admitted{}, litter, Emptied{1}, stop}, api.Exited, "code 0", nil},

		{"a restart runs again", Policy{}, []Event{Created{}, Admitted{}, restart, term, TreeEnded{Run: 1}, Admitted{}}, api.Running, "", []Action{Spawn{}}},
		{"a restart clears leftovers first", Policy{}, []Event{Created{}, Admitted{}, litter, restart}, api.Stopping, "code 0", []Action{EndTree{}}},
		{"a stop cancels a restart", Policy{}, []Event{Created{}, Admitted{}, restart, stop, TreeEnded{Run: 1}}, api.Stopped, "requested by ada", announce(api.EventStopped)},
		{"a restart can't cancel a shutdown", Policy{}, []Event{Created{}, Admitted{}, shutdown, restart, TreeEnded{Run: 1}}, api.Stopped, "shutdown", announce(api.EventStopped)},
		{"a stop cancels a backoff", onFailure, []Event{Created{}, Admitted{}, crash, stop, TimerElapsed{1}}, api.Stopped, "requested by ada, code 1", nil},
		{"a late exit is not the next run's", Policy{}, []Event{Created{}, Admitted{}, restart, TreeEnded{Run: 1}, Admitted{}, crash}, api.Running, "", nil},
		{"nor is an old timer", Policy{Timeout: time.Hour}, []Event{Created{}, Admitted{}, restart, TreeEnded{Run: 1}, Admitted{}, TimerElapsed{1}}, api.Running, "", nil},

		{"a timeout stops it for good", Policy{Restart: api.RestartAlways, Timeout: time.Hour}, []Event{Created{}, Admitted{}, TimerElapsed{1}, term, TreeEnded{Run: 1}}, api.Stopped, "timeout, SIGTERM", announce(api.EventStopped)},
		{"a lifted timeout does nothing", Policy{Timeout: time.Hour}, []Event{Created{}, Admitted{}, TimeoutLifted{}, TimerElapsed{1}}, api.Running, "", nil},
		{"a memory limit gives no grace", Policy{}, []Event{Created{}, Admitted{}, MemoryExceeded{Run: 1}}, api.Stopping, "", []Action{EndTree{Force: true}}},
		{"a failed health check alone is only announced", Policy{}, []Event{Created{}, Admitted{}, HealthFailed{1}}, api.Running, "", announce(api.EventUnhealthy)},
		{"with restarts it is a crash", onFailure, []Event{Created{}, Admitted{}, HealthFailed{1}, term, TreeEnded{Run: 1}}, api.Backoff, "unhealthy, SIGTERM", []Action{ArmTimer{time.Second}, Announce{api.EventCrashed}}},

		{"no exit is invented for a lost run", onFailure, []Event{Created{}, Admitted{}, Vanished{Run: 1}}, api.Lost, "", announce(api.EventLost)},
		{"a saved exit outlives the keeper", onFailure, []Event{Created{}, Admitted{}, Vanished{1, new(code(7))}}, api.Exited, "code 7", announce(api.EventExited)},
		{"a new daemon makes sure of the spawn", Policy{}, []Event{Created{}, Admitted{}, Recovered{}}, api.Running, "", []Action{Spawn{}}},
		{"and finishes a stop", Policy{}, []Event{Created{}, Admitted{}, force, Recovered{}}, api.Stopping, "", []Action{EndTree{Force: true}}},
		{"and a stop of leftovers", Policy{}, []Event{Created{}, Admitted{}, litter, stop, Recovered{}}, api.Exited, "code 0", []Action{EndTree{}}},
	} {
		t.Run(c.name, func(t *testing.T) {
			l := begin(c.policy, c.events...)
			exit := ""
			if l.Exit != nil {
				exit = l.Exit.String()
			}
			if l.Phase != c.phase || exit != c.exit || !reflect.DeepEqual(l.actions, c.actions) {
				t.Errorf("got %s (%s) %#v\nwant %s (%s) %#v", l.Phase, exit, l.actions, c.phase, c.exit, c.actions)
			}
		})
	}
}

// crashEvery crashes each run after it has lived so long, and returns the delays until it gives up.
func crashEvery(l *life, lived time.Duration, most int) (delays []time.Duration) {
	for range most {
		l.now = l.now.Add(lived)
		l.feed(Exited{Run: l.Run, Exit: code(1), Error: "error of run " + string(rune('0'+l.Run))})
		if l.Phase != api.Backoff {
			break
		}
		delays = append(delays, l.Due.Sub(l.now))
		l.now = l.Due
		l.feed(TimerElapsed{l.Run}, Admitted{})
	}
	return delays
}

func TestCrashLoops(t *testing.T) {
	const s = time.Second
	for _, c := range []struct {
		name   string
		lived  time.Duration
		delays []time.Duration
		phase  api.State
	}{
		{"quick crashes fill the window", 0, []time.Duration{s, 2 * s, 4 * s}, api.Failed},
		{"slow crashes make a streak", 25 * s, []time.Duration{s, 2 * s, 4 * s, 4 * s}, api.Failed},
		{"rare crashes go on", 6 * time.Minute, []time.Duration{s, s, s, s, s, s, s}, api.Running},
	} {
		t.Run(c.name, func(t *testing.T) {
			l := begin(onFailure, Created{}, Admitted{})
			if delays := crashEvery(l, c.lived, 7); !reflect.DeepEqual(delays, c.delays) || l.Phase != c.phase {
				t.Fatalf("got %v and %s, want %v and %s", delays, l.Phase, c.delays, c.phase)
			}
			if want := "crash_loop, code 1: error of run 1"; c.phase == api.Failed && l.Exit.String() != want {
				t.Errorf("exit is %q, want %q", l.Exit, want)
			}
		})
	}
}

func TestCleanExitsArePacedButNeverGivenUpOn(t *testing.T) {
	const s = time.Second
	for lived, want := range map[time.Duration][]time.Duration{
		0:                       {s, 2 * s, 4 * s, 4 * s, 4 * s, 4 * s, 4 * s},
		1500 * time.Millisecond: {s, s, s, s, s, s, s},
	} {
		l := begin(Policy{Restart: api.RestartAlways}, Created{}, Admitted{})
		var delays []time.Duration
		for range want {
			l.now = l.now.Add(lived)
			l.feed(Exited{Run: l.Run, Exit: code(0)})
			delays, l.now = append(delays, l.Due.Sub(l.now)), l.Due
			l.feed(TimerElapsed{l.Run}, Admitted{})
		}
		if !reflect.DeepEqual(delays, want) || l.Phase != api.Running {
			t.Errorf("runs of %v: got %v and %s, want %v and running", lived, delays, l.Phase, want)
		}
	}
}

func TestRestartForgivesCrashes(t *testing.T) {
	l := begin(onFailure, Created{}, Admitted{})
	before := crashEvery(l, 0, 9)
	l.feed(restart, Admitted{})
	if after := crashEvery(l, 0, 9); !reflect.DeepEqual(before, after) {
		t.Errorf("delays after a restart are %v, want %v as at first", after, before)
	}
}

func TestRecoveryBoundsTimers(t *testing.T) {
	for _, c := range []struct{ jump, want time.Duration }{
		{20 * time.Minute, 40 * time.Minute},
		{48 * time.Hour, 0},
		{-48 * time.Hour, time.Hour},
	} {
		l := begin(Policy{Timeout: time.Hour}, Created{}, Admitted{})
		l.now = l.now.Add(c.jump)
		l.feed(Recovered{})
		if want := []Action{Spawn{}, ArmTimer{c.want}}; !reflect.DeepEqual(l.actions, want) {
			t.Errorf("%v later: got %v, want %v", c.jump, l.actions, want)
		}
	}
}
