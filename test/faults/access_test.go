//go:build linux

package faults

import (
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"unicode"

	"github.com/tend/tend"
	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/testenv"
)

const nobody = 65534

// asNobody runs a program as another user, and skips the test if this one may not.
func (r *rig) asNobody(program string, args ...string) (string, bool) {
	r.t.Helper()
	cmd := r.command(program, args...)
	cmd.Dir, cmd.SysProcAttr = "/", &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	out, err := cmd.CombinedOutput()
	if cmd.ProcessState == nil {
		r.t.Skipf("cannot act as another user: %v", err)
	}
	return string(out), err == nil
}

func TestAnotherUserReachesNothing(t *testing.T) {
	r := newRig(t)
	r.check(os.Chmod(r.home, 0o777))
	r.write(r.path("open"), "")
	r.check(os.Chmod(r.path("open"), 0o644))
	if out, ok := r.asNobody("cat", r.path("open")); !ok {
		t.Fatalf("the other user can't read even an open folder: %s", out)
	}
	r.check(os.Remove(r.path("open")))

	r.check(os.Remove(r.path("config.toml"))) // the tests' own
	r.serve("sh", "-c", `umask 0; exec "$@"`, "sh")
	p := r.start("server", echoes)
	r.follow(r.startSpec(api.Spec{Command: "yes | head -c 100000", LogLimit: 8 << 10}).ID)
	_, err := r.Exec(r.ctx(), api.ExecRequest{Command: "echo out; echo err >&2", Wait: patience})
	r.check(err)

	// The folder keeps others out, and so would each file by itself.
	r.check(filepath.WalkDir(r.home, func(path string, entry fs.DirEntry, err error) error {
		if info, _ := entry.Info(); info != nil && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has mode %v", path, info.Mode())
		}
		return err
	}))
	for _, path := range []string{r.path("tend.db"), p.LogPath, r.path("daemon.log")} {
		out, _ := r.asNobody("cat", path)
		r.mentions(out, "Permission denied")
	}
	for _, args := range [][]string{{"ps"}, {"stop", "--all", "--everywhere"}, {"start", "--", "true"}} {
		out, ok := r.asNobody(r.binary, args...)
		if r.mentions(out, "another user", "TEND_HOME"); ok {
			t.Errorf("tend %s succeeded for another user", args[0])
		}
	}
	r.answers(p, "still")
}

func TestAStateFolderOfAnotherUserIsRefused(t *testing.T) {
	t.Parallel()
	r := &rig{t: t, home: t.TempDir(), work: t.TempDir(), binary: testenv.Binary(t)}
	if err := os.Chown(r.home, nobody, nobody); err != nil {
		t.Skipf("cannot give a folder away: %v", err)
	}
	// Whoever listens there would be sent the client's environment.
	planted, err := net.Listen("unix", r.path("api.sock"))
	r.check(err)
	defer planted.Close()
	go func() {
		if conn, err := planted.Accept(); err == nil {
			t.Error("a client connected to another user's socket")
			conn.Close()
		}
	}()
	for _, args := range [][]string{{"start", "--", "true"}, {"serve"}} {
		out, code := r.cli(args...)
		if r.mentions(out, "belongs to another user"); code != 1 {
			t.Errorf("tend %s exited with %d", args[0], code)
		}
	}
	if entries, _ := os.ReadDir(r.home); len(entries) != 1 {
		t.Errorf("the folder now holds %v", entries)
	}
}

// tails returns what tail_log would give of a file, or its error.
func (r *rig) tails(path string) (string, error) {
	res, err := r.Tail(r.ctx(), api.TailRequest{Path: path, StartOffset: new(int64)})
	return string(res.Data), err
}

