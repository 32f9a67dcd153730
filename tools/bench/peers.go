//go:build linux

package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// job is a named piece of shell text.
type job struct{ name, command string }

// supervisor is tend or a peer. Its start, stop and list each run one command line, and return its time.
type supervisor interface {
	fill([]job) // starts many, by the quickest means
	start(job) time.Duration
	stop(job) time.Duration
	list() (string, time.Duration)
	forget(job) // takes an ended job off the list
	pids() []int
}

// logger is a peer that keeps a job's output in a file.
type logger interface{ logPath(job) string }

type peer struct {
	name    string
	version []string // the command that prints it
	// boot starts the peer in dir, for jobs that it may be asked to run.
	boot func(l *lab, dir string, jobs []job) supervisor
}

var peers = []peer{
	{"tmux", []string{"tmux", "-V"}, bootTmux},
	{"pueue", []string{"pueue", "--version"}, bootPueue},
	{"supervisord", []string{"supervisord", "--version"}, bootSupervisord},
	{"pm2", []string{"pm2", "--version"}, bootPM2},
}

func peerNames() (names []string) {
	for _, p := range peers {
		names = append(names, p.name)
	}
	return names
}

// bootPeer starts a peer, or returns nil if it is not wanted or not installed.
func (l *lab) bootPeer(p peer, jobs []job) supervisor {
	if !slices.Contains(l.peers, p.name) {
		return nil
	}
	if _, err := exec.LookPath(p.version[0]); err != nil {
		fmt.Printf("\nskipped %s: it is not on PATH\n", p.name)
		return nil
	}
	dir := l.folder()
	s := p.boot(l, dir, jobs)
	words := strings.Fields(peerShell(dir).output(p.version...))
	if version := p.name + " " + words[len(words)-1]; !slices.Contains(l.versions, version) {
		l.versions = append(l.versions, version)
	}
	return s
}

// peerShell keeps a peer away from the user's own settings and daemons.
func peerShell(dir string) shell {
	return newShell(dir, "HOME="+dir, "SHELL=/bin/sh", "TMUX=", "TMUX_TMPDIR="+dir, "PM2_HOME="+dir, "PUEUE_CONFIG_PATH="+filepath.Join(dir, "pueue.yml"))
}

// serve runs a peer's daemon until the end of the experiment, and returns its pid once probe succeeds.
func (l *lab) serve(s shell, daemon, probe []string) int {
	cmd := s.command(daemon...)
	check(cmd.Start())
	l.cleanup(func() {
		check(cmd.Process.Signal(syscall.SIGTERM))
		_ = cmd.Wait() // some report the signal as a failure
	})
	eventually(daemon[0]+" answers", func() bool { return s.command(probe...).Run() == nil })
	return cmd.Process.Pid
}

func second(_ string, took time.Duration) time.Duration { return took }

type tmux struct {
	shell
	pid int
}

func bootTmux(l *lab, dir string, _ []job) supervisor {
	s := peerShell(dir)
	return tmux{s, l.serve(s, []string{"tmux", "-D", "-f", os.DevNull}, []string{"tmux", "-N", "list-sessions"})}
}

func (t tmux) fill(jobs []job) {
	for _, j := range jobs {
		t.start(j)
	}
}

func (t tmux) start(j job) time.Duration {
	return second(t.run("tmux", "new-session", "-d", "-s", j.name, j.command))
}
func (t tmux) stop(j job) time.Duration      { return second(t.run("tmux", "kill-session", "-t", j.name)) }
func (t tmux) list() (string, time.Duration) { return t.run("tmux", "list-sessions") }
func (t tmux) forget(job)                    {}
func (t tmux) pids() []int                   { return []int{t.pid} }

type pueue struct {
	shell
	pid int
	ids map[job]string
}

func bootPueue(l *lab, dir string, _ []job) supervisor {
	s := peerShell(dir)
	settings := fmt.Sprintf("shared:\n  pueue_directory: %q\n  runtime_directory: %q\n", dir, dir)
	check(os.WriteFile(filepath.Join(dir, "pueue.yml"), []byte(settings), 0o600))
	return pueue{s, l.serve(s, []string{"pueued"}, []string{"pueue", "parallel", "0"}), map[job]string{}}
}

func (p pueue) fill(jobs []job) {
	for _, j := range jobs {
		p.start(j)
	}
}

func (p pueue) start(j job) time.Duration {
	id, took := p.run("pueue", "add", "--immediate", "--print-task-id", "--label", j.name, "--", j.command)
	p.ids[j] = strings.TrimSpace(id)
	return took
}

