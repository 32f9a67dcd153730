package registry

import (
	"fmt"
	"strings"
	"time"

	"github.com/tend/tend/api"
)

// advice words a remedy for whoever is calling: an agent has tools, and a person has verbs.
// The caller holds the mutex.
func (r *Registry) advice(c api.Caller, forAgent, forPerson string) string {
	if r.isAgent(c) {
		return forAgent
	}
	return forPerson
}

// say is advice for a caller that doesn't hold the mutex.
func (c *call) say(forAgent, forPerson string) string {
	c.lock()
	defer c.unlock()
	return c.advice(c.caller, forAgent, forPerson)
}

// advise notes what the caller would otherwise need another call to find out.
func (c *call) advise(s *sight, woke api.Woke) {
	p := s.p
	switch {
	case s.HiddenInput:
		c.note(p, "it is asking for hidden input, such as a password; %s: tend attach %s",
			c.say("don't ask for the secret or type it; ask the person to type it in their own terminal, after running", "type it after running"), api.ShellWord(p.Name))
	case s.WaitingForInput == api.MaybeWaiting && s.newPrompt:
		c.note(p, "this looks like a prompt, but the system won't say whether it is reading")
	case s.WaitingForInput == api.IsWaiting && s.newPrompt && !p.Terminal:
		c.note(p, "it is waiting for input; %s", c.say("answer with process_input, which can also send eof", "answer with tend send"))
	}
	if len(s.Leftovers) > 0 && s.State.Ended() {
		c.note(p, "it has ended, but left processes running (%s); %s", strings.Trim(fmt.Sprint(s.Leftovers), "[]"), c.say("process_kill of its name ends them", "tend stop ends them"))
	}
	if s.unmet != "" && s.State == api.Exited && !s.Exit.Clean() {
		c.note(p, "it had lower limits than yours (%s), since tend was started under those; if that is why it failed, run tend daemon stop and try again", s.unmet)
	}
	if woke != "" && !s.Ready && !p.Ready.IsZero() {
		c.nameHolders(s)
	}
	if woke == api.WokeTimeout && s.State == api.Running && !p.Kind.IsResource() {
		c.explainSilence(s)
	}
}

func (c *call) explainSilence(s *sight) {
	_, quiet := c.silence(s.p)
	quiet = quiet.Round(100 * time.Millisecond)
	switch {
	case s.log.End > s.runStart:
		c.note(s.p, "the last output was %s ago", quiet)
	case s.p.Terminal || len(c.notes[s.p]) > 0: // another note has a likelier cause
		c.note(s.p, "there has been no output for %s", quiet)
	default:
		c.note(s.p, "there has been no output for %s; many programs buffer it on a pipe, so if some is due, start it with %s",
			quiet, c.say("terminal: true", "--terminal"))
	}
}
