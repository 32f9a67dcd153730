package adopt

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/registry"
	"github.com/tend/tend/internal/sys/tree"
)

// longLived is the age at which a command that its host still holds is listed.
const longLived = time.Second

// spareReason says why clean-up leaves a process alone.
type spareReason string

const (
	notSpared    spareReason = ""
	personsApp   spareReason = "it is a browser or editor that the person may be using"
	hostsOwn     spareReason = "it is a host's own daemon, or another session"
	anotherTend  spareReason = "it is another tend"
	onSpareList  spareReason = "the spare setting names it"
	personsShell spareReason = "it was started inside a multiplexer or an editor"
	otherSession spareReason = "it may be the work of a session that goes on"
)

type member struct {
	tree.Entry
	tree.Details
	parent *member // in the same subtree
	spared spareReason
}

// A subtree is the live members of a row, or of what may become one. Parents come first.
type subtree struct {
	host    *host
	process *registry.Process // nil until it is a row
	mark    tree.Mark         // the row's
	session string
	members []*member
}

// summary is what a row shows of its subtree.
type summary struct {
	pid          int
	command      string
	sandboxPorts []int
	// spared is set if clean-up would stop none of its commands.
	spared spareReason
}

func (s summary) equal(other summary) bool {
	return s.pid == other.pid && s.command == other.command && s.spared == other.spared && slices.Equal(s.sandboxPorts, other.sandboxPorts)
}

// commands returns the outermost members that are more than wrappers.
func (s *subtree) commands() []*member {
	return s.where(func(m *member) bool {
		for above := m.parent; above != nil; above = above.parent {
			if !isWrapper(above.Args) {
				return false
			}
		}
		return !isWrapper(m.Args)
	})
}

func (s *subtree) where(pass func(*member) bool) []*member {
	return slices.DeleteFunc(slices.Clone(s.members), func(m *member) bool { return !pass(m) })
}

// faces returns the members that stand for the subtree in a list. A shell stands for itself while it runs only brief commands.
func (s *subtree) faces() []*member {
	top := s.members[0]
	faces := slices.DeleteFunc(s.commands(), func(m *member) bool { return m.Age < longLived && top.Age-m.Age > longLived/2 })
	if len(faces) == 0 {
		return []*member{top}
	}
	return faces
}

// worthListing reports whether a subtree that is no row yet should become one while its host or its grace time lasts.
func (s *subtree) worthListing() bool {
	top, commands := s.members[0], s.commands()
	switch {
	case isSandboxProxy(top.Args):
		return false
	case len(commands) > 0 && !slices.ContainsFunc(commands, func(m *member) bool { return !isTend(m.Args) }):
		return false // a hook or a client, whose work has rows of its own
	case top.Parent != s.host.Process.PID:
		return top.Age >= longLived || !isWrapper(top.Args)
	default:
		// Every host gives a command a session of its own. What it keeps in its session, on a pipe, is an MCP or language server.
		return top.Age >= longLived && (!s.host.Recognized || top.Session != s.host.OSSession || top.Stdin != "" && !top.Piped())
	}
}

// judge finds the members that clean-up must leave alone: those with a reason of their own, and all below them.
func (s *subtree) judge(spareList []string) {
	for _, m := range s.members {
		if m.parent != nil && m.parent.spared != notSpared {
			m.spared = m.parent.spared
		} else {
			m.spared = s.reasonToSpare(m, spareList)
		}
	}
}

func (s *subtree) reasonToSpare(m *member, spareList []string) spareReason {
	// The ssh that git runs is a part of git's work, and a browser's helper is a part of the browser.
	standsAlone := m.parent == nil || isWrapper(m.parent.Args) || m.parent.Session != m.Session
	driven := false
	for above := m.parent; above != nil; above = above.parent {
		driven = driven || isAutomated(above.Args)
	}
	switch {
	case isWrapper(m.Args):
	case isBrowser(m.Args) && !driven, isEditor(m.Args):
		return personsApp
	case isHost(m.Args):
		return hostsOwn
	case isTendServer(m.Args):
		return anotherTend
	case standsAlone && tree.Spares(spareList, m.Name, m.Args):
		return onSpareList
	}
	for name, value := range surroundingsOf(m.Details) {
		if value != s.host.Surroundings[name] {
			return personsShell
		}
	}
	return notSpared
}

// sparedWhole returns a reason if every command of the subtree has one.
func (s *subtree) sparedWhole() (reason spareReason) {
	for _, m := range s.commands() {
		if m.spared == notSpared {
			return notSpared
		}
		reason = cmp.Or(reason, m.spared)
	}
	return reason
}

// victims returns the members that a stop ends. One that someone has asked for spares only
// the person's browser or editor, and not even that if there is nothing else that they could mean.
func (s *subtree) victims(cleanUp, onlySparedLeft bool) []*member {
	return s.where(func(m *member) bool {
		return m.spared == notSpared || !cleanUp && (m.spared != personsApp || onlySparedLeft)
	})
}

func (s *subtree) except(some []*member) []*member {
	return s.where(func(m *member) bool { return !slices.Contains(some, m) })
}

func (s *subtree) summarize(machine Machine) summary {
	faces := s.faces()
	var texts []string
	for _, m := range faces {
		texts = append(texts, (&api.Spec{Args: m.Args}).Text())
	}
	servers := pidsOf(s.where(func(m *member) bool { return !isSandboxProxy(m.Args) }))
	return summary{pid: faces[0].PID, command: strings.Join(texts, " & "), sandboxPorts: machine.SandboxPorts(servers), spared: s.sparedWhole()}
}

// nameFor returns a name such as "node-4121".
func nameFor(m *member) string {
	program := m.Name
	if len(m.Args) > 0 {
		program = tree.Program(m.Args[0])
	}
	return cmp.Or(regexp.MustCompile(`[A-Za-z][A-Za-z0-9_.-]{0,23}`).FindString(program), "process") + "-" + strconv.Itoa(m.PID)
}

func pidsOf(members []*member) []int {
	var pids []int
	for _, m := range members {
		pids = append(pids, m.PID)
	}
	return pids
}

// parentsFirst orders processes so that each comes after its parent, and otherwise the oldest first.
func parentsFirst(all []tree.Entry) []tree.Entry {
	slices.SortFunc(all, func(a, b tree.Entry) int { return cmp.Or(cmp.Compare(a.Start, b.Start), cmp.Compare(a.PID, b.PID)) })
	present, children := map[int]bool{}, map[int][]tree.Entry{}
	for _, e := range all {
		present[e.PID] = true
	}
	ordered := make([]tree.Entry, 0, len(all))
	for _, e := range all {
		if present[e.Parent] && e.Parent != e.PID {
			children[e.Parent] = append(children[e.Parent], e)
		} else {
			ordered = append(ordered, e)
		}
	}
	for i := 0; i < len(ordered); i++ {
		ordered = append(ordered, children[ordered[i].PID]...)
	}
	return ordered
}

// descendants returns a process and all below it, by pid, from a list that has parents first.
func descendants(all []tree.Entry, pid int) map[int]tree.Entry {
	family := map[int]tree.Entry{}
	for _, e := range all {
		if _, below := family[e.Parent]; below || e.PID == pid {
			family[e.PID] = e
		}
	}
	return family
}
