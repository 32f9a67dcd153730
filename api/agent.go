package api

import (
	"encoding/json"
	"time"
)

// Routes for supervised agents. They belong to no workspace.
const (
	AgentList      Call[Empty, AgentListResult]                 = "/v1/agents/list"
	AgentReload    Call[Empty, AgentListResult]                 = "/v1/agents/reload"
	AgentShow      Call[AgentTarget, Agent]                     = "/v1/agents/show"
	AgentStart     Call[AgentStartRequest, Agent]               = "/v1/agents/start"
	AgentRestart   Call[AgentStartRequest, Agent]               = "/v1/agents/restart"
	AgentStop      Call[AgentStopRequest, AgentListResult]      = "/v1/agents/stop"
	AgentConfigure Call[AgentConfigureRequest, Agent]           = "/v1/agents/configure"
	AgentCall      Call[AgentCallRequest, AgentCallResult]      = "/v1/agents/call"
	AgentCrashes   Call[AgentTarget, AgentCrashesResult]        = "/v1/agents/crashes"
	AgentImport    Call[AgentImportRequest, AgentImportResult]  = "/v1/agents/import"
	AgentUninstall Call[AgentTarget, Agent]                     = "/v1/agents/uninstall"
	AgentInstall   Stream[AgentInstallRequest, InstallProgress] = "/v1/agents/install"
)

// AgentConnect takes an [AgentConnectRequest] and answers 101 Switching Protocols.
// From then on the connection carries the agent's JSON-RPC, one message a line.
const AgentConnect = "/v1/agents/connect"

// The events of agents, beside those of every process. Each has [Event.Agent] set.
const (
	EventStatusChange    EventType = "status_change"    // Data is an [AgentStatus]; not stored
	EventStdoutMessage   EventType = "stdout_message"   // Data is a message that nobody asked for; not stored
	EventStderrLine      EventType = "stderr_line"      // Lines holds them; not stored
	EventInstallProgress EventType = "install_progress" // Data is an [InstallProgress]; not stored
	EventNotification    EventType = "notification"     // Data is a [Notification], when it comes and when it is answered
)

// Timeout is the kind of error of a call that an agent did not answer in time.
const Timeout ErrorKind = "timeout"

// Protocol is what an agent speaks on its stdin and stdout.
type Protocol string

// The protocols.
const (
	ProtocolJSONRPC Protocol = "jsonrpc"
	ProtocolMCP     Protocol = "mcp"
)

// AgentStatus is an agent's present condition, under the keys that GAIA uses.
type AgentStatus struct {
	Installed bool `json:"installed"`
	Running   bool `json:"running"`
	// PID and Uptime are nil unless it is running.
	PID    *int      `json:"pid"`
	Uptime *Duration `json:"uptime"`
	// MemoryMB is what the agent said in its last answer to a ping, if it did.
	MemoryMB *float64 `json:"memoryMB"`
	// Healthy is set while it is running and has not missed too many pings in a row.
	Healthy bool `json:"healthy"`
}

// Agent is an entry of the manifest with its settings and status. Its environment is never returned.
type Agent struct {
	ID            string            `json:"id"`
	Name          string            `json:"name"`
	Description   string            `json:"description"`
	Version       string            `json:"version"`
	Language      string            `json:"language,omitempty"`
	Icon          string            `json:"icon,omitempty"`
	Categories    []string          `json:"categories,omitempty"`
	Capabilities  []AgentCapability `json:"capabilities,omitempty"`
	SizeBytes     int64             `json:"size_bytes,omitempty"`
	ToolsCount    int               `json:"tools_count,omitempty"`
	RequiresAdmin bool              `json:"requires_admin,omitempty"`
	Protocol      Protocol          `json:"protocol"`
	Shared        bool              `json:"shared"`
	// Installable is set if the manifest has a download for this platform.
	Installable bool `json:"installable"`
	// InstalledVersion is the version that tend installed, if it did.
	InstalledVersion string `json:"installed_version,omitempty"`
	// Unlisted is set on an agent that runs but has left the manifest.
	Unlisted bool `json:"unlisted,omitempty"`

	AutoStart      bool   `json:"auto_start"`
	RestartOnCrash bool   `json:"restart_on_crash"`
	LogLevel       string `json:"log_level,omitempty"`

	AgentStatus
	// Process is the id of its process, live or ended, for [Logs] and [Show]. With
	// it come State, Restarts and Exit. All are empty if it has never run.
	Process  string `json:"process,omitempty"`
	State    State  `json:"state,omitempty"`
	Restarts int    `json:"restarts"`
	Exit     *Exit  `json:"exit,omitempty"`
	// Clients counts the hosts that are connected to it, or each to a copy of their own.
	Clients int `json:"clients"`
}

