package registry

import (
	"fmt"
	"strings"

	"github.com/tend/tend/api"
)

// Describe returns p as the given lease is to see it.
func (v *View) Describe(p *Process, lease string) api.Process {
	out := api.Process{
		ID: p.ID, Name: p.Label(), Kind: p.Kind, Workspace: p.Workspace, Owner: p.OwnerNow(),
		Capability: p.Capability, Description: p.Secrets.Mask(p.Description), Metadata: p.Metadata,
		Command: p.Shown, Cwd: p.Cwd, LogPath: p.Log,

		PID: p.Current.PID, State: p.Life.Phase, Restarts: p.Life.Restarts, StartedAt: p.Life.Started.UTC(),
		Ports: append([]int{}, p.Ports...), Leftovers: p.Leftovers(),
		Lifetime: api.LifetimeLease, Mine: p.HeldBy(lease), Foreground: p.Foreground, HealthError: p.HealthError,
	}
	if out.Metadata == nil {
		out.Metadata = map[string]any{}
	}
	if p.Keep {
		out.Lifetime = api.LifetimeKeep
	}
	if p.StopCommand != "" && p.Life.Tree {
		out.StopCommand = p.Secrets.Mask(p.StopCommand)
	}
	switch {
	case out.State == api.Pending:
		out.PID, out.WaitingFor = 0, p.waitingFor
	case out.State == api.Running:
		out.Ready, out.Healthy = p.Current.Ready, p.Run.healthy
	case out.State == api.Backoff, out.State == api.Watching:
		out.Exit = p.Life.Exit
	case out.State.Ended():
		out.Exit, out.EndedAt = p.Life.Exit, new(p.Life.Ended.UTC())
	}
	for _, o := range v.r.observers {
		if o.Describe != nil {
			o.Describe(v, p, lease, &out)
		}
	}
	out.Status = statusOf(&out)
	return out
}

// Describe returns p as it is now, for the given lease.
func (r *Registry) Describe(p *Process, lease string) api.Process {
	return Get(r, func(v *View) api.Process { return v.Describe(p, lease) })
}

// statusOf picks the one fact about a process that matters most to whoever looks at it.
func statusOf(p *api.Process) api.ProcessStatus {
	switch p.State {
	case api.Pending:
		return api.StatusPending
	case api.Running:
		return runningStatus(p)
	case api.Stopping:
		return api.StatusStopping
	case api.Backoff:
		return api.StatusRestarting
	case api.Watching:
		return api.StatusWatching
	case api.Exited:
		if p.Exit.Clean() {
			return api.StatusSucceeded
		} else if p.Kind == api.KindAdopted {
			return api.StatusStopped // only its parent knows how it ended
		}
	case api.Stopped:
		if !p.Exit.Reason.IsFailure() {
			return api.StatusStopped
		}
	case api.Lost:
		return api.StatusLost
	}
	return api.StatusFailed
}

// runningStatus puts a prompt first: a server that stands at a debugger's is not
// serving, and that is why its health check fails.
func runningStatus(p *api.Process) api.ProcessStatus {
	switch {
	case p.HiddenInput:
		return api.StatusNeedsHiddenInput
	case p.WaitingForInput == api.IsWaiting:
		return api.StatusNeedsInput
	case p.Healthy != nil && !*p.Healthy:
		return api.StatusUnhealthy
	case p.PortClosed:
		return api.StatusPortClosed
	case p.Ready:
		return api.StatusReady
	case p.WaitingForInput == api.MaybeWaiting:
		return api.StatusMayNeedInput
	default:
		return api.StatusRunning
	}
}

// Identify says in a few words which process p is, for an error that names it.
func (p *Process) Identify() string {
	var facts []string
	if p.Current.PID != 0 {
		facts = append(facts, fmt.Sprintf("pid %d", p.Current.PID))
	}
	for _, port := range p.Ports {
		facts = append(facts, fmt.Sprintf("port %d", port))
	}
	return strings.Join(append(facts, "started by "+api.OneLine(p.Owner)), ", ")
}
