package resume

import (
	"fmt"
	"slices"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/registry"
	"github.com/tend/tend/internal/daemon/service"
	"github.com/tend/tend/internal/keeper/proto"
)

// runFacts are what a run's record would otherwise forget.
type runFacts struct {
	Listened bool `json:"listened,omitempty"`
	// Foreground says that someone was waiting for its end.
	Foreground bool `json:"foreground,omitempty"`
	// Waiting says that the run had ended, and another was to follow. If the keeper dies then, that run's exit is the process's.
	Waiting bool `json:"waiting,omitempty"`
	// Shutdown says that a system which was going down reached it before it reached tend.
	Shutdown bool `json:"shutdown,omitempty"`
}

const facts registry.RunSlot[runFacts] = "resume"

// terminationTime is how long before tend's own shutdown an end by TERM or HUP counts as a part of it.
const terminationTime = 3 * time.Second

func noteFacts(tx *registry.Tx, p *registry.Process) {
	if len(p.Ports) > 0 && !facts.Of(tx.View, p).Listened {
		facts.Of(tx.View, p).Listened = true
		tx.Save(p)
	}
	if (p.Life.Phase == api.Backoff || p.Life.Phase == api.Watching) && !facts.Of(tx.View, p).Waiting {
		facts.Of(tx.View, p).Waiting = true
		tx.Save(p)
	}
}

// anyUndecided reports whether only a port could show that some running command is a server.
func anyUndecided(v *registry.View) bool {
	for p := range v.Live() {
		if p.Life.Phase == api.Running && p.Log != "" && p.Agent == "" && !p.Foreground && !isJob(v, p) && !showsServer(v, p) {
			return true
		}
	}
	return false
}

func noteForeground(tx *registry.Tx, p *registry.Process) {
	if p.Foreground && endedWithTend(p) {
		facts.Of(tx.View, p).Foreground = true
	}
}

func endedWithTend(p *registry.Process) bool {
	return p.Life.Phase == api.Lost || p.Life.Phase == api.Stopped && p.Life.Exit.Reason == api.ReasonShutdown
}

func justTerminated(p *registry.Process) bool {
	const codeOfTERM = 128 + 15 // as a shell or a JVM reports it
	exit := p.Life.Exit
	return p.Life.Phase == api.Exited && time.Since(p.Life.Ended) < terminationTime &&
		(exit.Signal == "SIGTERM" || exit.Signal == "SIGHUP" || exit.Code != nil && *exit.Code == codeOfTERM)
}

// wasInterrupted reports whether p is a command that ended with tend, and that nobody has stopped or replaced since.
func wasInterrupted(v *registry.View, p *registry.Process) bool {
	if p.Log == "" || p.Agent != "" || v.Named(p.Workspace, p.Name) != p {
		return false
	}
	// A shutdown takes a process off the list by itself; otherwise that is someone's stop.
	ended := endedWithTend(p) || p.Life.Phase == api.Exited && (facts.Of(v, p).Shutdown || facts.Of(v, p).Waiting)
	return ended && (p.Life.Phase == api.Stopped || !p.Unlisted)
}

// isJob reports whether p was expected to end.
func isJob(v *registry.View, p *registry.Process) bool {
	return p.Ready.Exit || p.Streams == proto.Split || p.Timeout > 0 || facts.Of(v, p).Foreground
}

// showsServer reports whether anything says that p was meant to go on running.
func showsServer(v *registry.View, p *registry.Process) bool {
	_, declared := p.Metadata[api.MetadataProject]
	restarts := p.Restart == api.RestartAlways || p.Restart == api.RestartOnFailure
	return declared || restarts || !p.Ready.IsZero() || p.Health != nil || p.Port != "" || p.Proxy || len(p.Watch) > 0 || facts.Of(v, p).Listened
}

// choose returns the servers among the interrupted processes, each after what it depends on, and notes on the rest.
// A command that shows no sign of being a server may be a migration that was half done, so it is left.
func choose(v *registry.View, workspace string, interrupted []*registry.Process) (servers []*registry.Process, notes []string) {
	seen := map[*registry.Process]bool{}
	var visit func(p *registry.Process)
	visit = func(p *registry.Process) {
		if seen[p] || isJob(v, p) || p.Life.Run == 0 {
			return
		}
		seen[p] = true
		for _, name := range p.DependsOn {
			if d := v.Named(p.Workspace, name); slices.Contains(interrupted, d) {
				visit(d)
			}
		}
		servers = append(servers, p)
	}
	for _, p := range interrupted {
		if showsServer(v, p) {
			visit(p)
		}
	}
	for _, p := range interrupted {
		name := service.NameFrom(workspace, p)
		switch {
		case seen[p], p.Streams == proto.Split, facts.Of(v, p).Foreground: // the caller of a foreground command was told
		case isJob(v, p) && len(p.Watch) > 0:
			notes = append(notes, fmt.Sprintf("%s is a job, and is not run again; tend restart runs it, and has it watch its files again", name))
		case isJob(v, p):
			notes = append(notes, fmt.Sprintf("%s is a job, and is not run again; it had not finished", name))
		case p.Life.Run == 0:
			notes = append(notes, fmt.Sprintf("%s is left, since it had yet to run; start it again", name))
		default:
			notes = append(notes, fmt.Sprintf("%s is left, since it may be a job: it had no port, readiness or restart policy; tend restart brings it back", name))
		}
	}
	return servers, notes
}
