//go:build linux

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/sys/tree"
)

// leftByHost is how many processes the stand-in host leaves running.
const leftByHost = 3

// measureAdoption lists what an adopted host has left on a crowded machine, counts idle wake-ups, and times the hooks.
func measureAdoption(l *lab) {
	t := l.newTend()
	others := 10 * l.fleet
	crowd := t.command("sh", "-c", fmt.Sprintf("for i in $(seq %d); do sleep 910000 & done; wait", others))
	crowd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	check(crowd.Start())
	l.cleanup(func() {
		check(syscall.Kill(-crowd.Process.Pid, syscall.SIGKILL))
		_ = crowd.Wait() // it has been killed
	})
	awaitCount("sleep 910000", others)
	t.adoptStandIn()

	listed := func() (bool, time.Duration) {
		text, took := t.list()
		return strings.Count(text, "sleep 920000") == leftByHost, took
	}
	eventually("the host's processes are listed", func() bool { all, _ := listed(); return all })
	lists := interleave(l.commands, trial{"tend", func() time.Duration {
		all, took := listed()
		require(all, "an adopted process is missing from the list")
		return took
	}})
	title := fmt.Sprintf("`tend ps` of %d adopted processes, among %d others on the machine", leftByHost, others)
	l.report(row{key: "adopt-list", title: title, unit: "ms", series: lists}.atMost(50))

	pids := t.pids()
	time.Sleep(2 * l.settle) // a new row is measured for its first seconds
	before := activityOf(pids...)
	time.Sleep(l.idle)
	wakeups := []series{{"tend", []float64{float64(activityOf(pids...).since(before).wakeups)}}}
	l.report(row{key: "adopt-idle", title: fmt.Sprintf("wake-ups in %g idle seconds, with a host adopted", l.idle.Seconds()), unit: "wake-ups", series: wakeups}.atMost(0))

	floor, start := trial{floorName, bareSpawn}, trial{"tend version", func() time.Duration { _, took := t.hook("version", ""); return took }}
	for _, h := range []struct{ key, when, event string }{{"hook-before", "before", "PreToolUse"}, {"hook-after", "after", "PostToolUse"}} {
		silent := trial{"tend", func() time.Duration {
			said, took := t.hook("hook", `{"hook_event_name":"`+h.event+`","tool_name":"Bash","tool_use_id":"call","tool_input":{"command":"ls"}}`)
			require(said == "", "a hook with nothing to say has said %s", said)
			return took
		}}
		l.report(row{key: h.key, title: "a hook with nothing to say, " + h.when + " a command", unit: "ms", series: interleave(l.commands, silent, floor, start)}.within(3))
	}
	said, _ := t.hook("hook", `{"hook_event_name":"SessionStart"}`)
	require(strings.Count(said, "sleep 920000") == leftByHost, "the hooks do not reach the daemon: %q", said)
}

// adoptStandIn adopts a shell that has a host's name, and has it leave processes behind.
func (t *instance) adoptStandIn() {
	program := filepath.Join(t.lab.folder(), "claude")
	check(os.Symlink("/bin/sh", program))
	host := t.command(program)
	in, out := t.lab.converse(host)
	var server int
	must(fmt.Fprintln(in, `sleep 930000 & echo $!; trap "kill $!" EXIT`))
	must(fmt.Fscanln(out, &server))

	lease := must(t.client.OpenLease(t.ctx, api.LeaseRequest{Agent: true}))
	who := api.Speaker{Host: host.Process.Pid, Boot: tree.BootID()}
	attached := must(lease.AttachHost(t.ctx, api.AttachRequest{Speaker: who, Client: "claude-code", Adopt: server}))
	require(attached.Adopted, "the host was not adopted: %s", attached.Reason)
	for range leftByHost {
		must(fmt.Fprintln(in, "(setsid sleep 920000 >/dev/null &)"))
	}
	awaitCount("sleep 920000", leftByHost)
}

// hook runs a verb as hosts do, through a shell and with the input on a pipe.
func (t *instance) hook(verb, input string) (said string, took time.Duration) {
	cmd := t.command("/bin/sh", "-c", "trap 'exit 0' EXIT; "+quote(t.lab.binary)+" "+verb)
	cmd.Stdin = strings.NewReader(input)
	took = timed(func() { said = string(must(cmd.CombinedOutput())) })
	return said, took
}
