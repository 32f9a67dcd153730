package output_test

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/daemontest"
)

func TestOldestRecordsGoPastTheLimits(t *testing.T) {
	finish := func(w *daemontest.World, output string, names ...string) (all []api.Process) {
		for _, name := range names {
			p := w.Person().Start(name)
			w.Print(p, output)
			w.Exit(p, 0)
			w.Pass(time.Second)
			all = append(all, p)
		}
		return all
	}
	onlyFirstIsGone := func(w *daemontest.World, all []api.Process) {
		_, err := os.Stat(all[0].LogPath)
		w.Equal("the oldest", fmt.Sprint(w.State(all[0]), " ", os.IsNotExist(err)), "deleted true")
		w.Equal("the next", w.State(all[1]), "exited: code 0")
	}
	t.Run("count", func(t *testing.T) {
		daemontest.Simulate(t, func(w *daemontest.World) { onlyFirstIsGone(w, finish(w, "", "a", "b", "c")) }, func(w *daemontest.World) { w.Settings.Limits.Ended = 2 })
	})
	t.Run("size", func(t *testing.T) {
		daemontest.Simulate(t, func(w *daemontest.World) {
			onlyFirstIsGone(w, finish(w, strings.Repeat("x", 400<<10), "a", "b", "c"))
		}, func(w *daemontest.World) { w.Settings.Limits.AllLogs = 1 << 20 })
	})
	t.Run("age", func(t *testing.T) {
		daemontest.Simulate(t, func(w *daemontest.World) {
			old := finish(w, "", "a")
			w.Pass(7 * 24 * time.Hour)
			onlyFirstIsGone(w, append(old, finish(w, "", "b")...))
		})
	})
}
