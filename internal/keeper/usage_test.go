//go:build unix

package keeper

import (
	"fmt"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tend/tend/internal/keeper/proto"
	"github.com/tend/tend/internal/sys/tree"
	"github.com/tend/tend/internal/testenv"
)

// burner takes 0.2 s of a processor, however long that takes.
const burner = `perl -e '1 until (times)[0] + (times)[1] >= 0.2'`

func (j *job) usage() tree.Usage {
	j.rig.t.Helper()
	usage, err := j.rig.Usage(j.Run)
	must(j.rig.t, err)
	return usage[j.Run]
}

func TestCPUTimeCountsMembersThatHaveEnded(t *testing.T) {
	need(t, "perl")
	r := startRig(t, unprivileged)
	for name, command := range map[string]string{
		"reaped by a member":           burner + `; (` + burner + `; true)`,
		"orphans that no look has met": `{ (` + burner + ` &); (env -i ` + burner + ` &); } | cat`,
	} {
		if runtime.GOOS != "linux" && name != "reaped by a member" {
			continue
		}
		j := r.start(command+`; echo burnt; read x`, openStdin)
		j.awaitOutput("burnt")
		live := j.usage()
		j.send("\n")
		ended := j.exit().Exit.Usage
		// /proc rounds each of a process's four times down to a hundredth of a second.
		if live.CPU < 350*time.Millisecond || ended.CPU < live.CPU || ended.CPU > 590*time.Millisecond || live.Memory == 0 || ended.Memory != 0 {
			t.Errorf("%s: 0.4 s showed as %+v, and at the exit as %+v", name, live, ended)
		}
	}
}

func TestCPUTimeOfAnOrphanThatInitReaps(t *testing.T) {
	need(t, "perl")
	r := startRig(t, portable)
	j := r.start(`(perl -e '1 until (times)[0] + (times)[1] >= 0.2; $| = 1; print "pid $$\n"; sleep 1 until -e "go"' &); read x; `+burner, openStdin)
	pids := j.pids(1)
	j.usage()
	r.start("touch go")
	testenv.Eventually(t, "the orphan ends", func() bool { return len(alive(pids...)) == 0 })
	j.send("\n")
	if cpu := j.exit().Exit.Usage.CPU; cpu < 350*time.Millisecond || cpu > 590*time.Millisecond {
		t.Errorf("0.4 s showed as %v", cpu)
	}
}

func TestPeakMemory(t *testing.T) {
	need(t, "perl")
	const size = 100 << 20
	hog := fmt.Sprintf(`perl -e 'vec($x, %d, 8) = 1; $| = 1; print "pid $$\n"; sleep shift'`, size)
	r := startRig(t)
	if peak := r.start(hog + " 0; true").exit().Exit.Usage.PeakMemory; peak < size || peak > 3*size/2 {
		t.Errorf("a job that nobody sampled: %d", peak)
	}
	if peak := r.start("true").exit().Exit.Usage.PeakMemory; peak > 4<<20 {
		t.Errorf("a tiny job is charged with the keeper's memory: %d", peak)
	}
	j := r.start(hog + " 300 & " + hog + " 300")
	j.pids(2)
	live := j.usage()
	if ended := j.stop(0).Exit.Usage; live.Memory < 2*size || ended.PeakMemory < live.Memory {
		t.Errorf("two at once: %+v, and at the exit %+v", live, ended)
	}
}

func TestLowPriority(t *testing.T) {
	r := startRig(t, unprivileged)
	nices := func(j *job, count int) (all []int) {
		for _, pid := range j.pids(count) {
			text, err := r.command("ps", "-o", "nice=", "-p", strconv.Itoa(pid)).Output()
			must(t, err)
			nice, _ := strconv.Atoi(strings.TrimSpace(string(text)))
			all = append(all, nice)
		}
		return all
	}
	bystander := r.start(sleeper)
	base := nices(bystander, 1)[0]
	low := max(base, 10)
	equal(t, "from the start", nices(r.start(sleeper+"; true", func(s *proto.Spec) { s.LowPriority = true }), 1)[0], low)

	j := r.start(`(`+sleeper+` &); read x; nice -n 19 `+sleeper+` & read x; `+sleeper, openStdin)
	j.pids(1)
	j.send("\n")
	j.pids(2)
	must(t, r.LowerPriority(j.Run))
	j.send("\n")
	equal(t, "an orphan, one that was lower, and a later child", fmt.Sprint(nices(j, 3)), fmt.Sprint([]int{low, 19, low}))
	equal(t, "another run", nices(bystander, 1)[0], base)
}
