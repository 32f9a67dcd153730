//go:build unix

package agents_test

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/testenv"
)

func TestAHostsOwnCopyOutlivesADroppedLink(t *testing.T) {
	g := newRig(t, "", fake("s", "mcp"))
	for name, leave := range map[string]func(*host){
		"closes stdin": (*host).close,
		"sends TERM":   func(h *host) { g.must(h.cmd.Process.Signal(syscall.SIGTERM)) },
	} {
		// A login waits for as long as the file "down" exists.
		link := "exec:echo $$ >link; while [ -e down ]; do sleep 0.01; done; PATH=" + filepath.Dir(testenv.Binary(t)) + ":$PATH exec"
		h := g.dial(g.command("agent", "connect", "s", "--host", link))
		pid := h.pid()
		text, err := os.ReadFile(filepath.Join(g.home, "link"))
		g.must(err)
		carrier, err := strconv.Atoi(strings.TrimSpace(string(text)))
		g.must(err)

		g.write("down", "")
		g.kill(carrier)
		g.until("s", "has no client", func(a api.Agent) bool { return a.Clients == 0 })
		g.must(os.Remove(filepath.Join(g.home, "down")))
		g.until("s", "has its client back", func(a api.Agent) bool { return a.Clients == 1 })
		if h.pid() != pid {
			t.Fatal("the dropped link replaced the server")
		}

		left := time.Now()
		leave(h)
		if g.gone(pid); time.Since(left) >= 30*time.Second {
			t.Errorf("the copy was given the link's grace time, though its host %s", name)
		}
	}
}
