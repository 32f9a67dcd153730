// Package budget shares the machine among the jobs of all workspaces. It learns what
// each job takes, holds heavy ones back until they fit, runs the named queues, and stops
// an agent's job before memory runs out. The decisions themselves are in package policy.
package budget

import (
	"cmp"
	"fmt"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/observe"
	"github.com/tend/tend/internal/daemon/registry"
	"github.com/tend/tend/internal/daemon/service"
	"github.com/tend/tend/internal/files/config"
)

// Scheduler is the gate of the budget and the queues.
type Scheduler struct {
	svc      *service.Service
	r        *registry.Registry
	settings config.Budget
	machine  Machine
	// alarm has the machine report a shortage of memory, from the first tree of an agent's on.
	alarm sync.Once

	// The rest is guarded by the registry's mutex.
	gauge    gauge
	profiles *profiles
	line     line
	shell    shellCommands
	// victim is the last process that was stopped for memory pressure.
	victim *registry.Process
}

// New adds a scheduler to a service whose registry has yet to recover.
func New(svc *service.Service, machine Machine) (*Scheduler, error) {
	r := svc.Registry
	s := &Scheduler{svc: svc, r: r, settings: r.Settings.Budget, machine: machine}
	s.line = line{phases: map[*registry.Process]api.State{}, served: map[string]time.Time{}}
	s.gauge.note(machine.Read(), 0, 0)
	var err error
	if s.profiles, err = loadProfiles(r.Store); err != nil {
		return nil, fmt.Errorf("cannot read what jobs have taken: %w", err)
	}
	svc.Extend(service.Extension{Validate: s.validate, Define: s.define})
	svc.Usage.Follow(observe.Follower{Awake: s.awake, Period: s.period, Sampled: s.sampled})
	r.AddGate(s)
	r.AddObserver(registry.Observer{Spawning: s.spawning, Changed: s.changed, Describe: s.describe})
	return s, nil
}

func (s *Scheduler) validate(spec api.Spec) error {
	switch limit := s.r.Settings.Limits.Name; {
	case spec.Reserve < 0:
		return api.Errorf(api.Invalid, "the reserve can't be negative; give the memory that the command needs, or leave it out")
	case len(spec.Queue) > int(limit):
		return api.Errorf(api.Limit, "the queue's name is too long: %d bytes, and the limit is %d; shorten it, or raise limits.name in config.toml", len(spec.Queue), int64(limit))
	case spec.Queue != strings.TrimSpace(spec.Queue), strings.ContainsFunc(spec.Queue, unicode.IsControl):
		return api.Errorf(api.Invalid, "the queue's name %q has a control character, or a space at one end; use a word such as db", spec.Queue)
	}
	return nil
}

// define notes whose a new process is and which job it runs. If it may have to wait, the figures are brought up to date.
func (s *Scheduler) define(c api.Caller, def *registry.Definition) error {
	def.Job = jobKey(def.Workspace, def.Cwd, def.Text())
	def.Starter = s.starterOf(c, def.Starter.PID, runOf(def.Environ))
	if registry.Get(s.r, func(*registry.View) bool { return s.isHeavy(def) }) && !isExempt(def) {
		s.refresh()
	}
	return nil
}

// isEndless reports whether a process is a server or the like, and no job.
func isEndless(def *registry.Definition) bool {
	serves := !def.Ready.IsZero() && !def.Ready.Exit || def.Health != nil || def.Restart == api.RestartAlways
	return def.Kind != api.KindCommand || serves
}

// isExempt reports whether a process never waits for the budget. Only the person starts one with no lease.
func isExempt(def *registry.Definition) bool {
	return isEndless(def) || def.Starter.Lease == "" && !def.Starter.Agent
}

// isAgents reports whether a process is surely the work of an agent. An adopted tree may be the person's browser.
func isAgents(p *registry.Process) bool {
	return p.Starter.Agent && (p.Kind == api.KindCommand || p.Kind == api.KindTerminal)
}

// partyOf returns who takes turns with others: an agent, or else an owner in one workspace.
func partyOf(def *registry.Definition) string {
	var agent string
	if def.Starter.Agent {
		agent = cmp.Or(def.Starter.Parent, def.Starter.Lease)
	}
	return cmp.Or(agent, def.Owner+"\n"+def.Workspace)
}
