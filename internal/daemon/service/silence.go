package service

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/backend"
	"github.com/tend/tend/internal/daemon/output"
	"github.com/tend/tend/internal/daemon/registry"
	"github.com/tend/tend/internal/sys/tree"
	"github.com/tend/tend/internal/text/digest"
)

// workSample is long enough for a busy process to be charged a few ticks of the clock.
const workSample = 60 * time.Millisecond

// explainTimeout says why a wait on a running process came to nothing.
func (c *call) explainTimeout(s *output.Snapshot) {
	p := s.Of
	if why := registry.Get(c.r, func(v *registry.View) string { return c.svc.Readiness.Obstacle(v, p) }); why != "" {
		c.note(p, "it is not ready: %s", why)
	}
	if busy := c.busyMembers(p); busy != "" {
		c.note(p, "it is busy, running %s", busy)
	}
	_, quiet := c.svc.Prompts.Silence(p)
	quiet = quiet.Round(100 * time.Millisecond)
	switch {
	case s.DroppedOutput != nil: // the log's silence is not the process's
	case s.Log.End > s.RunStart:
		c.note(p, "the last output was %s ago", quiet)
	case p.Terminal || len(c.notes[p]) > 0: // another note has a likelier cause
		c.note(p, "there has been no output for %s", quiet)
	default:
		c.note(p, "there has been no output for %s; many programs buffer it on a pipe, so if some is due, start it with %s",
			quiet, c.say("terminal: true", "--terminal"))
	}
}

// busyMembers names the members of p's tree that are using the CPU, the busiest first.
func (c *call) busyMembers(p *registry.Process) string {
	const most = 3
	run, secrets := (*registry.Run)(nil), (*digest.Secrets)(nil)
	c.r.View(func(*registry.View) { run, secrets = p.Run, p.Secrets })
	// One sample a call is enough: a wait on many processes must not pay for each.
	first, _ := c.r.Keeper.Inspect(backend.WantActivity|backend.WantMembers, run.ID()) // a dead keeper's run is about to end
	if c.sampled || !first[run.ID()].Activity.Busy {
		return ""
	}
	c.sampled = true
	if c.r.Pause(run.Context(), workSample) != nil {
		return ""
	}
	members := c.r.Inspect(backend.WantMembers, p)[p].Members
	for i, member := range members {
		before := first[run.ID()].Members
		if j := slices.IndexFunc(before, func(m tree.Process) bool { return m.PID == member.PID }); j >= 0 {
			members[i].CPU -= before[j].CPU
		} else {
			members[i].CPU += time.Nanosecond // a compiler may be too new to have been charged
		}
	}
	members = slices.DeleteFunc(members, func(m tree.Process) bool { return m.CPU <= 0 })
	slices.SortStableFunc(members, func(a, b tree.Process) int { return cmp.Compare(b.CPU, a.CPU) })
	var names []string
	for _, member := range members[:min(len(members), most)] {
		names = append(names, fmt.Sprintf("%q (pid %d)", digest.Clip(api.OneLine(secrets.Mask(member.Command)), 80), member.PID))
	}
	if len(members) > most {
		names = append(names, fmt.Sprintf("and %d more", len(members)-most))
	}
	return strings.Join(names, ", ")
}
