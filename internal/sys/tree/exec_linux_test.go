package tree

import (
	"os/exec"
	"testing"
)

// An exec can't be held still, and its last microseconds can't be told from an empty environment. So a few misses pass.
func TestARunIsReadThroughAnExec(t *testing.T) {
	const tries, mostMisses = 100, 10
	misses := 0
	for range tries {
		cmd := exec.Command("/bin/sh", "-c", "echo; exec /bin/sleep 300")
		cmd.Env = []string{RunVariable + "=run"}
		stdout, _ := cmd.StdoutPipe()
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		_, _ = stdout.Read(make([]byte, 1))
		for execed := false; !execed; {
			now, _ := lookup(cmd.Process.Pid)
			if execed = now.name != "sh"; execed && readRun(now.pid)+readRun(now.pid) == "" {
				misses++
			}
		}
		_, _ = cmd.Process.Kill(), cmd.Wait()
	}
	if misses > mostMisses {
		t.Errorf("two looks in a row missed the run in %d of %d execs", misses, tries)
	}
}
