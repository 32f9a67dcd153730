//go:build linux

package main

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/observe/watch"
	"github.com/tend/tend/internal/sys/logfile"
	"github.com/tend/tend/internal/testenv"
)

func (s shell) write(name, text string) {
	path := filepath.Join(s.dir, name)
	check(os.MkdirAll(filepath.Dir(path), 0o755))
	check(os.WriteFile(path, []byte(text), 0o644))
}

// module is one file of a TypeScript project, in which each builds on another.
func module(n int) string {
	var b strings.Builder
	base := "{ id: number }"
	if n > 0 {
		fmt.Fprintf(&b, "import type { Row0 as Base } from './m%d'\n", n/2)
		base = "Pick<Base, 'id'>"
	}
	for i := range 5 {
		b.WriteString(strings.NewReplacer("#", fmt.Sprint(i), "BASE", base).Replace(`
export type Row# = BASE & { name: string; tags: string[]; score?: number }
export class Table#<T extends Row#> {
  private rows = new Map<number, T>()
  add(row: T): this { this.rows.set(row.id, row); return this }
  tagged(tag: string): T[] { return [...this.rows.values()].filter((row) => row.tags.includes(tag)) }
  async total(weight: (row: T) => Promise<number>): Promise<number> {
    const all = await Promise.all([...this.rows.values()].map(async (row) => (row.score ?? 0) * (await weight(row))))
    return all.reduce((sum, score) => sum + score, 0)
  }
}
`))
	}
	return b.String()
}

// measureVerdict breaks and mends a file under tsc --watch, and asks for the verdict over MCP at once.
func measureVerdict(l *lab) {
	tsc := filepath.Join(testenv.Root(), "test", "watch", "tools", "node_modules", "typescript", "bin", "tsc")
	if _, err := os.Stat(tsc); err != nil {
		fmt.Println("\nskipped the verdict: TypeScript is missing; run: npm ci --prefix test/watch/tools")
		return
	}
	t := l.newTend()
	files := l.fleet * 5 / 2
	t.run("git", "init", "-q")
	t.write("tsconfig.json", `{"compilerOptions": {"strict": true, "target": "es2022", "moduleResolution": "bundler", "types": [], "skipLibCheck": true}, "include": ["src"]}`)
	for n := range files {
		t.write(fmt.Sprintf("src/m%d.ts", n), module(n))
	}
	agent := t.mcp()
	started, _ := agent.call("process_start", object{"name": "tsc", "command": "node " + quote(tsc) + " --noEmit --watch"})
	log := logfile.Open(started.field("log_path"))
	defer log.Close()
	settled := func(want api.Verdict) (arrived time.Time) {
		agent.begin("process_wait", object{"until": "settled", "wait_seconds": patience.Seconds()})
		r, arrived := agent.receive()
		require(r.field("verdict") == string(want), "want the verdict %s in:\n%s", want, r)
		return arrived
	}
	settled(api.VerdictPass)

	lag := series{name: "tend"}
	version, edited := 0, files/4
	edit := func(value string, want api.Verdict) time.Duration {
		version++
		began := time.Now()
		t.write(fmt.Sprintf("src/m%d.ts", edited), module(edited)+fmt.Sprintf("const v%d: number = %s\n", version, value))
		arrived := settled(want)
		lag.add(arrived.Sub(log.TimeAt(log.End() - 1)))
		return arrived.Sub(began)
	}
	times := interleave(l.passes,
		trial{"tend", func() time.Duration { return (edit("''", api.VerdictFail) + edit("1", api.VerdictPass)) / 2 }},
		trial{"cold tsc --noEmit", func() time.Duration { return second(t.run("node", tsc, "--noEmit")) }})
	lag.samples = lag.samples[2:] // leave out the warm-up round
	l.report(row{key: "verdict-reply", title: "the last line of `tsc --watch`, until the verdict", unit: "ms", series: []series{lag}}.atMost(100))
	l.report(row{key: "verdict", title: fmt.Sprintf("an edit, until the verdict, in a project of %d files", files), unit: "ms", series: times}.within(0.2))
}

// A restarter is a tree of files, in which a server is restarted whenever one changes. Each run begins with a line in a pipe.
type restarter struct {
	shell
	files, edits int
	server       string
	runs         *bufio.Reader
}

