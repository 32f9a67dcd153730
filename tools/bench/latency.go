//go:build linux

package main

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/tend/tend/api"
)

// startTrue times one process_start, then sees the command through to its exit.
func startTrue(c *mcpClient) time.Duration {
	started, took := c.call("process_start", object{"name": "job", "command": "true"})
	require(must(strconv.Atoi(started.field("pid"))) > 1, "process_start gave no pid:\n%s", started)
	ended, _ := c.call("process_wait", object{"names": []string{"job"}})
	require(ended.field("exit_code") == "0", "the command did not exit with 0:\n%s", ended)
	return took
}

func measureStart(l *lab) {
	c := l.newTend().mcp()
	results := interleave(l.calls, trial{"tend", func() time.Duration { return startTrue(c) }}, trial{floorName, bareSpawn})
	l.report(row{key: "start", title: "`process_start` round trip over MCP", unit: "ms", series: results}.within(3))
}

// measureWake writes to a command's own stdout, so the clock starts exactly when the line is printed.
func measureWake(l *lab) {
	c := l.newTend().mcp()
	started, _ := c.call("process_start", object{"name": "job", "command": "exec sleep 86400"})
	stdout := must(os.OpenFile("/proc/"+started.field("pid")+"/fd/1", os.O_WRONLY, 0))
	defer stdout.Close()
	count := 0
	wake := func() time.Duration {
		count++
		line := fmt.Sprintf("compiled %d modules\n", count)
		c.begin("process_wait", object{"names": []string{"job"}, "pattern": `compiled \d+`})
		rest() // a call that is not yet blocked only counts against tend
		printed := time.Now()
		must(stdout.WriteString(line))
		woken, arrived := c.receive()
		require(woken.field("woke") == "pattern" && strings.Contains(woken.output(), line), "the wait did not return %q:\n%s", line, woken)
		return arrived.Sub(printed)
	}
	results := interleave(l.calls, trial{"tend", wake}, trial{floorName, bareSpawn})
	l.report(row{key: "wake", title: "a line is printed, until `process_wait` returns", unit: "ms", series: results}.within(2))
}

// measureNoisy takes turns between stretches with and without a command that prints as fast as it can.
func measureNoisy(l *lab) {
	const stretch = 20
	t := l.newTendWith("")
	c := t.mcp()
	noisy, quiet, floor := series{name: "tend"}, series{name: "tend when quiet"}, series{name: floorName + " beside yes"}
	for range l.calls / stretch {
		for range stretch {
			rest()
			quiet.add(startTrue(c))
		}
		t.launch("noise", "exec yes")
		printed := func() int64 {
			return must(t.client.Read(t.ctx, api.ReadRequest{Name: "noise", Tail: 1})).Output.Cursor
		}
		eventually("yes prints", func() bool { return printed() > 0 })
		before := printed()
		for range stretch {
			rest()
			noisy.add(startTrue(c))
			rest()
			floor.add(bareSpawn())
		}
		require(printed() > before+1<<20, "yes was held up")
		must(t.client.Stop(t.ctx, api.StopRequest{Names: []string{"noise"}}))
		t.prune()
	}
	l.report(row{key: "noisy", title: "`process_start` while another command runs `yes`", unit: "ms", series: []series{noisy, quiet, floor}}.within(3))
}
