//go:build linux

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tend/tend/api"
)

// measureBudget hands the same jobs to tend, to pueue with the best width, and to the system all at once.
func measureBudget(l *lab) {
	mib, length := 600, 2500*time.Millisecond
	if !l.judged {
		mib, length = 60, 300*time.Millisecond
	}
	l.measureLargeJobs(mib, length)
	build := buildCommand(newShell(l.folder()), length)
	l.measureBuilds(build)
	l.measureLightCommand(build)
}

// A batch is one command, run several times together. Each run notes its end in a file.
type batch struct {
	command, ends string
	count         int
}

func (l *lab) newBatch(command string, count int) batch {
	ends := filepath.Join(l.folder(), "ends")
	return batch{command + " && date +%s%N >>" + quote(ends), ends, count}
}

// An outcome has the seconds from a batch's submission to each of its ends, and the most MiB that its jobs held together.
type outcome struct {
	name string
	ends []float64
	peak float64
}

func (o outcome) last() float64 { return slices.Max(o.ends) }

func (o outcome) mean() (mean float64) {
	for _, end := range o.ends {
		mean += end / float64(len(o.ends))
	}
	return mean
}

func (b batch) run(name string, submit func(i int)) outcome {
	check(os.WriteFile(b.ends, nil, 0o600))
	o, began := outcome{name: name}, time.Now()
	for i := range b.count {
		submit(i)
	}
	var ends []string
	for ; len(ends) < b.count; time.Sleep(50 * time.Millisecond) {
		require(time.Since(began) < patience, "%s finished only %d of %d jobs", name, len(ends), b.count)
		o.peak, ends = max(o.peak, heldByLargeJobs()), strings.Fields(string(must(os.ReadFile(b.ends))))
	}
	for _, end := range ends {
		o.ends = append(o.ends, time.Unix(0, must(strconv.ParseInt(end, 10, 64))).Sub(began).Seconds())
	}
	return o
}

// underTend has one agent run the job once, so that it is known, and then each agent run it at the same moment.
func (b batch) underTend(t *instance) (alone, together outcome) {
	agents := make([]*mcpClient, b.count)
	for i := range agents {
		agents[i] = t.mcp()
	}
	run := func(b batch) outcome {
		o := b.run("tend", func(i int) { agents[i].begin("shell_exec", object{"command": b.command, "wait_seconds": 50}) })
		for _, agent := range agents[:b.count] {
			result, _ := agent.receive()
			require(result.field("exit_code") == "0", "a job gave %s", result)
		}
		return o
	}
	return run(batch{b.command, b.ends, 1}), run(b)
}

func (b batch) allAtOnce(s shell) outcome {
	var waits []func() error
	o := b.run("all at once", func(int) {
		cmd := s.command("sh", "-c", b.command)
		check(cmd.Start())
		waits = append(waits, cmd.Wait)
	})
	for _, wait := range waits {
		check(wait())
	}
	return o
}

// underPueue returns no outcome if pueue is not wanted or not installed.
func (b batch) underPueue(l *lab, width int) []outcome {
	p, booted := l.bootPeer(peers[slices.Index(peerNames(), "pueue")], nil).(pueue)
	if !booted {
		return nil
	}
	p.run("pueue", "parallel", strconv.Itoa(width))
	return []outcome{b.run(fmt.Sprintf("pueue, %d at a time", width), func(int) { p.run("pueue", "add", "--", b.command) })}
}

func figures(outcomes []outcome, figure func(outcome) float64) (all []series) {
	for _, o := range outcomes {
		all = append(all, series{o.name, []float64{figure(o)}})
	}
	return all
}

// largeJob fills one buffer, and keeps it for as long as nobody reads its pipe.
const largeJob = "dd if=/dev/zero count=1 bs="

