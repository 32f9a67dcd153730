package service

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/output"
	"github.com/tend/tend/internal/daemon/registry"
	"github.com/tend/tend/internal/text/digest"
)

// advise notes what the caller would otherwise need another call to find out.
func (c *call) advise(s *output.Snapshot, woke api.Woke) {
	p := s.Of
	switch {
	case s.HiddenInput:
		c.note(p, "it is asking for hidden input, such as a password; %s: tend attach %s",
			c.say("don't ask for the secret or type it; ask the person to type it in their own terminal, after running", "type it after running"), api.ShellWord(p.Name))
	case s.WaitingForInput == api.MaybeWaiting && s.NewPrompt:
		c.note(p, "this looks like a prompt, but the system won't say whether it is reading")
	case s.WaitingForInput == api.IsWaiting && s.NewPrompt && !p.Terminal:
		c.note(p, "it is waiting for input; %s", c.say("answer with process_input, which can also send eof", "answer with tend send"))
	}
	if s.DroppedOutput != nil {
		c.note(p, "%s", s.DroppedOutput)
	}
	if len(s.Leftovers) > 0 && s.State.Ended() {
		c.note(p, "it has ended, but left processes running (%s); %s", strings.Trim(fmt.Sprint(s.Leftovers), "[]"), c.say("process_kill of its name ends them", "tend stop ends them"))
	}
	if s.Status == api.StatusUnhealthy && s.HealthError != "" && woke != api.WokeTimeout {
		c.note(p, "it fails its health check: %s", s.HealthError)
	}
	if s.State == api.Exited && !s.Exit.Clean() {
		if code := s.Exit.Code; code != nil && *code == statusNotFound {
			c.noteNotFound(p)
		}
		if unmet := registry.Get(c.r, s.Run.Started).Unmet; unmet != "" {
			c.note(p, "it had lower limits than yours (%s), since tend was started under those; if that is why it failed, run tend daemon stop and try again", unmet)
		}
	}
	if woke != "" && !s.Ready && !p.Ready.IsZero() && s.Run != nil {
		c.nameHolders(s)
	}
	for _, e := range c.svc.extensions {
		if e.Advise != nil {
			c.notes[p] = append(c.notes[p], e.Advise(c.caller, s, woke)...)
		}
	}
	if woke == api.WokeTimeout && s.State == api.Running && p.Log != "" {
		c.explainTimeout(s)
	}
}

// nameHolders notes who has the ports that a run which isn't ready should have had.
func (c *call) nameHolders(s *output.Snapshot) {
	for _, taken := range c.svc.Readiness.TakenPorts(s.Run) {
		who := "another user's process"
		if taken.Holder.PID != 0 {
			who = fmt.Sprintf("pid %d (%s)", taken.Holder.PID, digest.Clean(taken.Holder.Name))
		}
		remedy := "use another port, or that server"
		if taken.Owner != nil {
			who += ", of " + NameFrom(s.Workspace, taken.Owner)
		}
		if taken.Owner != nil && taken.Owner.Workspace != s.Workspace {
			remedy = "that server runs other code than this worktree's, so give this one its own $PORT with " + c.say(`port: "auto"`, "--port auto")
		}
		c.note(s.Of, "port %d is held by %s, not by this run, and was left alone; %s", taken.Port, who, remedy)
	}
}

// NameFrom names p to someone in a workspace, and says where it is if that is another.
func NameFrom(workspace string, p *registry.Process) string {
	if p.Workspace == workspace || p.Workspace == "" {
		return strconv.Quote(p.Name)
	}
	return fmt.Sprintf("%q in the worktree %s", p.Name, p.Workspace)
}