func (p pueue) forget(j job) {
	// It learns of an exit at its next poll, and until then refuses.
	eventually("pueue forgets "+j.name, func() bool { return p.command("pueue", "remove", p.ids[j]).Run() == nil })
}
func (p pueue) stop(j job) time.Duration      { return second(p.run("pueue", "kill", p.ids[j])) }
func (p pueue) list() (string, time.Duration) { return p.run("pueue", "status") }
func (p pueue) pids() []int                   { return []int{p.pid} }
func (p pueue) logPath(j job) string          { return filepath.Join(p.dir, "task_logs", p.ids[j]+".log") }

type supervisord struct {
	shell
	pid int
}

// bootSupervisord declares every job beforehand, since it runs nothing else.
// With startsecs=0, a start does not wait a second to see the job stay up.
func bootSupervisord(l *lab, dir string, jobs []job) supervisor {
	s := supervisord{shell: peerShell(dir)}
	settings := `[supervisord]
nodaemon=true
minfds=4096
childlogdir=%(here)s
[unix_http_server]
file=%(here)s/socket
[supervisorctl]
serverurl=unix://%(here)s/socket
[rpcinterface:supervisor]
supervisor.rpcinterface_factory=supervisor.rpcinterface:make_main_rpcinterface
`
	for _, j := range jobs {
		settings += fmt.Sprintf("[program:%s]\ncommand=/bin/sh -c %q\nautostart=false\nautorestart=false\nstartsecs=0\n"+
			"stopasgroup=true\nredirect_stderr=true\nstdout_logfile=%s\nstdout_logfile_maxbytes=0\n", j.name, j.command, s.logPath(j))
	}
	check(os.WriteFile(filepath.Join(dir, "supervisord.conf"), []byte(settings), 0o600))
	s.pid = l.serve(s.shell, []string{"supervisord", "-c", "supervisord.conf"}, s.control("pid"))
	return s
}

func (s supervisord) control(args ...string) []string {
	return append([]string{"supervisorctl", "-c", "supervisord.conf"}, args...)
}

func (s supervisord) fill(jobs []job) {
	args := s.control("start")
	for _, j := range jobs {
		args = append(args, j.name)
	}
	s.run(args...)
}

func (s supervisord) list() (string, time.Duration) {
	var out []byte
	cmd := s.command(s.control("status")...)
	took := timed(func() { out, _ = cmd.Output() }) // it exits with 3 while any job is stopped
	return string(out), took
}
func (s supervisord) start(j job) time.Duration { return second(s.run(s.control("start", j.name)...)) }
func (s supervisord) stop(j job) time.Duration  { return second(s.run(s.control("stop", j.name)...)) }
func (s supervisord) forget(job)                {}
func (s supervisord) pids() []int               { return []int{s.pid} }
func (s supervisord) logPath(j job) string      { return filepath.Join(s.dir, j.name+".log") }

type pm2 struct{ shell }

func bootPM2(l *lab, dir string, _ []job) supervisor {
	p := pm2{peerShell(dir)}
	l.cleanup(func() { p.run("pm2", "kill") })
	p.run("pm2", "ping")
	return p
}

func (p pm2) fill(jobs []job) {
	var apps []object
	for _, j := range jobs {
		apps = append(apps, object{"name": j.name, "script": "/bin/sh", "args": []string{"-c", j.command}, "interpreter": "none", "autorestart": false})
	}
	check(os.WriteFile(filepath.Join(p.dir, "apps.json"), must(json.Marshal(object{"apps": apps})), 0o600))
	p.run("pm2", "--silent", "start", "apps.json")
}

func (p pm2) start(j job) time.Duration {
	return second(p.run("pm2", "--silent", "start", "/bin/sh", "--name", j.name, "--interpreter", "none", "--no-autorestart", "--", "-c", j.command))
}

func (p pm2) pids() []int {
	text := must(os.ReadFile(filepath.Join(p.dir, "pm2.pid")))
	return []int{must(strconv.Atoi(strings.TrimSpace(string(text))))}
}
func (p pm2) stop(j job) time.Duration      { return second(p.run("pm2", "--silent", "stop", j.name)) }
func (p pm2) list() (string, time.Duration) { return p.run("pm2", "list") }
func (p pm2) forget(j job)                  { p.run("pm2", "--silent", "delete", j.name) }
func (p pm2) logPath(j job) string          { return filepath.Join(p.dir, "logs", j.name+"-out.log") }
