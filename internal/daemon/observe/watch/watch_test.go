package watch_test

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/backend"
	"github.com/tend/tend/internal/daemon/daemontest"
	"github.com/tend/tend/internal/daemon/observe/watch"
	"github.com/tend/tend/internal/daemon/service"
	"github.com/tend/tend/internal/sys/filewatch"
)

const ms = time.Millisecond

// world adds a played disk, on which a tree with globs holds the files below src.
type world struct {
	*daemontest.World
	agent *daemontest.Client

	mu      sync.Mutex
	trees   []*tree
	edited  map[string]time.Time
	failure error
	// datesLate has a change dated when it is noticed, as a removal is, or any change where dates are coarse.
	datesLate bool
}

type tree struct {
	w       *world
	options filewatch.Options
	changed func([]filewatch.Change)
	// delayed holds the changes whose notifications are still on their way.
	delayed []filewatch.Change
}

func simulate(t *testing.T, test func(*world)) {
	w := &world{edited: map[string]time.Time{}}
	daemontest.Simulate(t, func(played *daemontest.World) {
		w.agent = played.Agent("agent")
		test(w)
	}, func(played *daemontest.World) {
		w.World = played
		played.Assemble = append(played.Assemble, func(s *service.Service) { s.Watchers.Open = w.open })
	})
}

func (w *world) open(o filewatch.Options, changed func([]filewatch.Change)) (backend.Files, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	t := &tree{w: w, options: o, changed: changed}
	w.trees = append(w.trees, t)
	return t, nil
}

func (t *tree) change(name string, at time.Time) []filewatch.Change {
	if len(t.options.Globs) > 0 && !strings.HasPrefix(name, "src/") {
		return nil
	}
	return []filewatch.Change{{Path: filepath.Join(filewatch.Resolve(t.options.Workspace), name), At: at}}
}

func (t *tree) Sync() error {
	t.w.mu.Lock()
	changes, err := t.delayed, t.w.failure
	t.delayed = nil
	if t.w.datesLate {
		for i := range changes {
			changes[i].At = time.Now()
		}
	}
	t.w.mu.Unlock()
	if len(changes) > 0 {
		t.changed(changes)
	}
	return err
}

func (t *tree) Since(after time.Time) (changes []filewatch.Change) {
	t.w.mu.Lock()
	defer t.w.mu.Unlock()
	for name, at := range t.w.edited {
		if at.After(after) {
			changes = append(changes, t.change(name, at)...)
		}
	}
	return changes
}

func (*tree) Census() uint64 { return 0 }
func (*tree) Polling() error { return nil }

func (t *tree) Close() {
	t.w.mu.Lock()
	defer t.w.mu.Unlock()
	t.w.trees = slices.DeleteFunc(t.w.trees, func(other *tree) bool { return other == t })
}

// editUnnoticed changes a file, and returns the trees that have yet to hear of it.
func (w *world) editUnnoticed(name string) []*tree {
	w.Pass(ms)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.edited[name] = time.Now()
	for _, t := range w.trees {
		t.delayed = append(t.delayed, t.change(name, time.Now())...)
	}
	return slices.Clone(w.trees)
}

func (w *world) edit(name string) {
	for _, t := range w.editUnnoticed(name) {
		_ = t.Sync()
	}
	synctest.Wait()
}

// watcher starts one that has patterns of its own, and passes its first cycle.
func (w *world) watcher(name string) api.Process {
	p := w.agent.Start(name, func(r *api.StartRequest) { r.CycleStart, r.CyclePass, r.CycleFail = "^begin", "^ok", "^error" })
	w.cycle(p, "ok")
	w.Pass(time.Minute)
	return p
}

func (w *world) cycle(p api.Process, result string) {
	w.Pass(100 * ms)
	w.Print(p, "begin\n")
	w.Pass(100 * ms)
	w.Print(p, result+"\n")
}

func (w *world) watched(adjust ...func(*api.StartRequest)) api.Process {
	return w.agent.Start("check", append(adjust, func(r *api.StartRequest) { r.Watch = []string{"src"} })...)
}

// answer is the result of a wait, and how long that took.
type answer struct {
	api.WaitResult
	w    *world
	took time.Duration
}

func (w *world) ask(names ...string) func() answer {
	return daemontest.Meanwhile(func() answer {
		began := time.Now()
		result := daemontest.Do(w.agent, w.Wait, api.WaitRequest{Names: names, Until: api.WokeSettled, Wait: api.Seconds(45)})
		return answer{result, w, time.Since(began)}
	})
}

