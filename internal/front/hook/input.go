package hook

import (
	"encoding/json"
	"io"
	"os"
	"strings"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/sys/tree"
)

// maxInput bounds what is read of a hook's stdin, which may hold a command's whole output.
const maxInput = 64 << 20

// Input is what hosts write to a hook's stdin. They all follow Claude Code's form, as does tend's plugin for opencode.
type Input struct {
	Event   string   `json:"hook_event_name"`
	Session string   `json:"session_id"`
	Agent   string   `json:"agent_id"`
	Cwd     string   `json:"cwd"`
	Roots   []string `json:"workspace_roots"`
	Prompt  string   `json:"prompt"`

	Tool     string          `json:"tool_name"`
	Call     string          `json:"tool_use_id"`
	Args     Args            `json:"tool_input"`
	Response json.RawMessage `json:"tool_response"`
}

// Args are those of a host's own shell tool.
type Args struct {
	Command string `json:"command"`
	// Dir may be relative to the input's Cwd.
	Dir string `json:"dir_path"`
}

// Read returns as much of an input as can be made out. A field of the wrong type stays empty.
func Read(r io.Reader) Input {
	var in Input
	_ = json.NewDecoder(io.LimitReader(r, maxInput)).Decode(&in)
	return in
}

// Dirs returns the folders in which the host's "tend mcp" may have been started, likeliest first.
// Cursor runs a user's hooks in its own folder, and Claude Code wherever its agent has gone since.
func (in Input) Dirs() []string {
	return append(append([]string{os.Getenv("CLAUDE_PROJECT_DIR")}, in.Roots...), in.Cwd)
}

// FromPerson reports whether a prompt is someone's message. Claude Code also
// submits one when a background command ends, and when a hook wakes it.
func (in Input) FromPerson() bool {
	return !strings.HasPrefix(strings.TrimSpace(in.Prompt), "<task-notification>")
}

// ownTool reports whether the tool is one of tend's, by each host's way of naming it.
func (in Input) ownTool() bool {
	for _, prefix := range []string{"mcp__tend__", "mcp__plugin_tend_tend__", "mcp_tend_", "tend_"} {
		if strings.HasPrefix(in.Tool, prefix) {
			return true
		}
	}
	return false
}

// ownShell reports whether the tool is the host's own shell.
func (in Input) ownShell() bool {
	return strings.EqualFold(in.Tool, "bash") || in.Tool == "run_shell_command"
}

func (in Input) afterTool() bool {
	return in.Event == "PostToolUse" || in.Event == "PostToolUseFailure" || in.Event == "AfterTool"
}

// speaker returns the agent whose hook this process is.
func (in Input) speaker() api.Speaker {
	return api.Speaker{Host: tree.HostOf(os.Getpid()), Boot: tree.BootID(), Session: in.Session, Agent: in.Agent}
}

// moment returns what the daemon needs to know of the input, or "".
func (in Input) moment() api.Moment {
	// The reply of tend's own tool has just carried the events, and its receipt may still be on its way.
	if in.afterTool() && !in.ownTool() {
		return api.MomentAfterTool
	}
	switch in.Event {
	case "SessionStart":
		return api.MomentStart
	case "PreCompress":
		return api.MomentCompact
	case "PreToolUse":
		if in.ownTool() && in.Agent != "" {
			return api.MomentCall
		}
	case "SubagentStop":
		return api.MomentAgentEnd
	case "SessionEnd":
		return api.MomentEnd
	}
	return ""
}
