//go:build linux

package faults

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/tend/tend/internal/testenv"
)

// These read /proc by themselves, so that a fault in tend's own reading can't hide.

func procFile(pid int, name string) string {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, name))
	return string(text)
}

// statField returns a number of /proc/PID/stat, counted as in proc(5), or 0.
func statField(pid, number int) int64 {
	text := procFile(pid, "stat")
	fields := strings.Fields(text[strings.LastIndexByte(text, ')')+1:])
	if len(fields) < number-2 {
		return 0
	}
	value, _ := strconv.ParseInt(fields[number-3], 10, 64)
	return value
}

// statusField returns the first word of a line of /proc/PID/status.
func statusField(pid int, name string) string {
	_, rest, _ := strings.Cut(procFile(pid, "status"), "\n"+name+":")
	if words := strings.Fields(rest); len(words) > 0 {
		return words[0]
	}
	return ""
}

// memory returns VmRSS or VmHWM in bytes.
func memory(pid int, name string) int64 {
	kib, _ := strconv.ParseInt(statusField(pid, name), 10, 64)
	return kib << 10
}

// alive counts a zombie whose other threads have yet to end: they hold its locks.
func alive(pid int) bool {
	state := statusField(pid, "State")
	return state != "" && state != "X" && (state != "Z" || statField(pid, 20) > 1)
}

func frozen(pid int) bool {
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/status", pid))
	return !slices.ContainsFunc(threads, func(path string) bool {
		text, _ := os.ReadFile(path)
		return !bytes.Contains(text, []byte("State:\tT"))
	})
}

func descriptors(pid int) int {
	entries, _ := os.ReadDir(fmt.Sprintf("/proc/%d/fd", pid))
	return len(entries)
}

func watchesFiles(pid int) bool {
	links, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pid))
	return slices.ContainsFunc(links, func(link string) bool {
		target, _ := os.Readlink(link)
		return target == "anon_inode:inotify"
	})
}

func kill(pids ...int) {
	for _, pid := range pids {
		if pid > 1 {
			_ = syscall.Kill(pid, syscall.SIGKILL) // it may have ended already
		}
	}
}

func thaw(pid int) { _ = syscall.Kill(pid, syscall.SIGCONT) }

func processes(pass func(pid int) bool) []int {
	var pids []int
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil && pass(pid) {
			pids = append(pids, pid)
		}
	}
	return pids
}

// serving returns the keepers and daemons of a state folder.
func serving(home string) []int {
	return processes(func(pid int) bool {
		words := procFile(pid, "cmdline")
		return (strings.Contains(words, "\x00serve\x00") || strings.HasSuffix(words, "\x00daemon\x00run\x00")) &&
			slices.Contains(strings.Split(procFile(pid, "environ"), "\x00"), "TEND_HOME="+home)
	})
}

// A tag is a number of seconds to sleep for that no other test uses, by which processes are found.
type tag string

var tags atomic.Int64

func newTag() tag { return tag(fmt.Sprintf("86400.%07d%07d", os.Getpid(), tags.Add(1))) }

func (g tag) sleep() string { return "sleep " + string(g) }

// treeSize is how many sleepers [tag.tree] makes.
const treeSize = 4

// tree is a command whose descendants detach in several ways. One ignores TERM.
func (g tag) tree() string {
	return fmt.Sprintf(`%[1]s & (setsid %[1]s &); (env -i setsid /bin/sh -c 'trap "" TERM; exec /bin/%[1]s' &); exec %[1]s`, g.sleep())
}

func (g tag) sleepers() []int {
	return processes(func(pid int) bool {
		return strings.HasSuffix(procFile(pid, "cmdline"), "sleep\x00"+string(g)+"\x00")
	})
}

func (g tag) await(t testing.TB, count int) []int {
	t.Helper()
	var pids []int
	testenv.Eventually(t, fmt.Sprint(count, " sleepers run"), func() bool {
		pids = g.sleepers()
		return len(pids) == count
	})
	return pids
}

func (g tag) gone(t testing.TB) {
	t.Helper()
	if pids := g.sleepers(); len(pids) > 0 {
		kill(pids...)
		t.Fatalf("the processes %v have survived", pids)
	}
}

// bystander starts a process outside tend, and fails the test if any signal reaches it.
func bystander(t testing.TB) (pid int) {
	t.Helper()
	cmd := exec.Command("/bin/sh", "-c", `trap 'echo signalled' HUP INT QUIT TERM CONT USR1 USR2; echo; read -r line; echo "$line"`)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // as a run's first process is
	input, _ := cmd.StdinPipe()
	output, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	said := make([]byte, 64)
	_, _ = output.Read(said[:1])
	t.Cleanup(func() {
		thawed := !frozen(cmd.Process.Pid)
		if !thawed {
			kill(cmd.Process.Pid)
		}
		_, _ = input.Write([]byte("untouched\n"))
		n, _ := output.Read(said)
		if err := cmd.Wait(); err != nil || string(said[:n]) != "untouched\n" {
			t.Errorf("a process outside tend was signalled: it said %q, and ended with %v", said[:n], err)
		}
	})
	return cmd.Process.Pid
}

// needMounts skips a test that mounts, unless it is in the namespaces of scripts/isolate.
func needMounts(t *testing.T) {
	t.Helper()
	if !testenv.Isolated() {
		t.Skip("this system gives the tests no mount namespace of their own")
	}
}
