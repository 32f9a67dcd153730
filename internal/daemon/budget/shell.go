package budget

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/budget/policy"
	"github.com/tend/tend/internal/daemon/observe"
	"github.com/tend/tend/internal/daemon/registry"
	"github.com/tend/tend/internal/text/digest"
)

const (
	// startTime is how long a place is kept for a command that has not been seen to run.
	// A host tells nobody that it has denied one.
	startTime        = 3 * time.Second
	maxShellCommands = 1024
)

// shellCommand is a command of a host's own shell. It is no process of tend's: a hook
// waits on its behalf, and its tree is then found under the host. It is not stored.
type shellCommand struct {
	api.ShellCommand
	id, key string
	caller  api.Caller
	// since is when it began to wait, or was let go.
	since   time.Time
	running bool

	pid     int // of its tree's root, once that is found
	members []int
	used    observe.Reading
	effort
}

type shellCommands struct {
	all     []*shellCommand
	counter int
	waiters registry.Waiters
}

func (c *shellCommand) party() string {
	return strconv.Itoa(c.Host) + "\n" + c.Session + "\n" + c.Agent
}

func (sc *shellCommands) addTo(pl *plan, s *Scheduler) {
	for _, c := range sc.all {
		job := &policy.Job{ID: c.id, Party: c.party(), Since: c.since, Memory: c.used.Memory, Active: cmp.Or(c.used.Active, c.since),
			Cores: min(s.gauge.Cores, c.used.Cores*max(1, c.crowding))}
		if job.Need, job.Heavy = s.needOf(c.key, 0); c.running {
			pl.Running = append(pl.Running, job)
		} else {
			pl.Waiting = append(pl.Waiting, job)
		}
	}
}

// covers reports whether p is an adopted tree that is counted as a shell command already.
func (sc *shellCommands) covers(p *registry.Process) bool {
	return p.Kind == api.KindAdopted && slices.ContainsFunc(sc.all, func(c *shellCommand) bool { return slices.Contains(c.members, p.Current.PID) })
}

func (sc *shellCommands) usage() (used []observe.Reading) {
	for _, c := range sc.all {
		used = append(used, c.used)
	}
	return used
}

func (sc *shellCommands) noteEffort(crowding float64) {
	for _, c := range sc.all {
		c.note(c.used.CPU, crowding)
	}
}

// AwaitTurn returns when a command of a host's own shell fits the budget, or its wait runs out.
func (s *Scheduler) AwaitTurn(ctx context.Context, caller api.Caller, req api.ShellCommand) (res api.TurnResult, err error) {
	if limit := s.r.Settings.Limits; !s.settings.Enabled || len(req.Command) > int(limit.Command) || len(req.Call)+len(req.Session)+len(req.Agent) > int(limit.Pattern) {
		return res, nil // a hook only waits, so what can't be followed is let go
	}
	began := time.Now().Add(-caller.Elapsed)
	c := &shellCommand{ShellCommand: req, caller: caller, since: began, key: jobKey(caller.Workspace, cmp.Or(req.Dir, caller.Workspace), req.Command)}
	heavy, joined := s.join(c)
	if !joined {
		return res, nil
	}
	sleeper := s.r.NewWaiter()
	defer sleeper.Close()
	if heavy {
		s.r.View(func(v *registry.View) { sleeper.Join(v, &s.shell.waiters) })
		s.refresh()
	}
	for {
		left, why := req.Wait.Std()-time.Since(began), ""
		s.r.Update(func(tx *registry.Tx) { why = s.tryTurn(tx.View, c, left <= 0) })
		if why == "" {
			return res, nil
		}
		if err := sleeper.Sleep(ctx, left); err != nil {
			s.r.Update(func(tx *registry.Tx) { s.leave(tx, c) })
			return res, err
		}
		res = api.TurnResult{Waited: api.Duration(time.Since(began)), WaitedFor: why}
	}
}

func (s *Scheduler) join(c *shellCommand) (heavy, joined bool) {
	s.r.View(func(v *registry.View) {
		if joined = len(s.shell.all) < maxShellCommands; !joined {
			return
		}
		s.shell.counter++
		c.id, s.shell.all = "shell-"+strconv.Itoa(s.shell.counter), append(s.shell.all, c)
		if _, heavy = s.needOf(c.key, 0); heavy {
			s.replan(v)
		}
		s.svc.Usage.Wake(v, usualPeriod)
	})
	return heavy, joined
}

// tryTurn lets c go if it may, and else says what it waits for.
func (s *Scheduler) tryTurn(v *registry.View, c *shellCommand, outOfTime bool) (why string) {
	if _, heavy := s.needOf(c.key, 0); heavy {
		plan := s.currentPlan(v)
		job := plan.byID[c.id]
		if d := plan.decisions[job]; d.Obstacle != policy.None && !outOfTime {
			return s.explain(v, c.caller.Workspace, job, d)
		}
		s.replan(v)
	}
	c.running, c.since = true, time.Now()
	return ""
}

