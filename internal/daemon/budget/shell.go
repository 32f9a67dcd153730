package budget

import (
	"cmp"
	"context"
	"crypto/rand"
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
	startTime = 3 * time.Second
	// approvalTime is how long it is looked for after that, since the host may be asking the person.
	approvalTime = time.Minute
	// serverTime is how long a command can be idle and still be taken for a job.
	serverTime       = time.Minute
	maxShellCommands = 1024
)

// stage is how far a shell command has come.
type stage int

const (
	held    stage = iota
	allowed       // it has its place, and has not been seen to run
	lapsed        // it has lost that place, and is still looked for
	seen
)

// shellCommand is a command of a host's own shell. It is no process of tend's: a hook
// waits on its behalf, and its tree is then found under the host. It is not stored.
type shellCommand struct {
	api.ShellCommand
	id, key string
	caller  api.Caller
	// parent is the id of the process that the host is part of.
	parent string
	stage  stage
	// since is when it began to wait, or to run.
	since, allowedAt, moved time.Time

	pid     int // of its tree's root
	members []int
	used    observe.Reading
	effort
	// background says that it has outlived its tool call.
	background, listened bool
}

type shellCommands struct {
	all     []*shellCommand
	waiters registry.Waiters
}

func (sc *shellCommands) byID(id string) *shellCommand {
	if i := slices.IndexFunc(sc.all, func(c *shellCommand) bool { return c.id == id }); i >= 0 {
		return sc.all[i]
	}
	return nil
}

// serves reports whether c is a server. A test suite may listen too, but its tool call waits for it.
func (c *shellCommand) serves() bool { return c.listened && c.background }

func (c *shellCommand) party() string {
	return strconv.Itoa(c.Host) + "\n" + c.Session + "\n" + c.Agent
}

func (s *Scheduler) addShellCommands(v *registry.View, pl *plan) {
	for _, c := range s.shell.all {
		job := &policy.Job{ID: c.id, Party: c.party(), Ancestors: s.ancestors(v, c.parent), Since: c.since, Moved: c.moved, Endless: c.serves(),
			Memory: c.used.Memory, Cores: min(s.gauge.Cores, c.used.Cores*max(1, c.crowding)), Active: cmp.Or(c.used.Active, c.since)}
		job.Need, job.Heavy = s.needOf(c.key, 0)
		switch c.stage {
		case held:
			pl.Waiting = append(pl.Waiting, job)
		case allowed, seen:
			// The parent's tree has c's in it.
			if i := slices.IndexFunc(pl.Running, func(r *policy.Job) bool { return r.ID == c.parent }); i >= 0 {
				parent := pl.Running[i]
				parent.Memory, parent.Cores = max(0, parent.Memory-job.Memory), max(0, parent.Cores-job.Cores)
			}
			pl.Running = append(pl.Running, job)
		case lapsed:
		}
	}
}

// covers reports whether p is an adopted tree that is counted as a shell command already.
func (sc *shellCommands) covers(p *registry.Process) bool {
	return p.Kind == api.KindAdopted && slices.ContainsFunc(sc.all, func(c *shellCommand) bool { return slices.Contains(c.members, p.Current.PID) })
}

// usage leaves out the commands that are counted in a process's tree.
func (sc *shellCommands) usage() (used []observe.Reading) {
	for _, c := range sc.all {
		if c.parent == "" {
			used = append(used, c.used)
		}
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
	if parent := s.enclosing(req.Host, req.Inside); parent != nil {
		c.parent = parent.ID
	}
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
		// An earlier try that was denied must not be given this one's tree.
		s.shell.all = slices.DeleteFunc(s.shell.all, func(old *shellCommand) bool { return old.stage == lapsed && old.Host == c.Host && old.key == c.key })
		// The id is random, since a record may name one as its parent that an earlier daemon made.
		c.id, s.shell.all = "shell-"+strings.ToLower(rand.Text()[:8]), append(s.shell.all, c)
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
	c.stage, c.since, c.allowedAt = allowed, time.Now(), time.Now()
	return ""
}

// EndTurn frees the place of a command whose tool has returned, unless it goes on in the background.
func (s *Scheduler) EndTurn(_ context.Context, _ api.Caller, req api.ShellCommand) (api.Empty, error) {
	isIt := func(c *shellCommand) bool {
		return c.stage != held && c.Speaker == req.Speaker && c.Call == req.Call && (req.Call != "" || c.Command == req.Command)
	}
	matters := registry.Get(s.r, func(*registry.View) bool {
		return slices.ContainsFunc(s.shell.all, func(c *shellCommand) bool {
			_, heavy := s.needOf(c.key, 0)
			return isIt(c) && (heavy || c.stage == seen)
		})
	})
	if matters {
		s.measureShellCommands()
	}
	s.r.Update(func(tx *registry.Tx) {
		i := slices.IndexFunc(s.shell.all, func(c *shellCommand) bool { return isIt(c) && !c.background })
		switch {
		case i < 0:
		case s.shell.all[i].stage == seen:
			s.shell.all[i].background = true
		default:
			s.leave(tx, s.shell.all[i])
		}
	})
	return api.Empty{}, nil
}

func (s *Scheduler) leave(tx *registry.Tx, c *shellCommand) {
	s.shell.all = slices.DeleteFunc(s.shell.all, func(other *shellCommand) bool { return other == c })
	if _, heavy := s.needOf(c.key, 0); heavy && c.stage == seen {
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
			if c.stage == held {
				continue
			}
			if running = append(running, c); earliest[c.Host].IsZero() || c.allowedAt.Before(earliest[c.Host]) {
				earliest[c.Host] = c.allowedAt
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
	switch age := time.Since(c.allowedAt); {
	case i >= 0:
		if c.record(trees[i]); time.Since(c.used.Active) > serverTime {
			s.leave(tx, c) // from here on it counts as any other program
		}
	case c.stage == seen:
		if s.leave(tx, c); !c.serves() {
			s.learn(tx, c.key, s.took(c.effort, c.used.CPU, cmp.Or(c.used.Measured, time.Now()).Sub(c.since), c.used.Peak), false)
		}
	case age >= approvalTime:
		s.leave(tx, c)
	case age >= startTime && c.stage == allowed:
		c.stage = lapsed
		s.replan(tx.View)
	}
}

func (c *shellCommand) record(t HostTree) {
	now, before := time.Now(), c.used
	if c.stage == lapsed {
		c.since = now.Add(-usualPeriod / 2) // it has begun since the last look
	}
	c.stage, c.listened = seen, c.listened || t.Listens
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
