package setup

import (
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tend/tend/api"
)

// hook runs a tend verb on one of a host's events.
type hook struct {
	event, verb string
	// matcher selects the tools whose calls it is for, if not all.
	matcher string
	// extra is what the handler has beside its command.
	extra object
}

// The verbs that hooks run.
const (
	tellVerb      = "hook"
	interruptVerb = "interrupt --hook"
	wakeVerb      = "events --hook"
)

// words returns the command line that runs a verb.
func (s Server) words(verb string) []string {
	return slices.Concat([]string{filepath.ToSlash(s.Command)}, strings.Fields(verb), s.Flags)
}

// shellText returns the command of a hook, for a Unix shell. It succeeds even if tend is missing
// or broken, since hosts take some statuses to refuse the tool or the prompt.
func (s Server) shellText(verb string) string {
	var words []string
	for _, name := range slices.Sorted(maps.Keys(s.Env)) {
		words = append(words, name+"="+api.ShellWord(s.Env[name]))
	}
	for _, word := range s.words(verb) {
		words = append(words, api.ShellWord(word))
	}
	command := strings.Join(words, " ")
	if verb == wakeVerb {
		// Status 2 wakes the agent, but is also that of a program that crashes.
		return `said=$(` + command + ` 2>&1); case $said in 'tend event:'*) printf '%s\n' "$said" >&2; exit 2;; esac`
	}
	return "trap 'exit 0' EXIT; " + command
}

// powerShellText is shellText for PowerShell, where a quoted path alone is a string, not a command.
func (s Server) powerShellText(verb string) string {
	// PowerShell also ends a string at a typographic quote.
	double := strings.NewReplacer("'", "''", "‘", "‘‘", "’", "’’")
	var text string
	for _, name := range slices.Sorted(maps.Keys(s.Env)) {
		text += "$env:" + name + " = '" + double.Replace(s.Env[name]) + "'; "
	}
	text += "try { & '" + double.Replace(s.Command) + "' " + verb
	for _, flag := range s.Flags {
		text += " '" + double.Replace(flag) + "'"
	}
	return text + " } catch {}; exit 0"
}

func (h Host) hookText(server Server, verb string) string {
	if server.Windows && !h.bashOnWindows {
		return server.powerShellText(verb)
	}
	return server.shellText(verb)
}

// handler is a hook's command, in the list that holds it; group is that list's owner, if hooks are grouped.
type handler struct{ node, list, group node }

// find returns the first handler among an event's that runs the hook's verb, with a tend wherever it is.
func (k hook) find(event node) (handler, bool) {
	pattern := regexp.MustCompile(`(^|[/\\ '"(])` + serverName + `[^/\\ ]* ` + k.verb + `( '?--(host|workspace)\b| 2>| }|$)`)
	ours := func(n node) bool { return pattern.MatchString(strings.Join(n.get("command").strings(), " ")) }
	for _, child := range event.children() {
		if ours(child) {
			return handler{node: child, list: event}, true
		}
		for _, inner := range child.get("hooks").children() {
			if ours(inner) {
				return handler{inner, child.get("hooks"), child}, true
			}
		}
	}
	return handler{}, false
}

func (h Host) addHooks(top node, server Server) error {
	if h.hookVersion != 0 && top.get("version").Value == nil {
		top.set("version", h.hookVersion)
	}
	events, err := top.container("hooks", '{')
	if err != nil {
		return err
	}
	for _, hook := range h.hooks {
		event, err := events.container(hook.event, '[')
		if err != nil {
			return err
		}
		command := h.hookText(server, hook.verb)
		added := append(object{{"type", "command"}, {"command", command}}, hook.extra...)
		group := object{{"hooks", []object{added}}}
		switch found, ok := hook.find(event); {
		case ok:
			found.node.set("command", command)
		case h.flatHooks:
			event.add("", added)
		case hook.matcher != "":
			event.add("", append(object{{"matcher", hook.matcher}}, group...))
		default:
			event.add("", group)
		}
	}
	return nil
}

func (h Host) removeHooks(top node) error {
	for _, hook := range h.hooks {
		for {
			event := top.get("hooks").get(hook.event)
			found, ok := hook.find(event)
			if !ok {
				break
			}
			if found.list.remove(found.node); len(found.list.children()) == 0 {
				event.remove(found.group)
			}
			top.get("hooks").prune(hook.event)
			if h.hookVersion == 0 {
				top.prune("hooks")
			}
		}
	}
	return nil
}
