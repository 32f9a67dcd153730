//go:build linux

package faults

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/testenv"
)

func TestAVariableOfAnyNameArrives(t *testing.T) {
	r := newRig(t)
	testenv.Need(t, "bash")
	for _, command := range [][]string{{"printenv", "a.b", "my-key"}, {"printenv a.b && printenv my-key"}} {
		if out, code := r.cli(slices.Concat([]string{"run", "-e", "a.b=1", "-e", "my-key=2", "--"}, command)...); out != "1\n2\n" || code != 0 {
			t.Errorf("%q printed %q, and exited with %d", command, out, code)
		}
	}
}

func TestADirectoryThatIsNotUTF8(t *testing.T) {
	r := newRig(t)
	r.work = filepath.Join(r.work, "caf\xe9")
	r.check(os.Mkdir(r.work, 0o700))
	r.write(filepath.Join(r.work, "Procfile"), "web: pwd >>ran; exec cat\n")
	prints := func(want string, args ...string) {
		t.Helper()
		out, _ := r.cli(args...)
		r.mentions(out, want)
	}
	prints(r.work+"\n", "run", "--", "pwd")
	prints("web: running", "up", "-d")
	prints("job: ready", "start", "job", "--ready-pattern", "up", "--", "pwd >>ran; echo up; exec cat")
	r.killDaemon()
	prints("job: ready", "restart", "job")
	testenv.Eventually(t, "each has run there", func() bool {
		ran, _ := os.ReadFile(filepath.Join(r.work, "ran"))
		return string(ran) == strings.Repeat(r.work+"\n", 3)
	})

	// As text in a request, the path has no way to arrive.
	prints("not UTF-8", "start", "--cwd", r.work, "--", "pwd")
	_, err := r.Start(r.ctx(), api.StartRequest{Spec: api.Spec{Command: "pwd", Cwd: r.work}})
	r.refused(err, api.Invalid, "not valid UTF-8")
}

func TestADaemonThatSuStartsIsStopped(t *testing.T) {
	r := newRig(t)
	if exec.Command("su", "-", "nobody", "-s", "/bin/sh", "-c", "true").Run() != nil {
		t.Skip("it takes root and su")
	}
	sleepers := newTag()
	r.start("job", fmt.Sprintf(`su - nobody -s /bin/sh -c '%[1]s &'; echo forked; exec %[1]s`, sleepers.sleep()))
	r.awaitText("job", "forked")
	sleepers.await(t, 2)
	r.stop("job")
	sleepers.gone(t)
}

func TestAnOrphanThatFitsNoTreeIsNamed(t *testing.T) {
	r := newRig(t)
	testenv.Need(t, "prlimit")
	const secret = "Vt7pQ2xLw9ZkR4"
	stray := newTag()
	// It sheds its environment, its session, its mark and its timer slack.
	r.write(filepath.Join(r.work, "stray"), "echo 50000 >/proc/$$/timerslack_ns; "+stray.sleep()+"; :")
	var said []string
	testenv.Eventually(t, "one has got away before tend first looked at its tree", func() bool {
		r.startSpec(api.Spec{Name: "job", Env: map[string]string{"API_TOKEN": secret},
			Command: `(env -i setsid prlimit --locks=unlimited /bin/sh stray "$API_TOKEN" &); echo forked; exec cat`})
		r.awaitText("job", "forked")
		stray.await(t, 1)
		out, _ := r.cli("stop", "job")
		said = []string{out}
		return len(stray.sleepers()) == 1
	})
	for _, args := range [][]string{{"ps"}, {"ps", "--json"}} {
		out, _ := r.cli(args...)
		said = append(said, out)
	}
	for _, out := range said {
		if r.mentions(out, fmt.Sprintf("pid %d (%s)", stray.sleepers()[0], stray.sleep()), "orphan", "stray ***"); strings.Contains(out, secret) {
			t.Errorf("a secret is shown: %s", out)
		}
	}
	r.check(r.Shutdown(r.ctx(), api.ShutdownRequest{Confirmed: true}))
	stray.gone(t)
}

// master drains its worker when it is told to stop. A worker that gets TERM itself is lost.
const master = `mkfifo work
(trap 'echo worker lost; exit' TERM; echo up; read -r last <>work; echo worker drained) &
trap 'echo >work; wait; echo master done; exit' TERM
echo armed
wait`

func TestStopModeMainLetsAMasterDrainItsWorker(t *testing.T) {
	for way, args := range map[string][]string{
		"a flag":    {"start", "web", "--stop-mode", "main", "--stop-grace", "1m", "--", "sh master && echo shell done"},
		"tend.toml": {"start", "web"},
		"bash":      {"start", "web", "--stop-mode", "main", "--stop-grace", "1m", "--", "[[ -e master ]] && sh master && echo shell done"},
	} {
		t.Run(way, func(t *testing.T) {
			r := newRig(t)
			if way == "bash" {
				r.configure(fmt.Sprintf("shell = %q\n", testenv.Need(t, "bash")))
			}
			r.write(filepath.Join(r.work, "master"), master)
			r.write(filepath.Join(r.work, "tend.toml"), "[processes.web]\ncommand = 'sh master'\nstop_mode = 'main'\nstop_grace = 60\n")
			if out, code := r.cli(args...); code != 0 {
				t.Fatal(out)
			}
			r.awaitText("web", "up")
			r.awaitText("web", "armed")
			r.killDaemon()
			r.stop("web")
			text, _ := r.follow("web")
			r.mentions(text, "worker drained\nmaster done\n")
		})
	}
}

func TestAPromptIsSeenBesideABusyJob(t *testing.T) {
	r := newRig(t)
	agent, _ := r.agent()
	agent.startSpec(api.Spec{Name: "shell", Args: []string{testenv.Need(t, "bash"), "--norc"}, Terminal: true, StopGrace: new(api.Duration)})
	agent.send("shell", "while :; do :; done & echo $((2*3))ready")
	r.awaitText("shell", "6ready")
	res, err := agent.Input(r.ctx(), api.InputRequest{Name: "shell", Text: new("expr 6 + 36"), Wait: patience})
	r.check(err)
	if r.mentions(res.Output.Text, "42"); res.Woke != api.WokeInput {
		t.Errorf("it woke for %s", res.Woke)
	}
}