// AgentCapability is something that an agent says it can do.
type AgentCapability struct {
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
	LongRunning bool   `json:"long_running,omitempty"`
}

// AgentTarget names an agent. For [AgentCrashes], none means all.
type AgentTarget struct {
	ID string `json:"id"`
}

// AgentListResult holds agents in the manifest's order.
type AgentListResult struct {
	Agents []Agent `json:"agents"`
	// Manifest is the path of the manifest, which need not exist.
	Manifest string `json:"manifest"`
	// Problems are entries that cannot be used, each as "file:line: cause".
	Problems []string `json:"problems,omitempty"`
	Delivery
}

// AgentStartRequest starts or restarts an agent. Starting a running one returns it.
type AgentStartRequest struct {
	ID string `json:"id"`
	// Origin, if nil, is that of whoever last configured or started the agent, else the keeper's.
	Origin *Origin `json:"origin,omitempty"`
}

// AgentStopRequest stops agents, and the copies that connected hosts have of them, in parallel.
type AgentStopRequest struct {
	IDs []string `json:"ids,omitempty"`
	All bool     `json:"all,omitempty"`
	// Force skips the request to shut down, and the grace time.
	Force bool `json:"force,omitempty"`
}

// AgentConfigureRequest changes the settings that it names, in tray-config.json.
type AgentConfigureRequest struct {
	ID             string  `json:"id"`
	AutoStart      *bool   `json:"auto_start,omitempty"`
	RestartOnCrash *bool   `json:"restart_on_crash,omitempty"`
	LogLevel       *string `json:"log_level,omitempty"`
	Origin         *Origin `json:"origin,omitempty"`
}

// AgentCallRequest makes one JSON-RPC call. The agent is started if need be,
// unless a person or the crash limit stopped it. A call is never made twice.
type AgentCallRequest struct {
	ID     string `json:"id"`
	Method string `json:"method"`
	// Params is an object or an array; {} if empty.
	Params json.RawMessage `json:"params,omitempty"`
	// Timeout is the call_timeout setting if 0.
	Timeout Duration `json:"timeout_seconds,omitempty"`
	Origin  *Origin  `json:"origin,omitempty"`
}

// AgentCallResult is the agent's reply: a result or an error. For a caller with
// a lease, secrets of the agent's environment are masked in it.
type AgentCallResult struct {
	Result json.RawMessage `json:"result,omitempty"`
	Error  *RPCError       `json:"error,omitempty"`
	Delivery
}

// RPCError is a JSON-RPC error object.
type RPCError struct {
	Code    int             `json:"code"`
	Message string          `json:"message"`
	Data    json.RawMessage `json:"data,omitempty"`
}

// AgentConnectRequest joins a host to an agent.
type AgentConnectRequest struct {
	ID     string  `json:"id"`
	Origin *Origin `json:"origin,omitempty"`
	// Connection is a random name that the caller keeps when it connects again after a cut.
	Connection string `json:"connection"`
	// Session is nil the first time, and after a cut is what the host had set up.
	Session *MCPSession `json:"session,omitempty"`
	// Grace is how long the host's own copy outlasts a cut, for a link that may drop. It is at most an hour.
	Grace Duration `json:"grace_seconds,omitempty"`
}

// MCPSession is what a host has told a server, and a new run must be told again.
type MCPSession struct {
	// Initialize is the params of the host's handshake.
	Initialize json.RawMessage `json:"initialize,omitempty"`
	LogLevel   string          `json:"log_level,omitempty"`
	// Resources are the URIs that it has subscribed to.
	Resources []string `json:"resources,omitempty"`
}

// Crash is an entry of crash-log.json.
type Crash struct {
	AgentID string `json:"agentId"`
	// One of ExitCode and Signal is nil.
	ExitCode  *int      `json:"exitCode"`
	Signal    *string   `json:"signal"`
	Timestamp time.Time `json:"timestamp"`
}

// AgentCrashesResult holds crashes, oldest first.
type AgentCrashesResult struct {
	Crashes []Crash `json:"crashes"`
}
