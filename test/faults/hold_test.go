//go:build linux

package faults

import (
	"bytes"
	"io"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tend/tend/internal/testenv"
)

// piped is a tend run whose output nobody reads yet.
type piped struct {
	*exec.Cmd
	stdout io.ReadCloser
	stderr bytes.Buffer
}

// runPiped runs a command named "flood", with a log far smaller than what it prints.
func (r *rig) runPiped(command string) *piped {
	p := &piped{Cmd: r.command(r.binary, "run", "--name", "flood", "--log-limit", "64K", "--stop-grace", "1m", "--", command)}
	var err error
	p.stdout, err = p.StdoutPipe()
	r.check(err)
	p.Stderr = &p.stderr
	r.check(p.Start())
	return p
}

// awaitHeldBack returns once the flood has filled every buffer on its way, and waits in a write.
func (r *rig) awaitHeldBack() {
	testenv.Eventually(r.t, "the command is held back", func() bool {
		detail, err := r.Show(r.ctx(), "flood")
		if err != nil || len(detail.Tree) == 0 {
			return false
		}
		pid := detail.Tree[len(detail.Tree)-1].PID
		waits := func() bool { return strings.Contains(procFile(pid, "wchan"), "pipe_write") }
		written := procFile(pid, "io")
		for range 20 { // each call gives the keeper and the daemon a turn
			if r.list(); !waits() {
				return false
			}
		}
		return written == procFile(pid, "io")
	})
}

func TestRunHoldsItsCommandBackAsAPipeDoes(t *testing.T) {
	const lines = 1_500_000
	r := newRig(t)
	run := r.runPiped("seq 1500000")
	r.awaitHeldBack()
	r.works()
	r.killDaemon()
	r.awaitHeldBack()
	text, err := io.ReadAll(run.stdout)
	r.check(err)
	if err := run.Wait(); err != nil || run.stderr.Len() > 0 || string(text) != seq(lines) {
		t.Errorf("got %d bytes of %d, %v: %s", len(text), len(seq(lines)), err, &run.stderr)
	}
}

func TestAHeldCommandIsLetGoWhenItsReaderGivesUp(t *testing.T) {
	r := newRig(t)
	run := r.runPiped(`trap 'seq 1500000; touch clean; exit' TERM; yes & wait`)
	r.awaitHeldBack()
	r.check(run.stdout.Close())
	_ = run.Wait() // it ends as of a broken pipe
	if size(filepath.Join(r.work, "clean")) != 0 {
		t.Errorf("it could not clean up, and ended as %v", r.show("flood").Exit)
	}
}

func TestAHeldCommandIsLetGoInTheBackground(t *testing.T) {
	r := newRig(t)
	run := r.runPiped("seq 1500000")
	r.awaitHeldBack()
	_, err := r.Background(r.ctx(), "flood")
	r.check(err)
	testenv.Eventually(t, "it has ended", func() bool { return r.show("flood").State.Ended() })
	r.exitedWith(r.show("flood"), 0)
	_, _ = io.Copy(io.Discard, run.stdout)
	_ = run.Wait() // it has missed output, and says so
	r.mentions(run.stderr.String(), "no longer in the log")
}
