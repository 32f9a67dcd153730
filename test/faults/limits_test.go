//go:build linux

package faults

import (
	"context"
	"fmt"
	"net"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tend/tend"
	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/testenv"
)

// cappedRig has the kernel end the keeper or the daemon if either passes a cap on its writable
// memory or its processor time. The race detector's own memory would pass any, so this build has none.
func cappedRig(t *testing.T, mebibytes, seconds int) *rig {
	t.Parallel()
	r := rigAt(t, testenv.Home(t), testenv.Build(t, "./cmd/tend", t.Name(), "-race=false", "-tags=netgo,osusergo"))
	r.serve("prlimit", fmt.Sprint("--data=", mebibytes<<20), fmt.Sprint("--cpu=", seconds))
	first := r.status()
	t.Cleanup(func() {
		if !alive(first.DaemonPID) || !alive(first.KeeperPID) {
			t.Errorf("the daemon or the keeper did not stay within %d MiB and %d s", mebibytes, seconds)
		}
	})
	return r
}

func TestEachLimitGivesOneCheapRefusal(t *testing.T) {
	r := cappedRig(t, 128, 10)
	server := r.start("server", echoes)
	daemon := r.status().DaemonPID
	var dials atomic.Int64
	c := r.client(tend.Options{Dial: func(ctx context.Context) (net.Conn, error) {
		dials.Add(1)
		return r.Dial(ctx)
	}})

	start := func(fill func(spec *api.Spec, text string)) func(string) error {
		return func(text string) error {
			spec := api.Spec{Command: "true"}
			fill(&spec, text)
			_, err := c.Start(r.ctx(), api.StartRequest{Spec: spec})
			return err
		}
	}
	for _, limit := range []struct {
		what, setting string
		most          int
		try           func(text string) error
	}{
		{"a name", "name", 128, start(func(s *api.Spec, text string) { s.Name = text })},
		{"a capability", "name", 128, start(func(s *api.Spec, text string) { s.Capability = text })},
		{"an owner", "name", 128, func(text string) error {
			_, err := c.As(text).Start(r.ctx(), api.StartRequest{Spec: api.Spec{Command: "true"}})
			return err
		}},
		{"a command", "command", 100 << 10, start(func(s *api.Spec, text string) { s.Command = "#" + text[1:] })},
		{"an argument vector", "command", 100 << 10, start(func(s *api.Spec, text string) { s.Command, s.Args = "", []string{"true", text[5:]} })},
		{"a stop command", "command", 100 << 10, start(func(s *api.Spec, text string) { s.StopCommand = "#" + text[1:] })},
		{"a health command", "command", 100 << 10, start(func(s *api.Spec, text string) { s.Health = &api.HealthCheck{Command: text} })},
		{"a ready command", "command", 100 << 10, start(func(s *api.Spec, text string) { s.Ready.Command = "#" + text[1:] })},
		{"a ready URL", "command", 100 << 10, start(func(s *api.Spec, text string) { s.Ready.URL = ("http://localhost:1/" + text)[:len(text)] })},
		{"a build", "command", 100 << 10, start(func(s *api.Spec, text string) { s.Build = "#" + text[1:] })},
		{"a queue", "name", 128, start(func(s *api.Spec, text string) { s.Queue = text })},
		{"a cycle's pattern", "pattern", 4 << 10, start(func(s *api.Spec, text string) { s.CycleStart, s.CyclePass, s.CycleFail = "a", "b", text })},
		{"a merged read's filter", "pattern", 4 << 10, func(text string) error {
			_, err := tend.Stack{Client: c}.Read(r.ctx(), api.ReadMergedRequest{Filter: text})
			return err
		}},
		{"a description", "metadata", 16 << 10, start(func(s *api.Spec, text string) { s.Description = text })},
		{"metadata", "metadata", 16 << 10, start(func(s *api.Spec, text string) { s.Metadata = map[string]any{"k": text[len(`{"k":""}`):]} })},
		{"a ready pattern", "pattern", 4 << 10, start(func(s *api.Spec, text string) { s.Ready.Pattern = text })},
		{"a filter", "pattern", 4 << 10, func(text string) error {
			_, err := c.Read(r.ctx(), api.ReadRequest{Name: "server", Filter: text})
			return err
		}},
		{"a wait's pattern", "pattern", 4 << 10, func(text string) error {
			_, err := c.Wait(r.ctx(), api.WaitRequest{Names: []string{"server"}, Pattern: text})
			return err
		}},
		{"a monitor", "pattern", 4 << 10, func(text string) error {
			_, err := c.Monitor(r.ctx(), api.MonitorRequest{Name: "server", MonitorSpec: api.MonitorSpec{Filter: text}})
			return err
		}},
	} {
		t.Run(limit.what, func(t *testing.T) {
			r := *r
			r.t = t
			r.check(limit.try(strings.Repeat("x", limit.most)))
			for _, length := range []int{limit.most + 1, 2 << 20} {
				dialled, used := dials.Load(), processorTime(daemon)
				err := limit.try(strings.Repeat("x", length))
				r.refused(err, api.Limit, "limit")
				if length == limit.most+1 {
					r.mentions(err.Error(), "limits."+limit.setting)
				}
				if tries, used := dials.Load()-dialled, processorTime(daemon)-used; tries > 1 || used > time.Second || len(err.Error()) > 500 {
					t.Errorf("refusing %d bytes took %d connections, %s and a message of %d bytes", length, tries, used, len(err.Error()))
				}
			}
		})
	}

	huge, many := strings.Repeat("x", 2<<20), slices.Repeat([]string{"server"}, 100_000)
	_, merged := tend.Stack{Client: c}.Read(r.ctx(), api.ReadMergedRequest{Names: many})
	_, hooked := tend.Hooks{Client: c}.Report(r.ctx(), api.HookRequest{Speaker: api.Speaker{Session: huge}, Moment: api.MomentStart})
	for want, err := range map[string]error{
		"limits.processes":  start(func(s *api.Spec, _ string) { s.DependsOn = many })(""),
		"the limit is 100":  start(func(s *api.Spec, _ string) { s.Watch = many })(""),
		"the limit is 1024": start(func(s *api.Spec, text string) { s.Watch = []string{text} })(huge),
		"use auto":          start(func(s *api.Spec, text string) { s.Port = text })(huge),
		"main":              start(func(s *api.Spec, text string) { s.StopMode = api.StopMode(text) })(huge),
		"the limit is 200":  merged,
		"256 bytes":         hooked,
	} {
		if err == nil || !strings.Contains(err.Error(), want) || len(err.Error()) > 500 {
			t.Errorf("got %.600v, want a short refusal with %q", err, want)
		}
	}

	for _, length := range []int{16 << 20, 100 << 20} {
		dialled := dials.Load()
		_, err := c.Input(r.ctx(), api.InputRequest{Name: "server", Text: new(strings.Repeat("x", length))})
		if r.refused(err, api.Limit, "limits.request"); dials.Load()-dialled > 1 {
			t.Errorf("a request of %d bytes was sent %d times", length, dials.Load()-dialled)
		}
	}
	r.answers(server, "still")
}

