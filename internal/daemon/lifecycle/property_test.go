package lifecycle

import (
	"encoding/json"
	"flag"
	"os"
	"reflect"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/tend/tend/api"
)

func TestMain(m *testing.M) {
	// The same cases every time, unless the command line asks for others.
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.checks", "1000")
	os.Exit(m.Run())
}

// anyEvent draws an event whether or not it makes sense now, mostly for the current run.
func anyEvent(t *rapid.T, current int) Event {
	run := current - rapid.SampledFrom([]int{0, 0, 0, 0, 1}).Draw(t, "runs ago")
	maybe := rapid.Bool().Draw(t, "flag")
	exit := rapid.SampledFrom([]api.Exit{code(0), code(1), {Signal: "SIGKILL"}}).Draw(t, "exit")
	return rapid.SampledFrom([]Event{
		Created{}, Admitted{}, Admitted{}, Refused{Reason: api.ReasonDependency}, SpawnFailed{Run: run}, Exited{Run: run, Exit: exit, Leftovers: maybe},
		TreeEnded{Run: run, Survivors: maybe}, Emptied{run}, TimerElapsed{run}, TimeoutLifted{}, MemoryExceeded{Run: run}, HealthFailed{run},
		Vanished{Run: run}, Recovered{}, stop, force, restart, lapse, shutdown,
	}).Draw(t, "event")
}

func TestAnySequenceKeepsThePromises(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		l := begin(Policy{
			Restart: rapid.SampledFrom([]api.RestartPolicy{"", api.RestartOnFailure, api.RestartAlways}).Draw(t, "restart"),
			Watch:   rapid.Bool().Draw(t, "watch"),
			Timeout: rapid.SampledFrom([]time.Duration{0, time.Minute}).Draw(t, "timeout"),
		}, Created{})
		unwanted := false // the latest request was for a stop

		for range rapid.IntRange(1, 60).Draw(t, "events") {
			l.now = l.now.Add(time.Duration(rapid.IntRange(0, 100).Draw(t, "seconds")) * time.Second)
			before, event := l.State, anyEvent(t, l.Run)
			stored := encode(t, before)
			l.feed(event)
			if request, ok := event.(StopRequested); ok {
				unwanted = !request.Again
			}
			if encode(t, before) != stored {
				t.Fatal("Step changed its argument")
			}

			// A daemon that reads the state back must decide as one that never died.
			var reread State
			if err := json.Unmarshal([]byte(stored), &reread); err != nil {
				t.Fatal(err)
			}
			if again, actions := Step(l.policy, reread, event, l.now); encode(t, again) != encode(t, l.State) || !reflect.DeepEqual(actions, l.actions) {
				t.Fatalf("from the stored state: %+v %v, want %+v %v", again, actions, l.State, l.actions)
			}

			run, aboutRun := runOf(event)
			_, treeEnded := event.(TreeEnded)
			exit, exited := event.(Exited)
			launched, due := l.Run != before.Run, l.Phase == api.Pending && before.Phase != api.Pending
			_, admitted := event.(Admitted)
			for promise, broken := range map[string]bool{
				"a stale event changes nothing":     aboutRun && run != before.Run && (encode(t, l.State) != stored || l.actions != nil),
				"nothing starts after a stop":       (due || launched) && unwanted,
				"runs never overlap":                due && before.Tree && !treeEnded,
				"every run passes the gates":        launched && (before.Phase != api.Pending || !admitted),
				"a new run is spawned":              launched && !slices.Contains(l.actions, Action(Spawn{})),
				"stopping has an intent":            l.Phase == api.Stopping && l.Stop == nil,
				"stopping is waiting for something": l.Phase == api.Stopping && before.Phase != api.Stopping && !slices.ContainsFunc(l.actions, is[EndTree]),
				"backoff has a timer":               l.Phase == api.Backoff && l.Due.IsZero(),
				"an end has an exit and a time":     l.Phase.Ended() && (l.Exit == nil || l.Ended.IsZero()),
				"an end is announced":               l.Phase.Ended() && !before.Phase.Ended() && !slices.ContainsFunc(l.actions, is[Announce]),
				"an end is announced only once":     l.Phase.Ended() && before.Phase.Ended() && slices.ContainsFunc(l.actions, is[Announce]),
				"no code is invented":               codeOf(l.Exit) != nil && codeOf(l.Exit) != codeOf(before.Exit) && (!exited || codeOf(l.Exit) != exit.Exit.Code),
				"restarts count the later runs":     l.Restarts != max(0, l.Run-1),
			} {
				if broken {
					t.Fatalf("broken: %s\n%+v\n+ %#v\n= %+v %v", promise, before, event, l.State, l.actions)
				}
			}
		}

		// From anywhere, a stop and its answer end it.
		l.feed(stop, TreeEnded{Run: l.Run})
		if !l.Phase.Ended() || l.Tree || l.Stop != nil {
			t.Fatalf("after a stop: %+v", l.State)
		}
	})
}

func is[T Action](action Action) bool {
	_, ok := action.(T)
	return ok
}

func codeOf(exit *api.Exit) *int {
	if exit == nil {
		return nil
	}
	return exit.Code
}

func encode(t *rapid.T, state State) string {
	text, err := json.Marshal(state)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}