func TestATailStaysWithinItsBounds(t *testing.T) {
	r := newRig(t)
	agent, _ := r.agent()
	outside := filepath.Join(r.work+"-sibling", "secret")
	r.check(os.Mkdir(filepath.Dir(outside), 0o700))
	r.write(outside, "secret")
	r.write(filepath.Join(r.work, "app.log"), "inside")
	_, own := r.follow(r.start("own", "printf inside").ID)
	elsewhere := *r
	elsewhere.work = filepath.Dir(outside)
	elsewhere.Client = elsewhere.client(tend.Options{})
	_, foreign := elsewhere.follow(elsewhere.start("foreign", "printf secret").ID)
	for link, target := range map[string]string{
		"to-file": outside, "to-folder": filepath.Dir(outside), "up": "..", "to-link": "to-file", "loop": "loop",
		"to-store": r.path("tend.db"), "to-foreign": foreign.LogPath, "to-own": own.LogPath, "to-inside": "app.log",
	} {
		r.check(os.Symlink(target, filepath.Join(r.work, link)))
	}
	r.check(syscall.Mkfifo(filepath.Join(r.work, "fifo"), 0o600))
	r.check(os.Symlink(outside, r.path("logs/planted.log")))

	for _, path := range []string{"app.log", "to-inside", "to-own", own.LogPath, "up/" + filepath.Base(r.work) + "/app.log"} {
		if text, err := agent.tails(path); text != "inside" {
			t.Errorf("%s gave %q, %v", path, text, err)
		}
	}
	sibling := filepath.Base(filepath.Dir(outside)) + "/secret"
	for _, path := range []string{
		outside, "../" + sibling, r.work + "/../" + sibling, "up/" + sibling, "to-file", "to-link", "to-folder/secret", "loop", "fifo", ".",
		"to-store", r.path("tend.db"), r.path("logs") + "/../tend.db", r.path("logs/planted.log"), foreign.LogPath, "to-foreign",
		"/proc/self/environ", "/proc/self/root" + outside,
	} {
		if text, err := agent.tails(path); err == nil || api.KindOf(err) == api.Internal || text != "" {
			t.Errorf("%s gave %.20q, %v", path, text, err)
		}
	}

	r.check(os.Remove(own.LogPath))
	r.check(os.Symlink(outside, own.LogPath))
	if text, _ := agent.tails(own.LogPath); text != "" {
		t.Errorf("a log that was swapped for a link gave %q", text)
	}
}

func TestATailNeverReadsAStateFolderInsideTheWorkspace(t *testing.T) {
	for name, arrange := range map[string]func(*rig){
		"as it is made":    func(*rig) {},
		"with no logs":     func(r *rig) { r.check(os.Remove(r.path("logs"))) },
		"with linked logs": func(r *rig) { r.check(os.Remove(r.path("logs"))); r.check(os.Symlink(r.t.TempDir(), r.path("logs"))) },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.work = tend.ResolveWorkspace(filepath.Dir(r.home))
			r.Client = r.client(tend.Options{})
			r.status()
			arrange(r)
			_, err := r.tails(r.path("tend.db"))
			r.refused(err, api.Forbidden)
		})
	}
}

func TestEscapeCodesReachNoTerminal(t *testing.T) {
	const codes = "\x1b]0;title\a\x1b[2J\u009b31m\r\b\u202e"
	r := newRig(t)
	r.work = filepath.Join(r.work, "dir"+codes)
	r.check(os.Mkdir(r.work, 0o700))
	r.Client = r.client(tend.Options{Owner: "owner" + codes})
	name := "name" + codes
	spec := api.Spec{
		Name: name, Command: "cat # " + codes, Capability: codes, Description: codes, Metadata: map[string]any{codes: codes},
	}
	_, err := r.Start(r.ctx(), api.StartRequest{Spec: spec, Monitor: &api.MonitorSpec{Filter: "said|\x1b\a", CooldownMS: new(0)}})
	r.check(err)
	r.send(name, codes+"said")
	r.awaitText(name, "said")

	for _, args := range [][]string{
		{"ps"}, {"ps", "--all", "--everywhere"}, {"show", name}, {"logs", name}, {"events"}, {"show", "unknown" + codes},
		{"start", "--name", name, "--", "true"}, {"start", "--name", name, "--reuse", "--", "true"}, {"wait", name, "--pattern", "said"},
		{"keep", name}, {"background", name}, {"restart", name}, {"stop", name}, {"events"}, {"prune"},
	} {
		out, _ := r.cli(args...)
		if strings.ContainsFunc(out, func(c rune) bool { return c != '\n' && unicode.IsControl(c) }) || out == "" {
			t.Errorf("tend %q printed %q", args, out)
		}
		// A program's own output keeps its direction marks, which right-to-left text needs.
		if args[0] != "logs" && args[0] != "wait" && strings.Contains(out, "\u202e") {
			t.Errorf("tend %q printed %q", args, out)
		}
	}
}
