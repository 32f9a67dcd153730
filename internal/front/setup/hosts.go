// Package setup adds tend to the configuration of the programs that host
// agents, and takes it out again, leaving everything else in their files as it was.
package setup

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Scope says whose configuration to change.
type Scope string

// The scopes.
const (
	User    Scope = "user"    // for every project of this user
	Project Scope = "project" // in the project's folder, and perhaps shared with a team
)

// Host is a program that can run tend as an MCP server.
type Host struct {
	Name, Title string
	// Scope is the default. Editors get Project, since they may start a user's
	// servers in the home folder, and tend takes its workspace from there.
	Scope Scope
	// Next is what to do once the server is added, and HooksNext once the hooks are.
	Next, HooksNext string

	aliases []string
	// servers is the key that holds MCP servers.
	servers string
	// kind is the "type" of a server on stdio, if the host needs one.
	kind string
	// argv is set if "command" holds the arguments too, and the variables are in "environment".
	argv             bool
	config, hookFile file
	hooks            []hook
	// flatHooks is set if an event holds handlers, rather than groups of them.
	flatHooks bool
	// hookVersion is the "version" that a file of hooks must have, if any.
	hookVersion int
}

// file is where a host keeps something, for each scope.
type file struct{ user, project string }

// hook runs a tend verb on one of a host's events.
type hook struct {
	event, verb string
	// extra is what the handler has beside its command.
	extra object
}

// The verbs that hooks run.
const (
	interruptVerb = "interrupt --hook"
	wakeVerb      = "events --hook"
)

// Hosts returns the hosts that tend can set up. It reads the variables that move their files.
func Hosts() []Host {
	home, _ := os.UserHomeDir()
	appData, _ := os.UserConfigDir()
	under := func(base string, names ...string) string {
		if base == "" {
			return ""
		}
		return filepath.Join(append([]string{base}, names...)...)
	}
	claude := os.Getenv("CLAUDE_CONFIG_DIR")
	codex := cmp.Or(os.Getenv("CODEX_HOME"), under(home, ".codex"))
	gemini := file{under(cmp.Or(os.Getenv("GEMINI_CLI_HOME"), home), ".gemini", "settings.json"), ".gemini/settings.json"}
	xdg := cmp.Or(os.Getenv("XDG_CONFIG_HOME"), under(home, ".config"))
	interrupt := func(event string, timeout int) hook {
		return hook{event, interruptVerb, object{{"timeout", timeout}}}
	}
	const day = 24 * 60 * 60
	return []Host{{
		Name: "claude-code", Title: "Claude Code", aliases: []string{"claude"}, Scope: User,
		Next:    `start a new session; "claude mcp list" shows it`,
		servers: "mcpServers", kind: "stdio",
		config:   file{under(cmp.Or(claude, home), ".claude.json"), ".mcp.json"},
		hookFile: file{under(cmp.Or(claude, under(home, ".claude")), "settings.json"), ".claude/settings.json"},
		hooks:    []hook{interrupt("UserPromptSubmit", 10), {"Stop", wakeVerb, object{{"asyncRewake", true}, {"timeout", day}}}},
	}, {
		Name: "codex", Title: "Codex", aliases: []string{"codex-cli"}, Scope: User,
		Next:      `start a new session; "codex mcp list" shows it`,
		HooksNext: "Codex runs a hook only once you have trusted it, with /hooks",
		servers:   "mcp_servers",
		config:    file{under(codex, "config.toml"), ".codex/config.toml"},
		hookFile:  file{under(codex, "hooks.json"), ".codex/hooks.json"},
		hooks:     []hook{interrupt("UserPromptSubmit", 10)},
	}, {
		Name: "gemini", Title: "Gemini CLI", aliases: []string{"gemini-cli"}, Scope: User,
		Next:    `start a new session in a trusted folder; "gemini mcp list" shows it`,
		servers: "mcpServers", config: gemini, hookFile: gemini,
		hooks: []hook{interrupt("BeforeAgent", 10_000)}, // in milliseconds
	}, {
		Name: "cursor", Title: "Cursor", Scope: Project,
		Next:    "enable it among Cursor's MCP servers",
		servers: "mcpServers", kind: "stdio",
		config:   file{under(home, ".cursor", "mcp.json"), ".cursor/mcp.json"},
		hookFile: file{under(home, ".cursor", "hooks.json"), ".cursor/hooks.json"},
		hooks:    []hook{{event: "beforeSubmitPrompt", verb: interruptVerb}}, flatHooks: true, hookVersion: 1,
	}, {
		Name: "vscode", Title: "VS Code", aliases: []string{"vs-code", "code"}, Scope: Project,
		Next:    `start it from "MCP: List Servers"`,
		servers: "servers", kind: "stdio",
		config:   file{under(appData, "Code", "User", "mcp.json"), ".vscode/mcp.json"},
		hookFile: file{under(home, ".copilot", "hooks", "tend.json"), ".github/hooks/tend.json"},
		hooks:    []hook{interrupt("UserPromptSubmit", 10)}, flatHooks: true,
	}, {
		Name: "opencode", Title: "opencode", Scope: User,
		Next:    `start a new session; "opencode mcp list" shows it`,
		servers: "mcp", kind: "local", argv: true,
		config: file{under(xdg, "opencode", "opencode.json"), "opencode.json"},
	}}
}

// Names returns the name of every host.
func Names() []string {
	var names []string
	for _, host := range Hosts() {
		names = append(names, host.Name)
	}
	return names
}

// Lookup finds a host by its name, or by another that people call it.
func Lookup(name string) (Host, error) {
	key := strings.NewReplacer(" ", "-", "_", "-").Replace(strings.ToLower(name))
	for _, host := range Hosts() {
		if key == host.Name || slices.Contains(host.aliases, key) {
			return host, nil
		}
	}
	return Host{}, fmt.Errorf("unknown host %q; there are %s, and any other can run \"tend mcp\" on stdio", name, strings.Join(Names(), ", "))
}

// HasHooks reports whether the host can run a command when its user sends a message.
func (h Host) HasHooks() bool { return len(h.hooks) > 0 }

// path returns where a file is for a scope; dir is the project's folder.
func (h Host) path(f file, scope Scope, dir string) (string, error) {
	path := filepath.Join(dir, f.project)
	if scope == User {
		if path = f.user; path == "" {
			return "", fmt.Errorf("cannot find the home folder, where %s keeps its settings; set HOME, or use --scope project", h.Title)
		}
	}
	// opencode takes either ending. Add to the file that the person already has.
	if _, err := os.Stat(path + "c"); h.argv && err == nil {
		return path + "c", nil
	}
	return path, nil
}
