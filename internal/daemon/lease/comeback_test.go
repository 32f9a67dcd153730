package lease_test

import (
	"testing"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/daemontest"
)

func TestAnAgentThatComesBackIsToldWhatStopped(t *testing.T) {
	daemontest.Simulate(t, func(w *daemontest.World) {
		agent := w.Agent("codex")
		agent.Start("web")
		agent.Start("db")
		agent.Start("kept", func(req *api.StartRequest) { req.Keep = true })
		agent.Leave()
		w.Pass(daemontest.Grace + time.Minute)
		w.Reboot()

		w.Equal("another agent's news", w.Agent("gemini").News(), "")
		back := w.Agent("codex")
		w.Person().Start("db")
		w.Equal("its news", back.News(), "web was stopped when your earlier session ended; process_restart brings it back")
		w.Equal("a third session's news", w.Agent("codex").News(), "")
		restarted := daemontest.Do(back, w.Restart, api.RestartRequest{Name: "web"}).Process
		w.Equal("after a restart", []any{restarted.State, restarted.Mine}, []any{api.Running, true})
	})
}