func heldByLargeJobs() (mib float64) {
	for _, pid := range running(largeJob) {
		var size, resident int
		text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/statm", pid))
		if _, err := fmt.Sscan(string(text), &size, &resident); err == nil { // else it has just ended
			mib += float64(resident*os.Getpagesize()) / (1 << 20)
		}
	}
	return mib
}

func (l *lab) measureLargeJobs(mib int, length time.Duration) {
	const jobs, fit = 8, 2
	budget := mib * 256 / 100
	t := l.newTendWith(fmt.Sprintf("budget.memory = \"%dM\"\n", budget))
	b := l.newBatch(fmt.Sprintf("%s%dM | sleep %g", largeJob, mib, length.Seconds()), jobs)
	alone, together := b.underTend(t)
	require(alone.peak > 0, "the job's memory was not seen")
	outcomes := append([]outcome{together}, b.underPueue(l, fit)...)
	if available := procNumber("/proc/meminfo", "MemAvailable") >> 10; available > 2*jobs*mib {
		outcomes = append(outcomes, b.allAtOnce(t.shell))
	} else {
		fmt.Println("\nskipped starting the large jobs all at once: they would take over half of the free memory")
	}

	title := fmt.Sprintf("%d jobs of %d MiB under a budget of %d MiB", jobs, mib, budget)
	l.report(row{key: "budget-memory", title: title + ": the most that they hold", unit: "MiB",
		series: figures(outcomes, func(o outcome) float64 { return o.peak })}.atMost(float64(budget)))
	best := outcome{name: "the best schedule", ends: []float64{jobs / fit * length.Seconds()}}
	l.report(row{key: "budget-whole", title: "the same, until the last ends", unit: "s",
		series: figures(slices.Insert(outcomes, 1, best), outcome.last)}.within(1.15))
}

// buildCommand returns a command that fills the cores with short children, as make -j does, for about so long.
func buildCommand(s shell, length time.Duration) string {
	const compile = "awk 'BEGIN { for (i = 0; i < 2000000; i++) sum += i }'"
	each := min(second(s.run("sh", "-c", compile)), second(s.run("sh", "-c", compile)))
	return fmt.Sprintf("seq %d | xargs -n 1 -P %d %s", runtime.NumCPU()*max(1, int(length/each)), runtime.NumCPU(), compile)
}

func (l *lab) measureBuilds(build string) {
	t, b := l.newTend(), l.newBatch(build, 6)
	_, together := b.underTend(t)
	outcomes := append([]outcome{together, b.allAtOnce(t.shell)}, b.underPueue(l, 1)...)
	l.report(row{key: "builds-mean", title: "6 builds that each fill the cores: the mean time to a result", unit: "s",
		series: figures(outcomes, outcome.mean)}.within(0.7))
	l.report(row{key: "builds-last", title: "the same, until the last ends", unit: "s", series: figures(outcomes, outcome.last)}.within(1.1))
}

// measureLightCommand times a command in alternate stretches with and without a line of builds, of which one runs.
func (l *lab) measureLightCommand(build string) {
	const stretches, builds = 4, 12
	t := l.newTendWith("budget.memory = \"100M\"\n")
	builder, agent := t.mcp(), t.mcp()
	busy, quiet := series{name: "tend"}, series{name: "tend when quiet"}
	stretch := func(s *series) {
		for range l.calls / stretches {
			rest()
			result, took := agent.call("shell_exec", object{"command": "ls /"})
			require(result.field("exit_code") == "0", "the light command gave %s", result)
			s.add(took)
		}
	}
	for range stretches {
		stretch(&quiet)
		var last reply
		for range builds {
			last, _ = builder.call("process_start", object{"command": build, "reserve_mb": 60})
		}
		require(last.field("state") == string(api.Pending), "the last build does not wait: %s", last)
		stretch(&busy)
		must(t.client.Stop(t.ctx, api.StopRequest{All: true}))
	}
	l.report(row{key: "budget-light", title: "`shell_exec` of `ls` beside a full queue of builds", unit: "ms", series: []series{busy, quiet}}.within(1.2))
}
