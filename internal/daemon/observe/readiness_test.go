package observe_test

import (
	"fmt"
	"testing"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/daemontest"
)

func TestReadinessBelongsToItsRun(t *testing.T) {
	daemontest.Simulate(t, func(w *daemontest.World) {
		agent := w.Agent("codex")
		p := agent.Start("web", func(req *api.StartRequest) { req.Ready.Pattern = "listening" })
		w.Print(p, "listening\n")
		w.Equal("first run", daemontest.Do(agent, w.Wait, api.WaitRequest{Until: api.WokeReady}).Woke, api.WokeReady)
		res := daemontest.Do(agent, w.Restart, api.RestartRequest{Name: "web", Wait: api.Seconds(45)})
		w.Equal("the old line", fmt.Sprint(res.Woke, res.Process.Ready), fmt.Sprint(api.WokeTimeout, false))
		w.Print(p, "listening\n")
		w.Equal("its own", daemontest.Do(agent, w.Wait, api.WaitRequest{Until: api.WokeReady}).Woke, api.WokeReady)
	})
}
