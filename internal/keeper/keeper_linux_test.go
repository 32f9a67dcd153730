package keeper

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/tend/tend/internal/keeper/proto"
	"github.com/tend/tend/internal/sys/logfile"
	"github.com/tend/tend/internal/sys/tree"
	"github.com/tend/tend/internal/testenv"
)

func (r *rig) count(what string) int {
	entries, err := os.ReadDir(fmt.Sprintf("/proc/%d/%s", r.process.Process.Pid, what))
	must(r.t, err)
	return len(entries)
}

func TestRunsLeaveNoDescriptorAndCostNoThread(t *testing.T) {
	r := startRig(t)
	before := r.count("fd")
	kinds := []func(*proto.Spec){onTerminal, onTerminal, openStdin, func(s *proto.Spec) { s.Streams = proto.Split }}
	var jobs []*job
	for i := range 200 {
		jobs = append(jobs, r.start("echo up >&2; exec sleep 300", kinds[i%len(kinds)]))
	}
	if threads := r.count("task"); threads > 20 {
		t.Errorf("200 runs take %d threads", threads)
	}
	for _, j := range jobs {
		_, _ = r.Input(j.Run, "", make([]byte, 1000), false)
		j.stop(0)
		must(t, r.Release(j.Run))
	}
	for range 500 {
		j := r.start("true", onTerminal)
		j.exit()
		must(t, r.Release(j.Run))
	}
	testenv.Eventually(t, "the descriptors are back to where they began", func() bool { return r.count("fd") <= before })
}

func TestDescriptorsRunningOut(t *testing.T) {
	r := startRig(t)
	before := r.count("fd")
	first := r.start("sleep 300")
	var limit unix.Rlimit
	must(t, unix.Prlimit(r.process.Process.Pid, unix.RLIMIT_NOFILE, nil, &limit))
	limit.Cur = 64
	must(t, unix.Prlimit(r.process.Process.Pid, unix.RLIMIT_NOFILE, &limit, nil))
	jobs := []*job{first}
	for {
		spec := r.spec(stubborn+" & wait", openStdin)
		started, err := r.Spawn(spec)
		if err != nil {
			if !strings.Contains(err.Error(), "stop some processes") {
				t.Errorf("got %v", err)
			}
			break
		}
		jobs = append(jobs, &job{spec, started, r})
	}
	for _, j := range slices.Backward(jobs[1:]) {
		pids := j.pids(1)
		j.stop(0)
		equal(t, "alive", len(alive(pids...)), 0)
		must(t, r.Release(j.Run))
	}
	first.stop(0)
	must(t, r.Release(first.Run))
	testenv.Eventually(t, "the descriptors are back to where they began", func() bool { return r.count("fd") <= before })
}

func TestFullDiskDropsAndCounts(t *testing.T) {
	r := newRig(t)
	const mount = `mkdir -p "$TEND_HOME/disk" && mount -t tmpfs -o size=256k tmpfs "$TEND_HOME/disk"`
	if r.command("unshare", "--mount", "sh", "-c", mount).Run() != nil {
		t.Skip("cannot mount a small disk here")
	}
	r.serveWith(r.command("unshare", "--mount", "sh", "-c", mount+` && exec "$0" serve`, r.program))
	r.connect()
	disk := fmt.Sprintf("/proc/%d/root%s/disk", r.process.Process.Pid, r.home)
	ballast := disk + "/ballast"
	must(t, os.WriteFile(ballast, make([]byte, 128<<10), 0o600))

	const size = 10 << 20
	j := r.start(fmt.Sprintf(`echo START; head -c %d /dev/zero; read x; echo END`, size), openStdin, func(s *proto.Spec) { s.Log = disk + "/log" })
	j.awaitProbe("has written it all", func(p proto.Probe) bool { return p.Reading })
	other := r.start("echo lost; exit 3", func(s *proto.Spec) { s.Log = disk + "/other" })
	exit := other.exit().Exit
	equal(t, "a run on the full disk", fmt.Sprint(ending(exit), " ", exit.Dropped, " ", exit.DropCause, " ", string(exit.DropTail)), "3 5 no space left on device lost\n")

	j.send("") // drains the pipe
	must(t, os.Remove(ballast))
	j.send("\n")
	exit = j.exit().Exit
	equal(t, "end", fmt.Sprint(ending(exit), " ", exit.LogEnd, exit.Dropped), fmt.Sprint("0 ", size+10, size+6-(128<<10-os.Getpagesize()))) // the times have a page
	equal(t, "the tail of a run whose end was kept", len(exit.DropTail), 0)
	equal(t, "log", strings.ReplaceAll(j.output(), "\x00", ""), "START\n<gap>END\n")

	// Neither run has been released.
	must(t, errors.Join(logfile.Remove(j.Log), logfile.Remove(other.Log)))
	must(t, os.WriteFile(ballast, make([]byte, 256<<10), 0o600))
	must(t, errors.Join(os.Remove(ballast), r.Release(other.Run)))
	testenv.Eventually(t, "the run is released", func() bool { return errors.Is(r.Signal(other.Run, tree.Term), proto.ErrUnknownRun) })
	left, _ := os.ReadDir(disk)
	equal(t, "files that came back", len(left), 0)
}

