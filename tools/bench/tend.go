//go:build linux

package main

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/tend/tend"
	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/sys/logfile"
)

// instance is a keeper and a daemon with a state folder of their own.
type instance struct {
	shell
	lab    *lab
	home   string
	client *tend.Client
	ctx    context.Context
}

// newTend returns an instance with the default settings, except that no log is cut short.
func (l *lab) newTend() *instance { return l.newTendWith("limits.log = \"1G\"\n") }

func (l *lab) newTendWith(settings string) *instance {
	home, dir := l.folder(), l.folder()
	check(os.WriteFile(filepath.Join(home, "config.toml"), []byte(settings), 0o600))
	ctx, cancel := context.WithTimeout(context.Background(), 10*patience)
	t := &instance{shell: newShell(dir, "TEND_HOME="+home, "TEND_HOST=", "TEND_AGENTS_DIR="), lab: l, home: home, ctx: ctx}
	t.client = must(tend.New(tend.Options{Home: home, Binary: l.binary, Workspace: dir}))
	l.cleanup(func() {
		defer cancel()
		t.run(l.binary, "daemon", "stop", "--yes")
	})
	t.run(l.binary, "run", "--", "true")
	t.prune()
	return t
}

func (t *instance) mcp() *mcpClient { return t.lab.connect(t.command(t.lab.binary, "mcp")) }

func (t *instance) pids() []int {
	status := must(t.client.Status(t.ctx))
	check(t.client.Close())
	return []int{status.KeeperPID, status.DaemonPID}
}

func (t *instance) launch(name, command string) api.Process {
	return must(t.client.Start(t.ctx, api.StartRequest{Spec: api.Spec{Name: name, Command: command}})).Process
}

func (t *instance) fill(jobs []job) {
	for _, j := range jobs {
		t.launch(j.name, j.command)
	}
}

func (t *instance) start(j job) time.Duration {
	_, took := t.run(t.lab.binary, "start", "--name", j.name, "--", j.command)
	return took
}

func (t *instance) stop(j job) time.Duration {
	_, took := t.run(t.lab.binary, "stop", j.name)
	return took
}

func (t *instance) list() (string, time.Duration) { return t.run(t.lab.binary, "ps") }

// forget leaves the record, as a user would: it is off the list already.
func (t *instance) forget(job) {}

// await returns a function that blocks until the next exit of the named process is announced.
func (t *instance) await(name string) func() {
	var after int64
	for event, err := range t.client.Events(t.ctx, api.EventsRequest{}) {
		after = must(event, err).Seq
	}
	return func() {
		for event, err := range t.client.Events(t.ctx, api.EventsRequest{After: &after, Follow: true}) {
			if must(event, err).Name == name && event.Type == api.EventExited {
				require(event.Exit.Code != nil && *event.Exit.Code == 0, "%s", event)
				return
			}
		}
	}
}

// copyLog reads a log's segments from the disk.
func copyLog(w io.Writer, path string) {
	log := logfile.Open(path)
	defer log.Close()
	buf := make([]byte, 1<<20)
	for next, end := int64(0), log.End(); next < end; {
		n, at, err := log.Read(buf, next)
		check(err)
		require(at == next && n > 0, "the log has a gap at %d", next)
		next += int64(must(w.Write(buf[:n])))
	}
}

// prune deletes the ended processes, and so their logs.
func (t *instance) prune() { must(t.client.Prune(t.ctx, api.PruneRequest{})) }

// quote makes one word of a shell's out of text.
func quote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