func (a answer) is(verdict api.Verdict, output string) answer {
	a.w.T.Helper()
	a.w.Equal("the verdict", a.Verdict, verdict)
	if a.Reports[0].Output == nil {
		a.w.T.Fatalf("the wait woke with %q, no output and the notes %q", a.Woke, a.Reports[0].Notes)
	}
	a.w.Equal("the output", a.Reports[0].Output.Text, output)
	return a
}

func (a answer) after(d time.Duration) answer {
	a.w.T.Helper()
	a.w.Equal("the time that the wait took", a.took, d)
	return a
}

func (a answer) notes(want string) {
	a.w.T.Helper()
	a.w.Contains("the notes", strings.Join(a.Reports[0].Notes, "\n"), want)
}

func TestAnEarlierCycleIsNotTheAnswer(t *testing.T) {
	simulate(t, func(w *world) {
		p := w.watcher("types")
		w.edit("src/a")
		w.Pass(100 * ms)
		w.Print(p, "begin\n")
		w.edit("src/b")
		w.Pass(50 * ms)
		w.edit("src/b")
		asked := w.ask()
		w.Pass(time.Second)
		w.Print(p, "ok\n")
		w.cycle(p, "error: b")
		asked().is(api.VerdictFail, "begin\nerror: b\n")
		w.ask()().is(api.VerdictFail, "begin\nerror: b\n").after(0)
	})
}

func TestTheReplyComesWithTheLastLineEvenIfTheEditIsNoticedLate(t *testing.T) {
	simulate(t, func(w *world) {
		p := w.watcher("types")
		w.editUnnoticed("src/a")
		asked := w.ask()
		w.cycle(p, "error: a")
		asked().is(api.VerdictFail, "begin\nerror: a\n").after(200 * ms)
	})
}

func TestAnIgnoredEditGivesTheLastVerdict(t *testing.T) {
	simulate(t, func(w *world) {
		w.watcher("types")
		w.edit("README.md")
		w.ask()().is(api.VerdictPass, "begin\nok\n").after(1500 * ms).notes(`no rebuild followed the change to "README.md"`)
	})
}

func TestABusyWatcherIsGivenMoreTime(t *testing.T) {
	simulate(t, func(w *world) {
		p := w.watcher("types")
		w.Play(p, func(run *daemontest.Run) { run.Activity.Busy = true })
		w.edit("src/a")
		asked := w.ask()
		w.Pass(8 * time.Second)
		w.cycle(p, "error: a")
		asked().is(api.VerdictFail, "begin\nerror: a\n")
	})
}

func TestAMissedEditIsNoPass(t *testing.T) {
	simulate(t, func(w *world) {
		p := w.watcher("types")
		w.edit("src/a")
		w.cycle(p, "ok")
		w.Pass(time.Minute)
		w.edit("src/a")
		w.ask()().is(api.VerdictUnknown, "begin\nok\n").notes("though one was to be expected")
	})
}

func TestATreeThatIsTooLargeIsNoPass(t *testing.T) {
	simulate(t, func(w *world) {
		w.watcher("types")
		w.failure = errors.New("it holds too many files")
		w.ask()().is(api.VerdictUnknown, "begin\nok\n").notes("edits go unnoticed, since it holds too many files")
		_, err := daemontest.Try(w.agent, w.Start, api.StartRequest{Spec: api.Spec{Command: "run", Watch: []string{"src"}}})
		if err == nil || !strings.Contains(err.Error(), "use narrower globs") {
			t.Errorf("a start that watches it gave the error %v", err)
		}
	})
}

func TestAWaitThatRunsOutSaysWhatIsAwaited(t *testing.T) {
	simulate(t, func(w *world) {
		w.Print(w.watcher("types"), "begin\n")
		a := w.ask()().after(45 * time.Second)
		w.Equal("the result", []any{a.Woke, a.Verdict}, []any{api.WokeTimeout, api.VerdictUnknown})
		a.notes("has yet to finish its cycle")
	})
}

func TestAWaitCoversTheCallersWatchersOnly(t *testing.T) {
	simulate(t, func(w *world) {
		mine := w.agent
		w.agent = w.Agent("other")
		w.Print(w.watcher("theirs"), "begin\n")
		w.agent = mine
		w.agent.Start("plain")
		types, tests := w.watcher("types"), w.watcher("tests")
		w.edit("src/a")
		asked := w.ask()
		w.cycle(types, "ok")
		w.cycle(tests, "error: a")
		w.Equal("the reports", len(asked().is(api.VerdictFail, "begin\nerror: a\n").Reports), 2)
		w.ask("plain")().is(api.VerdictUnknown, "").notes("no watcher that tend knows")
	})
}

