//go:build unix

package agents_test

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/tend/tend/api"
)

func sum(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }

func TestInstallUpdateAndUninstall(t *testing.T) {
	g := newRig(t, "")
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, script(r.URL.Path[1:]))
	}))
	defer server.Close()
	publish := func(version, checksum string) {
		here := func(value string) object { return object{runtime.GOOS: value} }
		g.manifest(object{"id": "a", "version": version, "binaries": here("run"), "download_urls": here(server.URL + "/" + version), "sha256": here(checksum)})
	}
	runs := func(version string) {
		t.Helper()
		g.pid("a")
		log := g.log("a")
		if got := log[strings.LastIndex(log, "started with"):]; !strings.HasPrefix(got, "started with "+version) || g.status("a").InstalledVersion != version {
			t.Fatalf("want %s; it says %q, and is %+v", version, got, g.status("a"))
		}
	}
	expect := g.watch()
	publish("v1", sum(script("v1")))
	g.contains(g.tend("agent", "install", "a"), "installed v1")
	expect("a", api.EventInstallProgress, `"done"`)
	runs("v1")

	pid := g.pid("a")
	for checksum, want := range map[string]string{sum("other"): "wrong checksum", "": "no checksum"} {
		publish("v2", checksum)
		g.fails(want, "agent", "install", "a")
	}
	if g.pid("a") != pid {
		t.Error("a failed download disturbed the agent")
	}
	publish("crash", sum(script("crash")))
	g.fails("old version is back", "agent", "update", "a")
	runs("v1")

	publish("v2", sum(script("v2")))
	g.tend("agent", "update", "a")
	if !g.status("a").Running {
		t.Error("the update did not restart it")
	}
	runs("v2")

	pid, data := g.pid("a"), g.write("agents/a/data", "mine")
	g.contains(g.tend("agent", "uninstall", "a"), "not installed")
	if left, _ := filepath.Glob(filepath.Join(g.home, "agents", "*", "*")); alive(pid) || len(left) != 1 || left[0] != data {
		t.Errorf("alive %v, left %q", alive(pid), left)
	}
}

func TestAnUpdateThatStaysSilentIsUndone(t *testing.T) {
	g := newRig(t, `ping_timeout = "50ms"`)
	g.tend("agent", "install", "a", g.write("v1", script("v1")), "--sha256", sum(script("v1")))
	g.pid("a")
	o := g.try("agent", "update", "a", g.write("v2", script("mute")), "--sha256", sum(script("mute")))
	if o.status != 1 {
		t.Errorf("got %+v", o)
	}
	g.contains(o.stderr, "has not answered a ping", "the old version is back")
	g.pid("a")
}

func TestAFullDiskLeavesTheOldVersionWorking(t *testing.T) {
	g := newRig(t, "")
	programs := g.smallDisk("agents")
	g.write("small", script("small"))
	g.tend("agent", "install", "a", "small", "--sha256", sum(script("small")))
	pid := g.pid("a")

	large := script("large") + strings.Repeat("#", 1<<20)
	g.fails("no space left", "agent", "install", "a", g.write("large", large), "--sha256", sum(large))
	g.tend("agent", "restart", "a")
	if left, _ := os.ReadDir(programs); g.pid("a") == pid || len(left) != 1 {
		t.Errorf("left %v", left)
	}
	g.contains(g.log("a"), "started with small")
}
