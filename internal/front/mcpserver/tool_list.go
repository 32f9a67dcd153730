package mcpserver

import (
	"context"
	"fmt"
	"strings"

	"github.com/tend/tend/api"
)

// maxListedText bounds a command or description in a list.
const maxListedText = 400

type listArguments struct {
	All bool `arg:"all" doc:"Add those that were killed or replaced."`
	budget
}

// run lays the list out as agent-box does, with our lines after its own.
func (a *listArguments) run(ctx context.Context, c *call) error {
	result, err := c.lease.List(ctx, api.ListRequest{All: a.All})
	if err != nil {
		return err
	}
	c.delivery = result.Delivery
	// What follows the entries has a quarter of the room, and more if they leave it.
	foot, room := call{lease: c.lease}, c.room(a.budget)
	foot.declared(ctx, max(room/4, room-sizeOf(result.Processes, func(r *reply, p api.Process) { r.entry(p, a.All) })-countRoom))
	foot.strays(result.Strays)
	if len(result.Processes) == 0 {
		c.line("No background processes registered.")
	} else {
		c.line(fmt.Sprintf("Found %d process(es):", len(result.Processes)))
		c.entries(result.Processes, a.All, budget{max(a.bytes()-foot.size(), 1)})
	}
	c.header = append(c.header, foot.header...)
	return nil
}

func (r *reply) strays(strays []api.Member) {
	const most = 10
	for _, stray := range strays[:min(len(strays), most)] {
		r.note(fmt.Sprintf("pid %d (%s) is an orphan that fits no process, so process_kill can't reach it", stray.PID, stray.Command))
	}
	if len(strays) > most {
		r.note(fmt.Sprintf("so are %d more, which tend ps lists", len(strays)-most))
	}
}

// entry adds one process. Its id is needed only where a name may come twice.
func (r *reply) entry(p api.Process, withID bool) {
	detail := func(key, value string) { r.fieldIf("   "+key, value) }
	mark, word := liveness(p)
	if p.Kind.IsResource() {
		r.line(fmt.Sprintf("%s %s  (%s, %s)", mark, p.Name, p.Kind, word))
	} else {
		r.line(fmt.Sprintf("%s %s  (pid %d, %s)", mark, p.Name, p.PID, word))
	}
	detail("Command", shorten(p.Command, maxListedText))
	detail("Started at", timestamp(p.StartedAt))
	detail("Log path", p.LogPath)
	if withID && p.ID != p.Name {
		detail("Id", p.ID)
	}
	detail("State", summary(p))
	detail("Waiting for", p.WaitingFor)
	detail("Cause", p.Cause)
	detail("Ports", numbers(p.Ports))
	detail("URL", p.URL)
	detail("Leftovers", numbers(p.Leftovers))
	detail("Directory", p.Cwd)
	detail("Description", shorten(p.Description, maxListedText))
	detail("Capability", p.Capability)
	if !p.State.Ended() {
		detail("Lifetime", lifetime(p))
	}
	if p.Mine {
		detail("Owner", p.Owner+" (yours)")
	} else {
		detail("Owner", p.Owner)
	}
	if m, ok := ownMonitor(p); ok {
		detail("Monitor", describeMonitor(m))
		detail("Matches", recentMatches(m))
	}
}

func liveness(p api.Process) (mark, word string) {
	switch {
	case p.State == api.Running:
		return "🟢", "alive"
	case p.State == api.Stopping:
		return "🟡", "alive"
	case !p.State.Ended():
		return "🟡", string(p.State)
	case p.Exit != nil && (p.Exit.Clean() || p.Exit.Reason == api.ReasonRequested):
		return "⚪", "exited"
	default:
		return "🔴", "exited"
	}
}

// summary gives a process's state in a few words, such as "exited (code 3)" or "running, ready".
func summary(p api.Process) string {
	words := []string{string(p.State)}
	if p.Exit != nil && p.Exit.String() != "" {
		words[0] += " (" + p.Exit.String() + ")"
	}
	for _, fact := range []struct {
		holds bool
		words string
	}{
		{p.Ready && p.State == api.Running, "ready"},
		{p.PortClosed, "its port has closed"},
		{p.Healthy != nil && !*p.Healthy, "unhealthy"},
		{p.Verdict != "", "verdict " + string(p.Verdict)},
		{p.Kind == api.KindTerminal, "on a terminal"},
		{p.Kind == api.KindAdopted, "adopted"},
		{p.WorkspaceRemoved, "its worktree is removed"},
		{p.Foreground, "in the foreground"},
		{p.WaitingForInput == api.IsWaiting && !p.HiddenInput, "waiting for input"},
		{p.WaitingForInput == api.MaybeWaiting && !p.HiddenInput, "maybe waiting for input"},
		{p.HiddenInput, "waiting for hidden input"},
		{p.Restarts > 0, fmt.Sprintf("%d restart(s)", p.Restarts)},
	} {
		if fact.holds {
			words = append(words, fact.words)
		}
	}
	return strings.Join(words, ", ")
}

func lifetime(p api.Process) string {
	if p.EndsAt != nil {
		return fmt.Sprintf("%s, ending at %s since its agent has gone", p.Lifetime, timestamp(*p.EndsAt))
	}
	return string(p.Lifetime)
}
