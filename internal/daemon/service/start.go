package service

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/lease"
	"github.com/tend/tend/internal/daemon/lifecycle"
	"github.com/tend/tend/internal/daemon/registry"
	"github.com/tend/tend/internal/daemon/schedule"
	"github.com/tend/tend/internal/keeper/proto"
)

// Start starts a command or terminal, and waits for it if it has a readiness or a terminal.
func (s *Service) Start(ctx context.Context, caller api.Caller, req api.StartRequest) (api.Result, error) {
	launch := Launch{Kind: api.KindCommand, StartRequest: req}
	if req.Terminal {
		launch.Kind = api.KindTerminal
	}
	if req.Command != "" && len(req.Args) > 0 {
		return api.Result{}, invalid("both a command and an argument vector were given; give one")
	}
	c := s.begin(caller, req.MaxBytes)
	if req.Reuse {
		if err := s.AwaitStops(ctx, caller.Workspace, req.Name); err != nil {
			return api.Result{}, err
		}
	}
	p, reused, err := c.launch(launch, proto.Merged)
	if err != nil {
		return api.Result{}, err
	}
	var res api.Result
	if reused && p.Ready.IsZero() && !req.Ready.IsZero() && !req.Ready.Exit && req.Wait > 0 {
		res, err = c.awaitReadyAs(ctx, p, req.Ready, req.Wait)
	} else {
		res, err = c.awaitStart(ctx, p, req.Wait)
	}
	res.Reused = reused
	return res, err
}

// Launch describes a process of a kind that its starter has added to the registry.
type Launch struct {
	// Of StartRequest, Wait and MaxBytes are not used. With Args, Command is only what is shown.
	api.StartRequest
	Kind api.Kind
	// Agent is the agent's id, which its events carry.
	Agent string
	// Backoff replaces the settings for commands.
	Backoff *lifecycle.Backoff
	// AskGrace is how long a run has to exit after its kind's AskToStop.
	AskGrace time.Duration
}

// Launch starts a process whose stdout is a stream of its own, and returns once it is spawned.
// With an empty c.Workspace it belongs to no workspace. Reuse returns the live process of that name.
func (s *Service) Launch(c api.Caller, launch Launch) (api.Process, error) {
	p, _, err := s.begin(c, 0).launch(launch, proto.Separate)
	if err != nil {
		return api.Process{}, err
	}
	return s.Registry.Describe(p, c.Lease), nil
}

// launch commits and spawns a new process, or finds the one that this request is to be given.
func (c *call) launch(launch Launch, streams proto.Streams) (p *registry.Process, reused bool, err error) {
	var taken bool
	c.r.View(func(v *registry.View) {
		p, reused = c.earlierTry(v)
		taken = v.LiveNamed(c.caller.Workspace, launch.Name) != nil
	})
	if taken || launch.Reuse || len(launch.DependsOn) > 0 {
		c.svc.Ports.Refresh() // the answer rests on a process that is already there
	}
	if p == nil {
		// Checking the directory may hang on a network folder, so it is done without the mutex.
		var def registry.Definition
		if def, err = c.define(launch, streams); err != nil {
			return nil, false, err
		}
		if c.r.Update(func(tx *registry.Tx) { p, reused, err = c.enter(tx, def, launch) }); err != nil {
			return nil, false, err
		}
	}
	c.noteBashOnly(p)
	return p, reused, c.r.AwaitSpawn(p)
}

// earlierTry returns the process that an earlier try of this call made or reused, if any.
func (c *call) earlierTry(v *registry.View) (p *registry.Process, reused bool) {
	if earlier := v.Retried(c.caller.Request); len(earlier) > 0 {
		return earlier[0], earlier[0].Request != c.caller.Request
	}
	return nil, false
}

func (c *call) enter(tx *registry.Tx, def registry.Definition, launch Launch) (p *registry.Process, reused bool, err error) {
	if p, reused = c.earlierTry(tx.View); p != nil {
		return p, reused, nil
	}
	if err := c.checkLease(tx.View); err != nil {
		return nil, false, err
	}
	p, twin := tx.LiveNamed(def.Workspace, def.Name), tx.Twin(&def)
	switch {
	case launch.Reuse && p != nil && (p.SameWork(&def) || def.Agent != ""):
	case p != nil:
		return nil, false, c.nameTaken(p, launch.Reuse)
	case launch.Reuse && twin != nil:
		p = twin
	default:
		if p, err = c.create(tx, def, launch); err == nil && twin != nil {
			c.note(p, "%q already runs this command in this directory (%s); reuse would have returned it", twin.Name, twin.Identify())
		}
		return p, false, err
	}
	tx.Remember(p, registry.Request{ID: c.caller.Request})
	c.grant(tx, p, launch)
	return p, true, nil
}

func (c *call) nameTaken(holder *registry.Process, reuse bool) error {
	remedy := c.say("pass reuse, restart it, or pick another name", "use --reuse, restart it, or pick another name")
	if reuse {
		remedy = fmt.Sprintf("it runs %.200q in %s, so it can't be reused; stop it, or pick another name", holder.Shown, holder.Cwd)
	}
	return api.Errorf(api.Conflict, "%q is already %s (%s); %s", holder.Label(), holder.Life.Phase, holder.Identify(), remedy)
}

// checkLease refuses a caller that presents a lease which is not open: nothing would ever end what that held.
func (c *call) checkLease(v *registry.View) error {
	if c.caller.Lease != "" && !c.svc.Leases.IsOpen(v, c.caller.Lease) {
		return api.Errorf(api.Restarting, "the lease is not open; hold it, and try again")
	}
	return nil
}

func (c *call) create(tx *registry.Tx, def registry.Definition, launch Launch) (*registry.Process, error) {
	if c.svc.WasAbandoned(tx.View, c.caller.Request) {
		return nil, api.Errorf(api.Conflict, "the call was cancelled before its command started")
	}
	for _, dependency := range def.DependsOn {
		if tx.Named(def.Workspace, dependency) == nil || dependency == def.Name {
			return nil, invalid("it depends on %.140q, which has not been started; start that first", dependency)
		}
	}
	if cycle := schedule.Cycle(tx.View, &def); cycle != nil {
		return nil, invalid("the dependencies form a cycle (%s), so none could ever start; remove one, or stop those that wait", strings.Join(cycle, " -> "))
	}
	p, err := tx.Create(def, func(p *registry.Process) {
		if launch.Backoff != nil {
			p.Policy.Backoff = *launch.Backoff
		}
		p.Foreground = launch.Foreground
		c.grant(tx, p, launch)
	})
	if warning := c.r.Keeper.Hello().Warning; err == nil && p.Keep && warning != "" {
		c.note(p, "%s", warning)
	}
	if err == nil {
		c.svc.Started(tx, p)
	}
	return p, err
}

func (c *call) grant(tx *registry.Tx, p *registry.Process, launch Launch) {
	lease.Grant(tx, p, c.caller.Lease, launch.Keep)
	if launch.Monitor != nil {
		c.svc.Monitors.Arm(tx, p, c.caller, *launch.Monitor, p.Current.LogStart)
	}
}
