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
	"time"

	"github.com/tend/tend/api"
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
	// Notes is what else someone who sets it up should know.
	Notes []string

	// terminal is set for a host that can be adopted. An editor's children are the person's.
	terminal bool
	aliases  []string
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
	// plugin is set if hookFile is a program that tend writes, and there are no hooks.
	plugin bool
	// bashOnWindows is set if hooks run in Git's bash there, rather than in PowerShell.
	bashOnWindows bool
	// stripsEnv is set if its MCP servers get fewer variables than its own shell.
	stripsEnv bool
}

const sharedBySubagents = "this host does not say which subagent calls a tool, so subagents share their parent's processes and events"

// file is where a host keeps something, for each scope.
type file struct{ user, project string }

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
		return hook{event: event, verb: interruptVerb, extra: object{{"timeout", timeout}}}
	}
	tell := func(timeout int, events ...string) (hooks []hook) {
		for _, event := range events {
			hooks = append(hooks, hook{event: event, verb: tellVerb, extra: object{{"timeout", timeout}}})
		}
		return hooks
	}
	// The host runs the command anyway once the hook's time is up, so the hook has a little longer than it waits.
	before := func(event, tools string, unit time.Duration) hook {
		return hook{event: event, verb: tellVerb, matcher: tools, extra: object{{"timeout", int((api.LongestShellWait + 10*time.Second) / unit)}}}
	}
	const day = 24 * 60 * 60
	return []Host{{
		Name: "claude-code", Title: "Claude Code", aliases: []string{"claude"}, Scope: User,
		Next:    `start a new session; "claude mcp list" shows it`,
		servers: "mcpServers", kind: "stdio",
		config:   file{under(cmp.Or(claude, home), ".claude.json"), ".mcp.json"},
		hookFile: file{under(cmp.Or(claude, under(home, ".claude")), "settings.json"), ".claude/settings.json"},
		hooks: append(tell(10, "SessionStart", "PostToolUse", "PostToolUseFailure", "SubagentStop"),
			before("PreToolUse", "^(Bash|mcp__(plugin_tend_)?tend__.*)$", time.Second),
			interrupt("UserPromptSubmit", 10),
			hook{event: "Stop", verb: wakeVerb, extra: object{{"asyncRewake", true}, {"timeout", day}}}),
		terminal: true, bashOnWindows: true,
		Notes: []string{"only the hooks tell subagents apart; without --hooks, they share their parent's processes and events"},
	}, {
		Name: "codex", Title: "Codex", aliases: []string{"codex-cli"}, Scope: User,
		Next:      `start a new session; "codex mcp list" shows it`,
		HooksNext: "Codex runs a hook only once you have trusted it, with /hooks",
		servers:   "mcp_servers",
		config:    file{under(codex, "config.toml"), ".codex/config.toml"},
		hookFile:  file{under(codex, "hooks.json"), ".codex/hooks.json"},
		// Codex allows the hook of a session's end three seconds at most.
		hooks: append(slices.Concat(tell(10, "SessionStart", "PostToolUse", "SubagentStop"), tell(3, "SessionEnd")),
			before("PreToolUse", "^Bash$", time.Second), interrupt("UserPromptSubmit", 10)),
		terminal: true, stripsEnv: true,
		Notes: []string{
			"commands that go through tend's tools run outside Codex's sandbox, so Codex asks before each",
			`"codex exec" cannot ask; to approve them there, pass -c 'mcp_servers.tend.default_tools_approval_mode="approve"'`,
		},
	}, {
		Name: "gemini", Title: "Gemini CLI", aliases: []string{"gemini-cli"}, Scope: User,
		Next:    `start a new session in a trusted folder; "gemini mcp list" shows it`,
		servers: "mcpServers", config: gemini, hookFile: gemini,
		hooks: append(tell(10_000, "SessionStart", "AfterTool", "PreCompress"), // in milliseconds
			before("BeforeTool", "^run_shell_command$", time.Millisecond), interrupt("BeforeAgent", 10_000)),
		terminal: true, stripsEnv: true, Notes: []string{sharedBySubagents},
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
		hooks:    []hook{interrupt("UserPromptSubmit", 10)}, flatHooks: true, hookVersion: 1,
	}, {
		Name: "opencode", Title: "opencode", Scope: User,
		Next:    `start a new session; "opencode mcp list" shows it`,
		servers: "mcp", kind: "local", argv: true,
		config:   file{under(xdg, "opencode", "opencode.json"), "opencode.json"},
		hookFile: file{under(xdg, "opencode", "plugins", "tend.js"), ".opencode/plugins/tend.js"},
		plugin:   true, terminal: true, Notes: []string{sharedBySubagents},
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

// path returns where a file is for a scope; dir is the project's folder.
func (h Host) path(f file, scope Scope, dir string) (string, error) {
	path := filepath.Join(dir, f.project)
	if scope == User {
		if path = f.user; path == "" {
			return "", fmt.Errorf("cannot find the home folder, where %s keeps its settings; set HOME, or use --scope project", h.Title)
		}
	}
	// opencode takes either ending. Add to the file that the person already has.
	if _, err := os.Stat(path + "c"); h.argv && f == h.config && err == nil {
		return path + "c", nil
	}
	return path, nil
}