func TestEachChangeOfVerdictIsOneEvent(t *testing.T) {
	simulate(t, func(w *world) {
		p := w.watcher("types")
		w.Equal("the news of a first pass", w.agent.News(), "")
		w.cycle(p, "error: a")
		w.Contains("the news", w.agent.News(), "types now fails")
		w.Equal("the cause", w.Now(p).Cause, "error: a")

		w.Reboot()
		w.agent.Connect()
		w.Equal("the verdict under a new daemon", w.Now(p).Verdict, api.VerdictFail)
		w.cycle(p, "error: b")
		w.Equal("the news of another failure", w.agent.News(), "")
		w.Equal("its cause", w.Now(p).Cause, "error: b")

		w.Print(p, "begin\n")
		w.Equal("during a cycle", []any{w.Now(p).Verdict, w.Now(p).Cause}, []any{api.VerdictUnknown, ""})
		w.Print(p, "ok\n")
		w.Contains("the news", w.agent.News(), "types passes again")
	})
}

func TestAWatcherThatHasEndedJudgesNothing(t *testing.T) {
	simulate(t, func(w *world) {
		p := w.agent.Start("tests", func(r *api.StartRequest) { r.Command = "vitest" })
		w.Exit(p, 0)
		w.ask("tests")().is(api.VerdictUnknown, "").notes("only if it is given --watch")
		w.Equal("the trees that are still open", len(w.trees), 0)
	})
}

func TestAServerUnderAWatcherPassesOnceItListensAnew(t *testing.T) {
	simulate(t, func(w *world) {
		p := w.agent.Start("api", func(r *api.StartRequest) { r.Command = "tsx watch api.ts" })
		w.Pass(time.Second)
		hangUp := w.Listen(p, 3000)
		w.ask()().is(api.VerdictPass, "")
		w.edit("src/a")
		w.Pass(100 * ms)
		w.Print(p, "[tsx] change in ./src/a Restarting...\n")
		asked := w.ask()
		w.Pass(3 * time.Second) // the old program is slow to stop
		hangUp()
		w.Print(p, "Node.js v22.1.0\n")
		w.Equal("the verdict", asked().Verdict, api.VerdictFail)
	})
}

func TestABurstOfChangesIsOneRerun(t *testing.T) {
	simulate(t, func(w *world) {
		p := w.watched()
		w.Exit(p, 0)
		for range 20 {
			w.edit("src/a")
			w.Pass(watch.Debounce / 2)
		}
		w.Equal("the runs during the burst", len(w.Spawned()), 1)
		w.Pass(watch.Debounce / 2)
		w.Equal("the runs after it", len(w.Spawned()), 2)
		asked := w.ask()
		w.Print(p, "broken\n")
		w.Exit(p, 1)
		asked().is(api.VerdictFail, "broken\n").after(0)

		w.edit("README.md")
		w.ask()().is(api.VerdictFail, "broken\n").after(0).notes("no rebuild followed")
	})
}

func TestChangesThatNeverPauseStillLeadToARerun(t *testing.T) {
	simulate(t, func(w *world) {
		w.Exit(w.watched(), 0)
		for range 150 {
			w.edit("src/a")
			w.Pass(40 * ms)
		}
		w.Equal("the runs", len(w.Spawned()), 2)
	})
}

func TestEverySaveDuringASlowCommandRerunsIt(t *testing.T) {
	simulate(t, func(w *world) {
		w.Exit(w.watched(), 0)
		w.edit("src/a")
		for i, seconds := range []time.Duration{5, 20, 9, 3, 14, 6} {
			w.Pass(seconds * time.Second)
			w.edit("src/b")
			w.Pass(watch.Debounce)
			w.Equal("the runs", len(w.Spawned()), i+3)
		}
	})
}

func TestNoVerdictRestsOnTakingAnEditForTheCommandsOwn(t *testing.T) {
	simulate(t, func(w *world) {
		p := w.watched()
		w.Exit(p, 0)
		w.edit("src/a")
		for range 10 { // as regular as the command itself would be
			w.Pass(time.Second)
			w.edit("src/b")
		}
		runs := len(w.Spawned())
		for settled := false; !settled; { // until a run has passed over an edit
			w.Pass(time.Second)
			w.edit("src/b")
			w.Pass(watch.Debounce)
			runs, settled = len(w.Spawned()), len(w.Spawned()) == runs
		}
		w.Exit(p, 0)
		asked := w.ask()
		w.Pass(time.Second)
		w.Exit(p, 1)
		w.Equal("the verdict", asked().Verdict, api.VerdictFail)
	})
}

