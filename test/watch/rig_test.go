// Package watch_test tries verdicts and watching on real watchers, files and daemons.
package watch_test

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// project is a git repository with a daemon, which others may share.
type project struct {
	t         *testing.T
	dir, home string
	env       []string
}

type files map[string]string

func newProject(t *testing.T, home string, content files) *project {
	t.Helper()
	p := &project{t: t, dir: t.TempDir(), home: home}
	if home == "" {
		p.home = testenv.Home(t)
	}
	// Tools take CI for a reason not to watch.
	p.env = []string{"TEND_HOME=" + p.home, "HOME=" + t.TempDir(), "PATH=" + os.Getenv("PATH"), "NEXT_TELEMETRY_DISABLED=1", "npm_config_update_notifier=false"}
	t.Cleanup(func() {
		if t.Failed() {
			log, _ := p.try("logs", "w")
			t.Logf("the log of w:\n%s", log)
		}
		p.try("stop", "--all")
	})
	p.sh(testenv.Need(t, "git") + " init -q")
	for name, text := range content {
		p.write(name, text)
	}
	return p
}

// withTools gives the project the npm packages of the known watchers.
func (p *project) withTools() *project {
	modules := testenv.Need(p.t, "watchers")
	p.must(os.Symlink(modules, p.path("node_modules")))
	p.env = append(p.env, "PATH="+filepath.Join(modules, ".bin")+":"+os.Getenv("PATH"))
	return p
}

func (p *project) must(err error) {
	p.t.Helper()
	if err != nil {
		p.t.Fatal(err)
	}
}

func (p *project) path(name string) string { return filepath.Join(p.dir, name) }

func (p *project) write(name, text string) {
	p.t.Helper()
	p.must(os.MkdirAll(filepath.Dir(p.path(name)), 0o755))
	p.must(os.WriteFile(p.path(name), []byte(text), 0o644))
}

// save writes a file as editors do that never leave half of one.
func (p *project) save(name, text string) {
	p.t.Helper()
	p.write(name+".tmp.123", text)
	p.must(os.Rename(p.path(name+".tmp.123"), p.path(name)))
}

func (p *project) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env = p.dir, p.env
	return cmd
}

func (p *project) sh(script string) {
	p.t.Helper()
	if out, err := p.command("sh", "-ec", script).CombinedOutput(); err != nil {
		p.t.Fatalf("%s: %v\n%s", script, err, out)
	}
}

// try returns all that tend prints, and its exit status.
func (p *project) try(args ...string) (string, int) {
	cmd := p.command(testenv.Binary(p.t), args...)
	out, _ := cmd.CombinedOutput() // the status says more
	return string(out), cmd.ProcessState.ExitCode()
}

func (p *project) tend(args ...string) string {
	p.t.Helper()
	out, status := p.try(args...)
	if status != 0 {
		p.t.Fatalf("tend %q exited with %d:\n%s", args, status, out)
	}
	return out
}

// start starts the process w.
func (p *project) start(command string, flags ...string) {
	p.t.Helper()
	p.tend(append(append([]string{"start", "w"}, flags...), "--", command)...)
}

func (p *project) show() (process api.Process) {
	p.t.Helper()
	p.must(json.Unmarshal([]byte(p.tend("show", "w", "--json")), &process))
	return process
}

// answer is one process in the result of a wait until settled.
type answer struct {
	api.Process
	Output string
	Notes  []string
}

func (a answer) notes() string { return strings.Join(a.Notes, "\n") }

// expect waits until w has settled, and checks its verdict, the exit status and some of its output.
func (p *project) expect(verdict api.Verdict, output ...string) answer {
	p.t.Helper()
	var stderr bytes.Buffer
	cmd := p.command(testenv.Binary(p.t), "wait", "w", "--for", "settled", "--json", "--timeout", (3 * testenv.Patience).String())
	cmd.Stderr = &stderr
	out, _ := cmd.Output() // the status says more
	var answers []answer
	if json.Unmarshal(out, &answers) != nil || len(answers) != 1 {
		p.t.Fatalf("the wait printed %s%s", out, &stderr)
	}
	a, status := answers[0], cmd.ProcessState.ExitCode()
	if want := map[api.Verdict]int{api.VerdictPass: 0, api.VerdictFail: 1, api.VerdictUnknown: 3}[verdict]; a.Verdict != verdict || status != want {
		p.t.Fatalf("got the verdict %s and status %d, want %s and %d\n%s\n%s", a.Verdict, status, verdict, want, a.notes(), a.Output)
	}
	p.contains(a.Output, output...)
	return a
}

func (p *project) contains(text string, parts ...string) {
	p.t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			p.t.Fatalf("want %q in:\n%s", part, text)
		}
	}
}

func (p *project) lacks(text, part string) {
	p.t.Helper()
	if strings.Contains(text, part) {
		p.t.Fatalf("want no %q in:\n%s", part, text)
	}
}
