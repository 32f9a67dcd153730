package setup

import (
	"maps"
	"slices"
	"strings"

	"github.com/tend/tend/internal/sys/home"
)

// onJSON makes an edit of a document's text from an edit of its values.
func onJSON(change func(top node) error) edit {
	return func(path string, text []byte) ([]byte, error) {
		doc, err := parseJSON(path, text)
		if err != nil {
			return nil, err
		}
		before := doc.root.String()
		if err := change(doc.top()); err != nil || doc.root.String() == before {
			return text, err
		}
		return doc.root.Pack(), nil
	}
}

// jsonCommand returns the command line of tend's entry, or nil if there is none.
func (h Host) jsonCommand(top node) []string {
	entry := top.get(h.servers).get(serverName)
	return append(entry.get("command").strings(), entry.get("args").strings()...)
}

func (h Host) jsonHome(top node) string {
	return strings.Join(top.get(h.servers).get(serverName).get(h.envKey()).get(home.Variable).strings(), "")
}

func (h Host) envKey() string {
	if h.argv {
		return "environment"
	}
	return "env"
}

func (h Host) addJSONServer(top node, server Server) error {
	servers, err := top.container(h.servers, '{')
	if err != nil {
		return err
	}
	hadCommand := len(h.jsonCommand(top)) > 0
	entry, err := servers.container(serverName, '{')
	if err != nil {
		return err
	}
	if len(entry.children()) > 0 && !hadCommand {
		return entry.errorf("%w", errForeign)
	}
	if h.kind != "" {
		entry.set("type", h.kind)
	}
	if h.argv {
		entry.set("command", append([]string{server.Command}, server.args...))
	} else {
		entry.set("command", server.Command)
		entry.set("args", server.args)
	}
	for _, name := range slices.Sorted(maps.Keys(server.Env)) {
		env, err := entry.container(h.envKey(), '{')
		if err != nil {
			return err
		}
		env.set(name, server.Env[name])
	}
	return nil
}

// removeJSONServer leaves the emptied object of servers, which some hosts insist on.
func (h Host) removeJSONServer(top node) error {
	for servers := top.get(h.servers); servers.get(serverName).Value != nil; {
		servers.remove(servers.get(serverName))
	}
	return nil
}

// handler is a hook's command, in the list that holds it; group is that list's owner, if hooks are grouped.
type handler struct{ node, list, group node }

// find returns the first handler among an event's that runs the hook's verb.
func (k hook) find(event node) (handler, bool) {
	ours := func(n node) bool {
		command := strings.Join(n.get("command").strings(), " ")
		return strings.Contains(command, serverName) && strings.Contains(command, " "+k.verb)
	}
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
		command := server.shellText(hook.verb)
		added := append(object{{"type", "command"}, {"command", command}}, hook.extra...)
		if found, ok := hook.find(event); ok {
			found.node.set("command", command)
		} else if h.flatHooks {
			event.add("", added)
		} else {
			event.add("", object{{"hooks", []object{added}}})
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
