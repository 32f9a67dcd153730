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
