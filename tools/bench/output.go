//go:build linux

package main

import (
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/tend/tend/api"
)

// gate holds a command back, so that no supervisor's start is part of its time.
type gate string

func (l *lab) newGate() gate {
	path := filepath.Join(l.folder(), "gate")
	check(syscall.Mkfifo(path, 0o600))
	return gate(path)
}

func (g gate) before(command string) string { return "read go <" + quote(string(g)) + "; " + command }

// release lets the command go, and returns the time until wait returns.
func (g gate) release(wait func()) time.Duration {
	var fifo *os.File
	eventually("the command is at its gate", func() bool {
		fifo, _ = os.OpenFile(string(g), os.O_WRONLY|syscall.O_NONBLOCK, 0)
		return fifo != nil
	})
	defer fifo.Close()
	rest()
	return timed(func() {
		must(fifo.WriteString("\n"))
		wait()
	})
}

func measureCapture(l *lab) {
	t, log, g := l.newTend(), l.writeCorpus(l.log, false), l.newGate()
	j := job{"print", g.before(log.print())}

	capture := func(monitor *api.MonitorSpec) func() time.Duration {
		return func() time.Duration {
			started := must(t.client.Start(t.ctx, api.StartRequest{Spec: api.Spec{Name: j.name, Command: j.command}, Monitor: monitor}))
			took := g.release(t.await(j.name))
			if monitor != nil {
				found := must(t.client.Show(t.ctx, j.name)).Monitors[0].Total
				require(found == len(log.matches), "the monitor found %d of %d matches", found, len(log.matches))
			}
			log.verify("tend", func(w io.Writer) { copyLog(w, started.Process.LogPath) })
			t.prune()
			return took
		}
	}
	redirect := func() time.Duration {
		path := filepath.Join(t.dir, "redirected")
		cmd := t.command("/bin/sh", "-c", j.command+" >"+quote(path))
		check(cmd.Start())
		took := g.release(func() { check(cmd.Wait()) })
		log.verifyFile("the redirect", path)
		check(os.Remove(path))
		return took
	}
	trials := []trial{{"tend", capture(&api.MonitorSpec{Filter: pattern})}, {"tend", capture(nil)}, {"redirect", redirect}}
	// A peer's job stays on until its log is complete, so that nothing it has yet to write is cut off by the exit.
	lasting := job{j.name, "(" + j.command + "); exec sleep 86400"}
	for _, p := range peers {
		j := lasting
		s := l.bootPeer(p, []job{j})
		logs, ok := s.(logger)
		if !ok {
			continue
		}
		trials = append(trials, trial{p.name, func() time.Duration {
			s.start(j)
			path := logs.logPath(j)
			took := g.release(func() {
				eventually(p.name+" has the whole log", func() bool {
					info, err := os.Stat(path)
					return err == nil && info.Size() >= log.size
				})
			})
			log.verifyFile(p.name, path)
			check(os.Truncate(path, 0))
			s.stop(j)
			s.forget(j)
			return took
		}})
	}
	results := interleave(l.passes, trials...)
	l.report(row{key: "capture", title: "capture of " + log.String(), unit: "ms", series: results[1:]}.within(1.25))
	l.report(row{key: "monitor", title: "the same with a monitor", unit: "ms", series: []series{results[0], results[2]}}.within(2))
}

// grep searches the log in the C locale, where it is fastest, and prints to a
// pipe: on /dev/null it would stop at the first match.
func grep(log corpus) trial {
	s := newShell("/", "LC_ALL=C")
	return trial{"grep -E", func() time.Duration {
		out, took := s.run("grep", "-E", pattern, log.path)
		require(strings.Count(out, "\n") == len(log.matches), "grep did not find the %d matches", len(log.matches))
		return took
	}}
}

// printed has an agent run a command that prints the log, and reads none of it.
func printed(t *instance, c *mcpClient, log corpus, env object) {
	t.prune()
	exit := t.await("print")
	c.call("process_start", object{"name": "print", "command": log.print(), "env": env})
	exit()
	rest()
}

// logKinds are the logs that are searched and digested.
var logKinds = []struct {
	key, name string
	coloured  bool
	env       object
}{
	{"", " of plain log", false, object{}},
	{"-colour", " of coloured log", true, object{}},
	{"-secrets", " of coloured log, with secrets to mask", true, object{"API_TOKEN": "q8Fj29dKs0Lq7ZmX4vB1nC6yT3wE5rU9", "DB_PASSWORD": "9f8e7d6c5b4a3928"}},
}

func measureSearch(l *lab) {
	t := l.newTend()
	c := t.mcp()
	for _, kind := range logKinds {
		log := l.writeCorpus(l.log, kind.coloured)
		printed(t, c, log, kind.env)
		search := func() time.Duration {
			found, took := c.call("process_output", object{"name": "print", "filter": pattern, "cursor": 0, "max_bytes": 100 * len(log.matches)})
			for _, line := range log.matches {
				require(strings.Contains(found.output(), line), "the search missed %q", line)
			}
			require(!strings.Contains(found.output(), "/api/"), "the search returned a line that does not match")
			return took
		}
		results := interleave(l.passes, trial{"tend", search}, grep(log))
		l.report(row{key: "search" + kind.key, title: "search of " + log.String() + kind.name, unit: "ms", series: results}.within(1.5))
	}
}

func measureDigest(l *lab) {
	t := l.newTend()
	c := t.mcp()
	for _, kind := range logKinds {
		log := l.writeCorpus(l.log/4, kind.coloured)
		digest := func() time.Duration {
			printed(t, c, log, kind.env)
			r, took := c.call("process_output", object{"name": "print"})
			text := r.output()
			require(r.field("cursor") == strconv.FormatInt(log.size, 10) && len(text) <= api.DefaultMaxBytes, "the reply does not cover the log within its budget:\n%s", r)
			require(strings.Contains(text, log.matches[0]) && strings.Contains(text, log.last), "the reply lacks the first error or the last line:\n%s", r)
			return took
		}
		results := interleave(l.passes, trial{"tend", digest}, grep(log))
		l.report(row{key: "digest" + kind.key, title: "default reply over " + log.String() + kind.name, unit: "ms", series: results}.within(3))
	}
}
