package tree

import (
	"bufio"
	"fmt"
	"os/exec"
	"slices"
	"syscall"
	"testing"
	"time"
)

// The test plays kqueue's NOTE_FORK, and env -i plays a program whose environment macOS hides.
func TestAChildSeenAtItsForkStaysAMember(t *testing.T) {
	for _, told := range []bool{false, true} {
		tracker := newTracker(false)
		tracker.watcher, _ = newWatcher(tracker.memberEnded, tracker.memberForked)
		cmd := exec.Command("sh", "-c", `(env -i setsid sh -c 'echo $$; exec sleep 300' & read x); echo 0; read x`)
		cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
		stdin, _ := cmd.StdinPipe()
		stdout, _ := cmd.StdoutPipe()
		tr, err := tracker.Start("run", 0, nil, func() (int, error) {
			if err := cmd.Start(); err != nil {
				return 0, err
			}
			return cmd.Process.Pid, nil
		})
		if err != nil {
			t.Fatal(err)
		}
		said := bufio.NewReader(stdout)
		var orphan int
		if _, err := fmt.Fscanln(said, &orphan); err != nil || orphan <= 1 {
			t.Fatal(orphan, err)
		}
		if told {
			tracker.memberForked(tr.PID)
		}
		fmt.Fprintln(stdin)
		_, _ = said.ReadString('\n')
		if members := tracker.Members(tr)[0]; slices.Contains(members, orphan) != told {
			t.Errorf("told of the fork: %v; the members are %v, and the orphan is %d", told, members, orphan)
		}
		_, _, _ = syscall.Kill(orphan, syscall.SIGKILL), stdin.Close(), cmd.Wait()
	}
}

// A killed keeper's threads hand their children on one by one, so a run can still be its child when its daemon no longer is.
func TestEndFindsARunUnderAKeeperThatIsStillDying(t *testing.T) {
	keeper := exec.Command("sh", "-c", `sleep 300 & echo $!; read x; kill -KILL $!; wait $!`)
	stdin, _ := keeper.StdinPipe()
	stdout, _ := keeper.StdoutPipe()
	if err := keeper.Start(); err != nil {
		t.Fatal(err)
	}
	var run int
	if _, err := fmt.Fscanln(stdout, &run); err != nil {
		t.Fatal(err)
	}
	mark := NewMark()
	setMark(keeper.Process.Pid, exemptMark)
	setMark(run, mark)
	End(BootID(), time.Minute, Root{Mark: mark})
	_, _ = stdin.Close(), keeper.Wait()
	if code := keeper.ProcessState.ExitCode(); code != 128+int(syscall.SIGTERM) {
		t.Errorf("the keeper's exit is %v, which should say that TERM ended the run", keeper.ProcessState)
	}
}

func TestChildrenOfAnExitingMemberAreFound(t *testing.T) {
	const parent, child = 1<<30 + 1, 1<<30 + 2
	tracker, tr := newTracker(false), &Tree{Root: Root{PID: parent}}
	tracker.bySession[parent] = tr
	table := &snapshot{
		roots: []int{parent}, byParent: map[int][]int{parent: {child}},
		entries: map[int]entry{parent: {pid: parent, session: parent, dead: true}, child: {pid: child, parent: parent}},
	}
	if live := count(tracker.scan(table, sparing{}, tr)[tr]).live; !slices.Equal(live, []int{child}) {
		t.Errorf("got %v", live)
	}
}
