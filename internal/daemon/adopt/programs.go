package adopt

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/tend/tend/internal/sys/tree"
)

// A hostKind is a program that hosts agents in a terminal.
type hostKind struct {
	// client begins the name that it gives in its MCP handshake.
	client string
	// program is its name, and folder is part of its path where the file has another.
	program, folder string
	// sessionVariable gives each command the id of its session.
	sessionVariable string
	// shared is set if one process serves many sessions, and outlives them.
	shared bool
}

func hostKinds() []hostKind {
	return []hostKind{
		{client: "claude-code", program: "claude", folder: "/claude/versions/", sessionVariable: "CLAUDE_CODE_SESSION_ID"},
		{client: "codex", program: "codex", sessionVariable: "CODEX_SESSION_ID", shared: true},
		{client: "gemini-cli", program: "gemini", folder: "/@google/gemini-cli/"},
		{client: "opencode", program: "opencode"},
	}
}

func kindOfClient(name string) (hostKind, bool) {
	for _, kind := range hostKinds() {
		if strings.HasPrefix(strings.ToLower(name), kind.client) {
			return kind, true
		}
	}
	return hostKind{}, false
}

func (k hostKind) runs(args []string) bool {
	return isOneOf(args, k.program, "."+k.program) || k.folder != "" && strings.Contains(pathOf(args), k.folder)
}

func isHost(args []string) bool {
	return slices.ContainsFunc(hostKinds(), func(k hostKind) bool { return k.runs(args) })
}

// pathOf returns the path of the program that a command line runs, or that of the script if it is an interpreter.
func pathOf(args []string) string {
	if len(args) == 0 {
		return ""
	}
	// Chromium and others put their whole command line in the first word.
	path, _, _ := strings.Cut(args[0], " -")
	if name := tree.Program(path); tree.IsShell(name) || slices.Contains([]string{"node", "bun", "python", "python3"}, name) {
		if script := tree.ScriptOf(args); script != "" {
			return script
		}
	}
	return path
}

// isOneOf also knows a program by a title such as "claude daemon" or "Code Helper (Plugin)".
func isOneOf(args []string, names ...string) bool {
	title := strings.ToLower(tree.Program(pathOf(args)))
	return slices.ContainsFunc(names, func(name string) bool { return title == name || strings.HasPrefix(title, name+" ") })
}

func isEditor(args []string) bool {
	return isOneOf(args, "code", "code-insiders", "code-server", "code-oss", "codium", "cursor", "windsurf", "zed", "zed-editor", "electron",
		"subl", "sublime_text", "idea", "pycharm", "goland", "webstorm", "clion", "xcode", "emacs", "emacsclient", "gvim", "vim", "nvim", "gedit", "kate") ||
		strings.Contains(pathOf(args), "/.vscode-server/") || slices.Contains(args, "--type=extensionHost")
}

// isBrowser reports whether a command line is a browser that a person could be looking at, or opens one.
func isBrowser(args []string) bool {
	return !isAutomated(args) && isOneOf(args, "xdg-open", "gio", "sensible-browser", "x-www-browser", "wslview",
		"firefox", "firefox-bin", "firefox-esr", "librewolf", "chrome", "google-chrome", "google-chrome-stable", "google chrome", "chrome_crashpad_handler",
		"chromium", "chromium-browser", "brave", "brave-browser", "msedge", "microsoft-edge", "microsoft edge", "opera", "vivaldi", "vivaldi-bin", "safari", "epiphany")
}

// isAutomated reports whether a command line has the flags of a browser that a test drives.
func isAutomated(args []string) bool {
	text := strings.Join(args, " ")
	return slices.ContainsFunc([]string{"--headless", " -headless", "--enable-automation", "--remote-debugging-pipe", "-juggler-pipe", "--marionette"},
		func(flag string) bool { return strings.Contains(text, flag) })
}

// holdsPersonsWork reports whether a program's children are the person's, whatever client it passes on.
func holdsPersonsWork(args []string) bool {
	return isEditor(args) || tree.IsInteractiveShell(args) ||
		isOneOf(args, "tmux", "screen", "zellij", "sshd", "sshd-session", "login", "systemd", "launchd")
}

// isWrapper reports whether a process only stands around a command: a shell with inline text, or a part of a sandbox.
func isWrapper(args []string) bool {
	switch {
	case len(args) == 0:
		return true
	case tree.IsShell(args[0]):
		return tree.HasInlineText(args)
	}
	return tree.IsLauncher(args[0]) || isSandboxProxy(args) || strings.HasPrefix(args[0], "/proc/self/fd/") ||
		slices.Contains([]string{"bwrap", "codex-linux-sandbox", "apply-seccomp", "sandbox-exec"}, filepath.Base(args[0]))
}

// isSandboxProxy reports whether a process carries traffic out of Claude Code's sandbox.
func isSandboxProxy(args []string) bool {
	return isOneOf(args, "socat") && slices.ContainsFunc(args, func(arg string) bool {
		return strings.Contains(arg, "/claude-http-") || strings.Contains(arg, "/claude-socks-")
	})
}

func isTend(args []string) bool { return len(args) > 0 && tree.Program(args[0]) == "tend" }

func isTendServer(args []string) bool {
	return isTend(args) && (slices.Contains(args, "serve") || slices.Contains(args, "daemon"))
}

// surroundingsOf returns the variables by which a multiplexer or an editor tells its children where they are.
func surroundingsOf(d tree.Details) map[string]string {
	found := map[string]string{}
	for _, name := range []string{"TMUX_PANE", "STY", "ZELLIJ_PANE_ID", "VSCODE_PID", "VSCODE_GIT_IPC_HANDLE", "NVIM", "INSIDE_EMACS"} {
		if value := d.Getenv(name); value != "" {
			found[name] = value
		}
	}
	return found
}
