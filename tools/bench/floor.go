//go:build linux

package main

import (
	"bufio"
	"fmt"
	"os"
	"strconv"
	"syscall"
	"time"
)

const (
	floorName = "bare spawn"
	// spawnerVariable makes this program a spawner that holds so many descriptors.
	spawnerVariable = "TEND_BENCH_SPAWNER"
)

// bareSpawn times sh -c true from fork to exit, with none of os/exec's work.
func bareSpawn() time.Duration {
	attr := &syscall.ProcAttr{Env: os.Environ(), Files: []uintptr{0, 1, 2}}
	var status syscall.WaitStatus
	took := timed(func() {
		pid := must(syscall.ForkExec("/bin/sh", []string{"sh", "-c", "true"}, attr))
		must(syscall.Wait4(pid, &status, 0, nil))
	})
	require(status == 0, "sh -c true ended with status %#x", status)
	return took
}

// spawner returns a bare spawn made by a process that holds n descriptors,
// which the kernel copies at each fork and closes at each exec.
func (l *lab) spawner(n int) func() time.Duration {
	cmd := newShell(l.scratch, spawnerVariable+"="+strconv.Itoa(n)).command(must(os.Executable()))
	in, out := l.converse(cmd)
	return func() (took time.Duration) {
		must(fmt.Fprintln(in))
		must(fmt.Fscanln(out, &took))
		return took
	}
}

// serveSpawns answers each line of input with the time of one bare spawn.
func serveSpawns() {
	for n := must(strconv.Atoi(os.Getenv(spawnerVariable))) - descriptors(os.Getpid()); n > 0; n -= 2 {
		check(syscall.Pipe2(make([]int, 2), syscall.O_CLOEXEC))
	}
	for requests := bufio.NewScanner(os.Stdin); requests.Scan(); {
		fmt.Println(int64(bareSpawn()))
	}
}
