//go:build unix

package stack_test

import (
	"encoding/xml"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/testenv"
)

// The test plays launchd, which runs an agent's arguments with next to no environment.
func TestTheLaunchdAgentBringsServersBack(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	self, err := os.Executable()
	r.must(err)
	started, err := r.Start(t.Context(), api.StartRequest{Keep: true, Spec: api.Spec{
		Name: "web", Args: []string{self}, Cwd: r.dir, Env: map[string]string{serverVariable: "127.0.0.1"}, Proxy: true}})
	r.must(err)
	r.tend("daemon", "stop", "--yes")
	r.must(os.WriteFile(filepath.Join(r.home, "config.toml"), []byte("resume = true"), 0o600))

	text, err := os.ReadFile("../../packaging/tend.plist")
	r.must(err)
	var agent struct {
		Keys      []string `xml:"dict>key"`
		Arguments []string `xml:"dict>array>string"`
	}
	if r.must(xml.Unmarshal(text, &agent)); !slices.Contains(agent.Keys, "RunAtLoad") || len(agent.Arguments) == 0 {
		t.Fatalf("the agent is %+v", agent)
	}
	home := t.TempDir()
	r.must(os.MkdirAll(filepath.Join(home, ".local/bin"), 0o700))
	r.must(os.Symlink(testenv.Binary(t), filepath.Join(home, ".local/bin/tend")))
	serve := exec.CommandContext(t.Context(), agent.Arguments[0], agent.Arguments[1:]...)
	serve.Env = []string{"HOME=" + home, "PATH=/usr/bin:/bin", "TEND_HOME=" + r.home}
	r.must(serve.Start())

	testenv.Eventually(t, "the server answers at its old address", func() bool { return fetch(started.Process.URL, "")[:4] == "200 " })
	// After any other end, launchd would start it again.
	r.tend("daemon", "stop", "--yes")
	r.must(serve.Wait())
}
