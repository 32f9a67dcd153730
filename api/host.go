package api

import "time"

// Routes for the programs that host agents: their MCP servers and their hooks call these.
const (
	AttachHost  Call[AttachRequest, AttachResult] = "/v1/hosts/attach"
	AgentOfCall Call[ToolCall, ToolCall]          = "/v1/hosts/call"
	Hook        Call[HookRequest, HookResult]     = "/v1/hosts/hook"
	HookAck     Call[HookReceipts, Empty]         = "/v1/hosts/ack"
)

// KindAdopted is a tree that a host's own shell spawned, and that tend found. It has no log, input or restart.
const KindAdopted Kind = "adopted"

// LongestShellWait is how long a hook holds a command of a host's own shell back for the budget, at most.
const LongestShellWait = 10 * time.Minute

// Speaker says which agent a lease or a hook speaks for.
type Speaker struct {
	// Host is the pid of the host, and Boot names the machine, boot and PID namespace in which it has that pid.
	Host int    `json:"host"`
	Boot string `json:"boot"`
	// Session is the host's id of the conversation, if it gives one.
	Session string `json:"session,omitempty"`
	// Agent is the host's id of a subagent. It is empty for the main agent.
	Agent string `json:"agent,omitempty"`
}

// AttachRequest says whose the caller's lease is, so that the same agent's hooks can carry its events.
type AttachRequest struct {
	Speaker
	// Client is the name that the host gave in its MCP handshake.
	Client string `json:"client"`
	// Adopt is the pid of the caller, if what the host's own shell spawns is to be listed, and stopped after it.
	Adopt int `json:"adopt,omitempty"`
	// Grace is how long that may outlive the host.
	Grace Duration `json:"grace_seconds,omitempty"`
}

// AttachResult says whether the host was adopted, and if it was asked for and was not, why.
type AttachResult struct {
	Adopted bool   `json:"adopted"`
	Reason  string `json:"reason,omitempty"`
}

// ToolCall is a host's id of a call of one of tend's tools, and the subagent that made it, if one did.
type ToolCall struct {
	ID    string `json:"id"`
	Agent string `json:"agent,omitempty"`
}

// Moment is the point in an agent's work at which a hook runs.
type Moment string

// The moments.
const (
	MomentStart     Moment = "start"      // a session begins, resumes, or has been compacted
	MomentCompact   Moment = "compact"    // it is being compacted, in a host whose hook can't speak then
	MomentCall      Moment = "call"       // a subagent is about to call one of tend's tools
	MomentAfterTool Moment = "after_tool" // any other tool has returned
	MomentAgentEnd  Moment = "agent_end"  // a subagent has finished
	MomentEnd       Moment = "end"        // a session has ended
)

// HookRequest reports a moment.
type HookRequest struct {
	Speaker
	Moment Moment `json:"moment"`
	// Call is the id of the tool call, at [MomentCall].
	Call string `json:"call,omitempty"`
}

// HookResult is what the agent is to be told. Its events come again until their receipts are sent to [HookAck].
type HookResult struct {
	// Running holds the workspace's live processes, at [MomentStart] and at the first tool after [MomentCompact].
	Running []Process `json:"running,omitempty"`
	Events  []Event   `json:"events,omitempty"`
	HookReceipts
}

// HookReceipts holds a receipt for each lease whose events a hook has passed on.
type HookReceipts struct {
	Receipts map[string]Receipt `json:"receipts,omitempty"`
}
