//go:build linux

package faults

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/testenv"
)

// firstRelease is the commit of the oldest keeper that a daemon must work with.
const firstRelease = "ff35718"

// buildFirstRelease builds that commit from the checkout's history, as release 0.
func buildFirstRelease(t *testing.T) string {
	git, source, binary := testenv.Need(t, "git"), t.TempDir(), filepath.Join(t.TempDir(), "tend")
	archive := filepath.Join(source, "source.tar")
	if exec.Command(git, "-C", testenv.Root(), "archive", "-o", archive, firstRelease).Run() != nil {
		testenv.Skip(t, "the checkout's history lacks "+firstRelease+"; run git fetch --unshallow")
	}
	for _, words := range [][]string{
		{"tar", "-xf", archive},
		{"go", "build", "-o", binary, "-ldflags", "-s -w -X github.com/tend/tend/internal/version.stamp=" + release(0), "./cmd/tend"},
	} {
		cmd := exec.Command(words[0], words[1:]...)
		cmd.Dir, cmd.Env = source, append(os.Environ(), "GOWORK=off")
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", words[0], err, out)
		}
	}
	return binary
}

// succeeds runs the CLI, and returns all that it printed.
func (r *rig) succeeds(args ...string) string {
	r.t.Helper()
	out, code := r.cli(args...)
	if code != 0 {
		r.t.Fatalf("tend %q exited with %d: %s", args, code, out)
	}
	return out
}

func TestAnUpgradeFromTheFirstReleaseKeepsAllThatRuns(t *testing.T) {
	t.Parallel()
	r := rigAt(t, testenv.Home(t), buildFirstRelease(t))
	// That release takes any .git above a folder for its workspace's, even an empty one.
	r.check(r.command("git", "init", "-q").Run())
	r.write(filepath.Join(r.work, "Procfile"), "web: "+echoes+"\n")
	r.write(filepath.Join(r.work, "mirror.sh"), mirror)
	r.write(r.path("agent-manifest.json"), `{"manifest_version": 1, "agents": [{"id": "mirror", "command": "sh", "args": ["mirror.sh"]}]}`)
	r.configure("[restart]\ndelay = 0.001\n")

	agent, lease := r.agent()
	sleepers, leftover := newTag(), newTag()
	r.succeeds("up", "-d")
	r.succeeds("agent", "start", "mirror")
	_, err := agent.Start(r.ctx(), api.StartRequest{Spec: api.Spec{Name: "monitored", Command: echoes}, Monitor: &api.MonitorSpec{Filter: "got"}})
	r.check(err)
	agent.start("job", "echo before; read -r go; echo after; exit 7")
	r.startSpec(api.Spec{Name: "terminal", Command: "stty -onlcr; " + echoes, Terminal: true})
	r.startSpec(api.Spec{Name: "crasher", Command: "echo up; read -r go; exit 1", Restart: api.RestartOnFailure})
	r.startSpec(api.Spec{Name: "tree", Command: sleepers.tree(), StopGrace: new(api.Duration), StopCommand: "touch asked"})
	r.follow(r.start("parent", leftover.sleep()+" &").ID)
	foreground := r.command(r.binary, "run", "--name", "foreground", "--", "echo before; read -r go; echo after; exit 3")
	typed, err := foreground.StdinPipe()
	r.check(err)
	var printed strings.Builder
	foreground.Stdout = &printed
	r.check(foreground.Start())
	sleepers.await(t, treeSize)
	testenv.Eventually(t, "tend run has started its command", func() bool {
		_, err := r.Show(r.ctx(), "foreground")
		return err == nil
	})
	r.awaitText("foreground", "before")
	r.awaitText("terminal", "up")
	before := map[string]api.Process{}
	for _, name := range []string{"web", "mirror", "monitored", "job", "terminal", "crasher", "tree", "foreground"} {
		before[name] = r.show(name)
	}
	old := r.runs(0, 0)

	r.binary = install(t, r.binary, 1)
	r.succeeds("ps")
	r.runs(1, 0)
	r.killDaemon() // the second recovers from what the first has stored
	for name, p := range before {
		if now := r.show(name); now.ID != p.ID || now.PID != p.PID || now.State != api.Running || now.Lifetime != p.Lifetime || !alive(p.PID) {
			t.Errorf("%s was %+v, and is %+v", name, p, now)
		}
	}
	for _, name := range []string{"web", "monitored", "terminal"} {
		r.answers(before[name], "upgraded")
	}
	r.mentions(r.succeeds("agent", "call", "mirror", "upgraded"), "upgraded")
	r.send("job", "go")
	text, job := r.follow("job")
	r.exitedWith(job, 7)
	r.mentions(text, "before\nafter\n")
	var told []string
	testenv.Eventually(t, "the agent is told of the match and the exit", func() bool {
		told = append(told, agent.told(lease)...)
		return slices.Contains(told, "monitored match") && slices.Contains(told, "job exited")
	})
	r.send("crasher", "go")
	r.awaitText("crasher", "up\nup\n")
	_, err = io.WriteString(typed, "go\n")
	r.check(err)
	if _ = foreground.Wait(); foreground.ProcessState.ExitCode() != 3 || printed.String() != "before\nafter\n" {
		t.Errorf("the older tend run printed %q, and ended with %v", &printed, foreground.ProcessState)
	}
	r.works()
	r.underTheFirstKeeper()

	r.succeeds("stop", "--all", "--everywhere")
	sleepers.gone(t)
	leftover.gone(t)
	if size(filepath.Join(r.work, "asked")) != 0 {
		t.Error("the stop command was not run")
	}
	testenv.Eventually(t, "the keeper is replaced", func() bool { return r.status().KeeperVersion == release(1) })
	if now := r.runs(1, 1); now.KeeperPID != old.KeeperPID {
		t.Errorf("the keeper's pid went from %d to %d", old.KeeperPID, now.KeeperPID)
	}
	r.succeeds("run", "--stop-mode", "main", "--", "true")
}

// underTheFirstKeeper checks that each feature which that keeper lacks says so.
func (r *rig) underTheFirstKeeper() {
	_, err := r.Start(r.ctx(), api.StartRequest{Spec: api.Spec{Command: "true", StopMode: api.StopMain}})
	r.refused(err, api.Unsupported, release(0), "too old for stop mode main", "tend daemon stop")

	run := r.runPiped("seq 1500000; touch flooded")
	testenv.Eventually(r.t, "it has outrun its reader", func() bool { return size(filepath.Join(r.work, "flooded")) == 0 })
	_, _ = io.Copy(io.Discard, run.stdout)
	if run.Wait() == nil {
		r.t.Error("a tend run that missed output has succeeded")
	}
	r.mentions(run.stderr.String(), "too old for holding output back", "incomplete")
}