// writeUntilLeftToRun has each run write a file, after the next of the pauses, until one is not stopped for that.
func (w *world) writeUntilLeftToRun(name string, pauses ...time.Duration) {
	w.T.Helper()
	for runs := 0; runs != len(w.Spawned()); {
		if runs = len(w.Spawned()); runs > 10 {
			w.T.Fatal("it is run again and again")
		}
		w.Pass(pauses[(runs-1)%len(pauses)])
		w.edit(name)
		w.Pass(watch.Debounce)
	}
}

func TestACommandsOwnWritesStopRerunningIt(t *testing.T) {
	simulate(t, func(w *world) {
		p := w.watched(func(r *api.StartRequest) { r.Ready.Exit = true })
		w.writeUntilLeftToRun("src/stamp", 5*time.Second, time.Second) // the runs are of uneven length
		w.Exit(p, 0)
		w.Pass(time.Minute)
		w.Equal("the state", w.Now(p).State, api.Watching)
	})
}

// stampUntilAtRest plays runs whose last act is a write, which is noticed after their exit. It returns their number.
func (w *world) stampUntilAtRest(p api.Process, late time.Duration) (runs int) {
	w.T.Helper()
	for ; w.Now(p).State == api.Running; runs++ {
		if runs > 20 {
			w.T.Fatal("it is run again and again")
		}
		trees := w.editUnnoticed("src/stamp")
		w.Exit(p, 0)
		w.Pass(late)
		for _, t := range trees {
			_ = t.Sync()
		}
		w.Pass(time.Second)
	}
	return runs
}

func TestAWriteThatIsDatedAfterTheExitIsStillTheCommandsOwn(t *testing.T) {
	simulate(t, func(w *world) {
		w.datesLate = true
		w.Equal("the runs", w.stampUntilAtRest(w.watched(), 10*ms), 4)
	})
}

func TestACommandsOwnFileIsLearntAgainAfterAnEdit(t *testing.T) {
	simulate(t, func(w *world) {
		p := w.watched()
		w.Equal("the runs at first", w.stampUntilAtRest(p, 0), 4)
		w.edit("src/stamp")
		w.Pass(watch.Debounce)
		w.Equal("the runs after an edit", w.stampUntilAtRest(p, 0), 7)
	})
}

func TestASlowCommandThatRewritesAnOldFileGetsToItsEnd(t *testing.T) {
	rewrite := func(w *world, p api.Process) {
		w.writeUntilLeftToRun("src/table.go", time.Second)
		w.Exit(p, 0)
		w.Equal("the state", w.Now(p).State, api.Watching)
	}
	t.Run("with the same text", func(t *testing.T) {
		simulate(t, func(w *world) {
			w.agent.Caller.Workspace = t.TempDir()
			src := filepath.Join(w.agent.Caller.Workspace, "src")
			w.Must(errors.Join(os.Mkdir(src, 0o700), os.WriteFile(filepath.Join(src, "table.go"), []byte("package table"), 0o600)))
			rewrite(w, w.watched())
		})
	})
	t.Run("while its caller waits", func(t *testing.T) {
		simulate(t, func(w *world) {
			p := w.watched()
			asked := w.ask()
			rewrite(w, p)
			w.Equal("the verdict", asked().Verdict, api.VerdictPass)
		})
	})
}

func TestAScriptsRegularEditsAllRestartAServer(t *testing.T) {
	for _, waits := range []bool{false, true} {
		simulate(t, func(w *world) {
			p := w.watched()
			for i := range 15 {
				w.edit("src/a")
				asked := func() answer { w.Pass(2 * time.Second); return answer{} }
				if waits {
					asked = w.ask()
				}
				w.Pass(2 * watch.Debounce)
				hangUp := w.Listen(p, 3000)
				asked()
				hangUp()
				w.Equal("the runs", len(w.Spawned()), i+2)
			}
		})
	}
}

func TestAServerIsJudgedByItsReadiness(t *testing.T) {
	simulate(t, func(w *world) {
		p := w.watched(func(r *api.StartRequest) { r.Ready.Pattern = "listening" })
		w.Print(p, "listening\n")
		w.ask()().is(api.VerdictPass, "listening\n")
		w.edit("src/a")
		asked := w.ask()
		w.Pass(time.Second)
		w.Print(p, "listening again\n")
		asked().is(api.VerdictPass, "listening again\n").after(time.Second)
	})
}