func (l *lab) newRestarter(s shell, files int) *restarter {
	s.run("git", "init", "-q")
	r := &restarter{shell: s, files: files}
	for n := range files {
		s.write(r.name(n), "0")
	}
	path := filepath.Join(l.folder(), "runs")
	check(syscall.Mkfifo(path, 0o600))
	pipe := must(os.OpenFile(path, os.O_RDWR, 0))
	l.cleanup(func() { pipe.Close() })
	r.server, r.runs = "echo > "+quote(path)+"; exec sleep 900000", bufio.NewReader(patient{pipe})
	return r
}

func (*restarter) name(n int) string { return fmt.Sprintf("src/%d/%d/%d.js", n/1000, n/20%50, n) }

func (r *restarter) awaitRun() { must(r.runs.ReadString('\n')) }

func (r *restarter) change() time.Duration {
	time.Sleep(2 * watch.Debounce) // so that it is no part of the last change
	r.edits++
	took := timed(func() {
		r.write(r.name(r.edits*7919%r.files), fmt.Sprint(r.edits))
		r.awaitRun()
	})
	require(r.runs.Buffered() == 0, "one change led to several runs in %s", r.dir)
	return took
}

// measureWatch times a restart after a change to one file of a large tree, and then counts wake-ups at rest.
func measureWatch(l *lab) {
	files, t := l.fleet*250, l.newTend()
	ours := l.newRestarter(t.shell, files)
	_, opening := t.run(l.binary, "start", "web", "--watch", "src/**", "--", ours.server)
	ours.awaitRun()
	t.run(l.binary, "start", "own", "--cycle-start", "^begin", "--cycle-pass", "^pass", "--cycle-fail", "^fail", "--", "echo begin; echo pass; exec sleep 900000")
	t.run(l.binary, "wait", "own", "--for", "settled")
	trials := []trial{{"tend", ours.change}}
	if theirs := l.watchexec(files); theirs != nil {
		trials = append(trials, trial{"watchexec", theirs.change})
	}
	of := fmt.Sprintf(" in a tree of %d files", files)
	restarts := row{key: "watch", title: fmt.Sprintf("a change%s, until the restart, with a debounce of %v", of, watch.Debounce), unit: "ms", series: interleave(l.commands, trials...)}
	if len(trials) > 1 {
		restarts = restarts.within(1)
	}
	l.report(restarts)
	start := series{name: "tend"}
	start.add(opening)
	l.report(row{key: "watch-start", title: "`tend start --watch`" + of, unit: "ms", series: []series{start}})

	pids := t.pids()
	time.Sleep(2 * l.settle)
	before := activityOf(pids...)
	time.Sleep(l.idle)
	wakeups := series{"tend", []float64{float64(activityOf(pids...).since(before).wakeups)}}
	l.report(row{key: "watch-idle", title: fmt.Sprintf("wake-ups in %g idle seconds, with two watchers%s", l.idle.Seconds(), of), unit: "wake-ups", series: []series{wakeups}}.atMost(0))
}

// watchexec returns a tree that it watches, or nil if it is not installed.
func (l *lab) watchexec(files int) *restarter {
	if _, err := exec.LookPath("watchexec"); err != nil {
		fmt.Println("\nskipped watchexec: it is not on PATH")
		return nil
	}
	r := l.newRestarter(peerShell(l.folder()), files)
	l.versions = append(l.versions, strings.Join(strings.Fields(r.output("watchexec", "--version"))[:2], " "))
	cmd := r.command("watchexec", "--restart", "--quiet", "--debounce", watch.Debounce.String(), "--watch", "src", "--shell", "sh", "--", r.server)
	check(cmd.Start())
	l.cleanup(func() {
		check(cmd.Process.Signal(syscall.SIGTERM))
		_ = cmd.Wait() // it may pass the signal on as its own status
	})
	r.awaitRun()
	// It starts the first run before it has set its watches, and says nothing when it has.
	folders := 1 + (files+999)/1000 + (files+19)/20
	eventually("watchexec watches every folder", func() bool { return watchesOf(cmd.Process.Pid) >= folders })
	return r
}

func watchesOf(pid int) (n int) {
	for _, path := range must(filepath.Glob(fmt.Sprintf("/proc/%d/fdinfo/*", pid))) {
		text, _ := os.ReadFile(path) // it may have been closed since
		n += strings.Count(string(text), "inotify wd:")
	}
	return n
}