// EndTurn frees the place of a command whose tool has returned, unless it goes on in the background.
func (s *Scheduler) EndTurn(_ context.Context, _ api.Caller, req api.ShellCommand) (api.Empty, error) {
	isIt := func(c *shellCommand) bool {
		return c.running && c.Speaker == req.Speaker && c.Call == req.Call && (req.Call != "" || c.Command == req.Command)
	}
	matters := registry.Get(s.r, func(*registry.View) bool {
		return slices.ContainsFunc(s.shell.all, func(c *shellCommand) bool {
			_, heavy := s.needOf(c.key, 0)
			return isIt(c) && (heavy || c.pid != 0)
		})
	})
	if matters {
		s.measureShellCommands()
	}
	s.r.Update(func(tx *registry.Tx) {
		if i := slices.IndexFunc(s.shell.all, func(c *shellCommand) bool { return isIt(c) && c.pid == 0 }); i >= 0 {
			s.leave(tx, s.shell.all[i])
		}
	})
	return api.Empty{}, nil
}

func (s *Scheduler) leave(tx *registry.Tx, c *shellCommand) {
	s.shell.all = slices.DeleteFunc(s.shell.all, func(other *shellCommand) bool { return other == c })
	if _, heavy := s.needOf(c.key, 0); heavy && c.running {
		s.noteServed(c.party())
	}
	s.replan(tx.View)
}

// measureShellCommands looks for the tree of each command that has been let go.
func (s *Scheduler) measureShellCommands() {
	earliest := map[int]time.Time{}
	var running []*shellCommand
	s.r.View(func(*registry.View) {
		for _, c := range s.shell.all {
			if !c.running {
				continue
			}
			if running = append(running, c); earliest[c.Host].IsZero() || c.since.Before(earliest[c.Host]) {
				earliest[c.Host] = c.since
			}
		}
	})
	for host, since := range earliest {
		var trees []HostTree
		if host > 0 {
			trees = s.machine.Spawned(host, since)
		}
		s.r.Update(func(tx *registry.Tx) {
			for _, c := range running {
				if c.Host == host && slices.Contains(s.shell.all, c) {
					s.track(tx, c, trees)
				}
			}
		})
	}
}

func (s *Scheduler) track(tx *registry.Tx, c *shellCommand, trees []HostTree) {
	i := slices.IndexFunc(trees, func(t HostTree) bool {
		taken := slices.ContainsFunc(s.shell.all, func(other *shellCommand) bool { return other.pid == t.PID })
		return t.PID == c.pid || c.pid == 0 && !taken && runs(t.Command, c.Command)
	})
	switch age := time.Since(c.since); {
	case i >= 0:
		c.record(trees[i])
		// One that has long been idle is a server, say. From here on it counts as any other program.
		if time.Since(c.used.Active) > time.Minute {
			s.leave(tx, c)
		}
	case c.pid != 0:
		s.leave(tx, c)
		s.learn(tx, c.key, s.took(c.effort, c.used.CPU, c.used.Measured.Sub(c.since), c.used.Peak), false)
	case age >= startTime:
		s.leave(tx, c)
	}
}

func (c *shellCommand) record(t HostTree) {
	now, before := time.Now(), c.used
	c.pid, c.used.Memory, c.used.Peak = t.PID, t.Usage.Memory, max(before.Peak, t.Usage.Memory)
	c.members, c.used.Active = t.Members, cmp.Or(before.Active, now)
	if elapsed := now.Sub(cmp.Or(before.Measured, c.since)); elapsed >= usualPeriod/2 {
		c.used.CPU, c.used.Measured = max(before.CPU, t.Usage.CPU), now
		if c.used.Cores = (c.used.CPU - before.CPU).Seconds() / elapsed.Seconds(); c.used.Cores >= 0.02 {
			c.used.Active = now
		}
	}
}

// runs reports whether a process's command line can be that of a shell command. A host
// wraps and quotes the command, and a shell may replace itself with the last part of it.
func runs(commandLine, command string) bool {
	letters := func(text string) string {
		return strings.Map(func(r rune) rune {
			if unicode.IsLetter(r) || unicode.IsDigit(r) {
				return r
			}
			return -1
		}, text)
	}
	commandLine, command = letters(commandLine), letters(command)
	return commandLine != "" && (strings.Contains(commandLine, command) || strings.Contains(command, commandLine))
}

func (c *shellCommand) shown() string { return digest.NewSecrets(nil).Mask(c.Command) }
