package service

import (
	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/output"
	"github.com/tend/tend/internal/daemon/registry"
	"github.com/tend/tend/internal/daemon/schedule"
	"github.com/tend/tend/internal/text/digest"
)

// blockerBytes is how much of a dependency's output stands in for a process that it holds back.
const blockerBytes = 2000

// blockerOutput explains a process that a dependency holds back or has failed. It
// returns that dependency's output, since the process has none of its own, or else nil.
func (c *call) blockerOutput(s *output.Snapshot, budget int) *api.Output {
	if s.State != api.Pending && (s.State != api.Failed || s.Exit.Reason != api.ReasonDependency) {
		return nil
	}
	var blocker *registry.Process
	var obstacle string
	c.r.View(func(v *registry.View) {
		if blocker = schedule.Blocker(v, s.Of); blocker != nil {
			obstacle = c.svc.Readiness.Obstacle(v, blocker)
		}
	})
	if blocker == nil {
		return nil
	}
	b := c.open(blocker)
	defer b.Close()
	switch {
	case b.Exit != nil:
		c.note(s.Of, "its dependency %q %s (%s)", b.Name, b.Status, b.Exit)
	case obstacle != "":
		c.note(s.Of, "its dependency %q is not ready: %s", b.Name, obstacle)
	default:
		c.note(s.Of, "its dependency %q is %s, and not yet ready", b.Name, b.Status)
	}
	text, err := b.Log.Summarize(b.RunStart, digest.Options{Budget: min(budget, blockerBytes)})
	if err != nil || text.Text == "" {
		return nil
	}
	c.note(s.Of, "the output is that of %q", b.Name)
	return &api.Output{Text: text.Text, Cursor: s.Unread}
}