func TestTheLimitOnLiveProcesses(t *testing.T) {
	const limit = 4096
	if files := (unix.Rlimit{}); unix.Getrlimit(unix.RLIMIT_NOFILE, &files) != nil || files.Max < 4*limit {
		t.Skip("the hard limit on open files is too low for that many processes")
	}
	r := cappedRig(t, 256, 60)
	r.follow(r.start("ended", "true").ID)
	for i := range limit {
		r.start(fmt.Sprint(i), "read -r line")
	}
	_, err := r.Start(r.ctx(), api.StartRequest{Spec: api.Spec{Command: "true"}})
	r.refused(err, api.Limit, "limits.processes")
	_, err = r.Exec(r.ctx(), api.ExecRequest{Command: "true"})
	r.refused(err, api.Limit, "limits.processes")
	_, err = r.Restart(r.ctx(), api.RestartRequest{Name: "ended"})
	r.refused(err, api.Limit, "limits.processes")
	r.stop("0")
	r.works()
}

func (r *rig) names() string {
	var names []string
	for _, p := range r.list().Processes {
		names = append(names, p.Name)
	}
	return strings.Join(names, " ")
}

// logBytes returns how many processes have a log or one of its side files, and the size of them all.
func (r *rig) logBytes() (processes int, total int64) {
	paths, _ := filepath.Glob(r.path("logs/*"))
	ids := map[string]bool{}
	for _, path := range paths {
		id, _, _ := strings.Cut(filepath.Base(path), ".")
		ids[id], total = true, total+size(path)
	}
	return len(ids), total
}

func TestPastTheLimitOnRecordsTheOldestGo(t *testing.T) {
	r := newRig(t)
	r.configure("limits.ended = 2\n")
	r.start("live", echoes)
	for _, name := range []string{"a", "b", "c", "d"} {
		r.follow(r.start(name, "echo x").ID)
	}
	testenv.Eventually(t, "two ended processes and their logs are left", func() bool {
		logs, _ := r.logBytes()
		return r.names() == "live c d" && logs == 3
	})
}

func TestPastTheLimitsOnLogsTheOldestOutputGoes(t *testing.T) {
	r := newRig(t)
	r.configure("[limits]\nlog = '1M'\nall_logs = '2500K'\n")
	for _, name := range []string{"a", "b", "c", "d"} {
		r.follow(r.start(name, "echo START; yes | head -c 20000000; echo END").ID)
	}
	testenv.Eventually(t, "the logs are within their limit", func() bool {
		_, total := r.logBytes()
		return total <= 2500<<10 && strings.HasSuffix(r.names(), "c d")
	})
	text, _ := r.follow("d")
	if !strings.HasPrefix(text, "START\n") || !strings.HasSuffix(text, "END\n") || len(text) > 1<<20 {
		t.Errorf("a capped log has %d bytes, from %.10q to %q", len(text), text, text[max(0, len(text)-10):])
	}
}