func TestStraysAreListedAndEndedAtShutdown(t *testing.T) {
	need(t, "prlimit")
	r := startRig(t, unprivileged)
	j := r.start(`(env -i setsid prlimit --locks=unlimited ` + sleeper + ` &); echo forked; exec sleep 300`)
	pids := j.pids(1)
	j.awaitOutput("forked")
	equal(t, "strays that the stop names", fmt.Sprint(j.stop(0).Strays), fmt.Sprint(pids))
	strays, err := r.Strays()
	must(t, err)
	equal(t, "strays", fmt.Sprint(strays), fmt.Sprint(pids))
	must(t, errors.Join(r.Shutdown(), r.Close()))
	equal(t, "alive", len(alive(pids...)), 0)
}

func TestADaemonStartedThroughSuIsStopped(t *testing.T) {
	if exec.Command("su", "-", "nobody", "-s", "/bin/sh", "-c", "true").Run() != nil {
		t.Skip("it takes root and su")
	}
	r := startRig(t)
	const command = `su - nobody -s /bin/sh -c 'sleep 300 >/dev/null 2>&1 & echo pid $!'; echo forked; exec sleep 300`
	j, other := r.start(command), r.start(command)
	j.awaitOutput("forked")
	other.awaitOutput("forked")
	j.stop(forever)
	equal(t, "alive", fmt.Sprint(alive(j.pids(1)[0], other.pids(1)[0])), fmt.Sprint(other.pids(1)))
}

func TestMembersBearTheMark(t *testing.T) {
	r := startRig(t)
	j := r.start(`env -i ` + stubborn + `; true`)
	pids := j.pids(1)
	members, err := r.Members(j.Run, "unknown")
	must(t, err)
	equal(t, "members", fmt.Sprint(members), fmt.Sprint(map[string][]int{j.Run: {j.PID, pids[0]}}))
	equal(t, "signs", fmt.Sprint(tree.MarkOf(j.PID)), fmt.Sprint(j.Mark, j.Run))
	equal(t, "signs after env -i", fmt.Sprint(tree.MarkOf(pids[0])), fmt.Sprint(j.Mark))
	equal(t, "command", tree.Describe([]int{j.PID})[0].Command, "/bin/sh -c "+j.Command)
	j.stop(0)
}

func TestLowPriorityReachesTheDisksAndTheSession(t *testing.T) {
	need(t, "ionice")
	r := startRig(t, unprivileged)
	j := r.start("ionice; read x", openStdin, func(s *proto.Spec) { s.LowPriority = true })
	j.awaitOutput("best-effort: prio 7")
	testenv.Eventually(t, "its autogroup, if it has one, is lowered", func() bool {
		text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/autogroup", j.PID))
		return len(text) == 0 || strings.HasSuffix(string(text), " nice 10\n")
	})
}

func TestIgnoredSignalsAreNotPassedOn(t *testing.T) {
	r := newRig(t)
	r.serveWith(r.command("sh", "-c", `trap "" HUP INT QUIT PIPE TERM TSTP TTIN TTOU USR1; exec "$0" serve`, r.program))
	r.connect()
	j := r.start(`exec grep -E 'Sig(Ign|Blk)' /proc/self/status`)
	j.exit()
	equal(t, "signals", j.output(), "SigBlk:\t0000000000000000\nSigIgn:\t0000000000000000\n")
}

func TestKeeperAsProcessOne(t *testing.T) {
	r := newRig(t)
	if r.command("unshare", "--pid", "--fork", "--mount-proc", "true").Run() != nil {
		t.Skip("no PID namespace here")
	}
	r.serveWith(r.command("unshare", "--pid", "--fork", "--mount-proc", "--kill-child", r.program, "serve"))
	r.connect()
	equal(t, "pid", r.Hello().PID, 1)
	witness, held := openWitness(r)
	j := r.start(`(env -i setsid ` + stubborn + ` 9>` + witness + ` &)`)
	j.pids(1)
	equal(t, "leftovers", len(j.exit().Leftovers), 1)
	j.stop(0)
	equal(t, "alive", held(), false)
	must(t, errors.Join(r.Shutdown(), r.Close()))
	must(t, receive(t, r.ended))
}

func TestAnotherNamespacesProcIsRefused(t *testing.T) {
	r := newRig(t)
	if r.command("unshare", "--pid", "--fork", "true").Run() != nil {
		t.Skip("no PID namespace here")
	}
	said, err := r.command("unshare", "--pid", "--fork", "--kill-child", r.program, "serve").CombinedOutput()
	if err == nil || !strings.Contains(string(said), "another PID namespace") {
		t.Errorf("got %v: %s", err, said)
	}
}

// The relay that stands in for the daemon adds two hops to each figure.
func BenchmarkStartAndStop(b *testing.B) {
	for _, others := range []int{0, 2000} {
		b.Run(fmt.Sprint(others, " others"), func(b *testing.B) {
			r := startRig(b)
			for range others {
				r.start("exec sleep 300", openStdin)
			}
			var starting int64
			for b.Loop() {
				before := b.Elapsed()
				j := r.start("exec sleep 300", openStdin)
				starting += int64(b.Elapsed() - before)
				j.stop(forever)
				must(b, r.Release(j.Run))
			}
			b.ReportMetric(float64(starting)/float64(b.N), "ns/start")
		})
	}
}

func BenchmarkBareShell(b *testing.B) {
	for b.Loop() {
		pid, err := syscall.ForkExec(shell, []string{shell, "-c", "true"}, nil)
		must(b, err)
		_, _ = syscall.Wait4(pid, nil, 0, nil)
	}
}
