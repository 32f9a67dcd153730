package output_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/daemontest"
	"github.com/tend/tend/internal/sys/logfile"
)

func megabytes(n int) string { return strings.Repeat(strings.Repeat("x", 1023)+"\n", n<<10) }

func TestAFloodOfRecordsCostsOthersNothing(t *testing.T) {
	floods := map[string]func(*daemontest.World, *daemontest.Client, int){
		"execs": func(w *daemontest.World, c *daemontest.Client, _ int) {
			daemontest.Do(c, w.Exec, api.ExecRequest{Command: "true", Wait: api.Seconds(1)})
		},
		"starts": func(w *daemontest.World, c *daemontest.Client, i int) { w.Exit(c.Start(fmt.Sprint(i)), 0) },
	}
	for name, flood := range floods {
		t.Run(name, func(t *testing.T) {
			daemontest.Simulate(t, func(w *daemontest.World) {
				failed, passed := w.Person().Start("failed"), w.Person().Start("passed")
				w.Exit(failed, 2)
				w.Exit(passed, 0)
				other := w.Agent("codex")
				other.Caller.Workspace = t.TempDir()
				for i := range 40 {
					flood(w, other, i)
				}
				w.Pass(time.Minute)
				w.Equal("the unread", w.State(failed)+"; "+w.State(passed), "exited: code 2; exited: code 0")
				w.Equal("the records", len(daemontest.Do(w.Person(), w.List, api.ListRequest{All: true, Everywhere: true}).Processes), 20)
			}, func(w *daemontest.World) { w.Settings.Limits.Ended = 20 })
		})
	}
}

func TestOldFailuresMakeRoomForAFreshResult(t *testing.T) {
	daemontest.Simulate(t, func(w *daemontest.World) {
		for i := range 20 {
			w.Exit(w.Person().Start(fmt.Sprint(i)), 1)
			w.Pass(time.Second)
		}
		fresh := w.Person().Start("fresh")
		w.Exit(fresh, 0)
		w.Pass(time.Minute)
		left := daemontest.Do(w.Person(), w.List, api.ListRequest{All: true}).Processes
		w.Equal("the records", fmt.Sprint(len(left), " from ", left[0].Name, " to ", left[len(left)-1].Name), "20 from 1 to fresh")
	}, func(w *daemontest.World) { w.Settings.Limits.Ended = 20 })
}

func TestAFreshFailureStaysInTheMostCrowdedWorkspace(t *testing.T) {
	daemontest.Simulate(t, func(w *daemontest.World) {
		for range 8 {
			other := w.Person()
			other.Caller.Workspace = t.TempDir()
			w.Exit(other.Start("old"), 1)
			w.Pass(time.Second)
		}
		first, second := w.Person().Start("first"), w.Person().Start("second")
		w.Exit(first, 1)
		w.Exit(second, 2)
		w.Pass(time.Minute)
		w.Equal("the fresh", w.State(first)+"; "+w.State(second), "exited: code 1; exited: code 2")
		w.Equal("the records", len(daemontest.Do(w.Person(), w.List, api.ListRequest{All: true, Everywhere: true}).Processes), 8)
	}, func(w *daemontest.World) { w.Settings.Limits.Ended = 8 })
}

func TestLiveLogsGiveWayToAnUnreadResult(t *testing.T) {
	const limit = 2 << 20
	daemontest.Simulate(t, func(w *daemontest.World) {
		person := w.Person()
		loud, quiet, job := person.Start("loud"), person.Start("quiet"), person.Start("job")
		w.Print(quiet, "all of it\n")
		w.Print(loud, "first\n"+megabytes(3)+"last\n")
		w.Print(job, "error: why\n")
		w.Exit(job, 1)
		w.Pass(3 * time.Second)
		read := func(name string) string {
			return daemontest.Do(person, w.Read, api.ReadRequest{Name: name}).Output.Text
		}
		w.Equal("the others", read("job")+read("quiet"), "error: why\nall of it\n")
		w.Contains("the live log's start", read("loud"), "first\n")
		w.Contains("its end", read("loud"), "last\n")
		if size := logfile.Size(loud.LogPath); size > limit {
			t.Errorf("the live log has %d bytes", size)
		}
	}, func(w *daemontest.World) { w.Settings.Limits.AllLogs = limit })
}

func TestAResultLargerThanTheLimitIsCutRatherThanDeleted(t *testing.T) {
	const limit = 2 << 20
	daemontest.Simulate(t, func(w *daemontest.World) {
		job := w.Person().Start("job")
		w.Print(job, megabytes(3)+"error: why\n")
		w.Exit(job, 1)
		w.Pass(3 * time.Second)
		w.Contains("its end", daemontest.Do(w.Person(), w.Read, api.ReadRequest{Name: "job"}).Output.Text, "error: why\n")
		if size := logfile.Size(job.LogPath); size > limit {
			t.Errorf("its log has %d bytes", size)
		}
	}, func(w *daemontest.World) { w.Settings.Limits.AllLogs = limit })
}
