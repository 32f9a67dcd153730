package api

import (
	"encoding/json"
	"fmt"
	"time"
)

// Kind is what sort of thing a process is: one of the constants, or the type of a resource.
type Kind string

// The kinds that are OS processes.
const (
	KindCommand  Kind = "command"
	KindTerminal Kind = "terminal"
	KindAgent    Kind = "agent"
)

// IsResource reports whether k is work inside a page or Go program.
func (k Kind) IsResource() bool {
	return k != KindCommand && k != KindTerminal && k != KindAgent && k != KindAdopted
}

// State is where a process is in its life.
type State string

// The states.
const (
	Pending  State = "pending" // waits for its turn to run; see WaitingFor
	Running  State = "running"
	Stopping State = "stopping"
	Backoff  State = "backoff" // crashed, and will be restarted
	Exited   State = "exited"  // ended by itself, or by someone else's signal
	Stopped  State = "stopped" // tend ended it
	Failed   State = "failed"  // could not start, or gave up
	Lost     State = "lost"    // the keeper died or the machine restarted
)

// Ended reports whether a process in this state will not run again unless asked to.
func (s State) Ended() bool { return s == Exited || s == Stopped || s == Failed || s == Lost }

// Reason says why tend stopped a process, or why it failed.
type Reason string

// The reasons.
const (
	ReasonRequested   Reason = "requested"
	ReasonTimeout     Reason = "timeout"
	ReasonMemoryLimit Reason = "memory_limit"
	// ReasonMemoryPressure says that the machine was about to run out of memory.
	ReasonMemoryPressure Reason = "memory_pressure"
	ReasonLeaseEnded     Reason = "lease_ended"
	// ReasonWorkspaceRemoved says that an agent's process was stopped since its worktree is gone.
	ReasonWorkspaceRemoved Reason = "workspace_removed"
	ReasonShutdown         Reason = "shutdown"
	ReasonUnhealthy        Reason = "unhealthy" // ends a run that is then restarted
	ReasonSpawn            Reason = "spawn"
	ReasonCrashLoop        Reason = "crash_loop"
	ReasonDependency       Reason = "dependency"
)

// IsFailure reports whether a stop for this reason cut the process's work short, rather than being wanted.
func (r Reason) IsFailure() bool {
	return r == ReasonTimeout || r == ReasonMemoryLimit || r == ReasonMemoryPressure
}

// ProcessStatus is the one fact about a process that matters most to whoever looks at it.
// The daemon works it out from the other fields, so that every front says the same.
type ProcessStatus string

// The statuses.
const (
	StatusPending          ProcessStatus = "pending"
	StatusRunning          ProcessStatus = "running"
	StatusReady            ProcessStatus = "ready"
	StatusMayNeedInput     ProcessStatus = "may_need_input"
	StatusNeedsInput       ProcessStatus = "needs_input"
	StatusNeedsHiddenInput ProcessStatus = "needs_hidden_input"
	StatusUnhealthy        ProcessStatus = "unhealthy"
	StatusPortClosed       ProcessStatus = "port_closed"
	StatusStopping         ProcessStatus = "stopping"
	StatusRestarting       ProcessStatus = "restarting" // after a crash
	StatusSucceeded        ProcessStatus = "succeeded"
	StatusFailed           ProcessStatus = "failed" // exited with an error, could not start, or was stopped at a limit
	StatusStopped          ProcessStatus = "stopped"
	StatusLost             ProcessStatus = "lost"
)

// Lifetime says whether a process ends with the leases that hold it.
type Lifetime string

// The lifetimes.
const (
	LifetimeLease Lifetime = "lease"
	LifetimeKeep  Lifetime = "keep"
)

// Exit is how a run ended.
type Exit struct {
	// Code is nil unless the process really returned one.
	Code *int `json:"code"`
	// Signal is a name such as "SIGKILL".
	Signal string `json:"signal"`
	Reason Reason `json:"reason"`
	// By is who asked for the stop.
	By string `json:"by"`
	// Error is why it could not start, the first error of a crash loop, or the figures of a stop for memory.
	Error string `json:"error,omitempty"`
}

// Clean reports whether the process returned 0.
func (e Exit) Clean() bool { return e.Code != nil && *e.Code == 0 }

// String gives the exit in a few words, such as "code 3" or "requested by codex, SIGTERM".
func (e Exit) String() string {
	text := string(e.Reason)
	add := func(separator, part string) {
		if text != "" {
			text += separator
		}
		text += part
	}
	if e.By != "" {
		add(" ", "by "+e.By)
	}
	if e.Code != nil {
		add(", ", fmt.Sprintf("code %d", *e.Code))
	} else if e.Signal != "" {
		add(", ", e.Signal)
	}
	if e.Error != "" {
		add(": ", e.Error)
	}
	return text
}

// Waiting says whether a process waits for input. In JSON it is false, true or "maybe".
type Waiting uint8

// The answers. MaybeWaiting is given where the OS refuses to tell.
const (
	NotWaiting Waiting = iota
	MaybeWaiting
	IsWaiting
)

func (w Waiting) String() string {
	switch w {
	case IsWaiting:
		return "true"
	case MaybeWaiting:
		return "maybe"
	default:
		return "false"
	}
}

// MarshalJSON writes false, true or "maybe".
func (w Waiting) MarshalJSON() ([]byte, error) {
	if w == MaybeWaiting {
		return []byte(`"maybe"`), nil
	}
	return []byte(w.String()), nil
}

// UnmarshalJSON reads what MarshalJSON writes.
func (w *Waiting) UnmarshalJSON(data []byte) error {
	switch string(data) {
	case "true":
		*w = IsWaiting
	case "false", "null":
		*w = NotWaiting
	default:
		*w = MaybeWaiting
	}
	return nil
}

// Process is one entry of the registry. Its environment is never returned.
type Process struct {
	ID          string   `json:"id"`
	Name        string   `json:"name"`
	Kind        Kind     `json:"kind"`
	Workspace   string   `json:"workspace"`
	Owner       string   `json:"owner"`
	Capability  string   `json:"capability"`
	Description string   `json:"description"`
	Metadata    Metadata `json:"metadata"`
	Command     string   `json:"command"`
	Cwd         string   `json:"cwd"`
	PID         int      `json:"pid"`
	State       State    `json:"state"`
	Ready       bool     `json:"ready"`
	// PortClosed is set while a server that was ready runs on without its port.
	PortClosed bool `json:"port_closed,omitempty"`
	// Verdict is set for a live watcher. It is that of its last cycle, and unknown while one is under way.
	Verdict Verdict `json:"verdict,omitempty"`
	// Healthy is nil unless the process has a health check that has given an answer.
	Healthy         *bool   `json:"healthy,omitempty"`
	WaitingForInput Waiting `json:"waiting_for_input"`
	// HiddenInput is set at a prompt that does not echo, as for a password.
	HiddenInput bool  `json:"hidden_input,omitempty"`
	Ports       []int `json:"ports"`
	// Leftovers are members of the tree that outlived its first process.
	Leftovers []int    `json:"leftovers"`
	Lifetime  Lifetime `json:"lifetime"`
	// EndsAt is set once every lease that holds the process has gone: it is then stopped at this time.
	EndsAt *time.Time `json:"ends_at,omitempty"`
	// Mine is set if the caller's lease started or reused the process.
	Mine bool `json:"mine,omitempty"`
	// Foreground is set while a call is blocked on the process; see [Background].
	Foreground bool            `json:"foreground,omitempty"`
	Monitors   []MonitorStatus `json:"monitors,omitempty"`
	Restarts   int             `json:"restarts"`
	StartedAt  time.Time       `json:"started_at"`
	EndedAt    *time.Time      `json:"ended_at"`
	LogPath    string          `json:"log_path"`
	// Exit is set once ended, in backoff, and while watching.
	Exit *Exit `json:"exit,omitempty"`
	// Session is the same for the processes of one agent, for as long as it is there, and differs between two of one name.
	Session string `json:"session,omitempty"`
	// StopCommand is what a stop would run, as it would even after the process has ended.
	StopCommand string `json:"stop_command,omitempty"`
	// Usage is that of the current or last run, as last measured. [Show] measures afresh, as [List] and [Watch] do when asked to.
	Usage *Usage `json:"usage,omitempty"`
	// Cause is the line of a failed run's output that best says why, with its file and line where it has one.
	Cause string `json:"cause,omitempty"`
	// SinceLastRun says which of a failed run's failures are new, which remain and which are gone, if the command's last run failed too.
	SinceLastRun string `json:"since_last_run,omitempty"`

	Status ProcessStatus `json:"status"`
	// WaitingFor says why a pending process has yet to run.
	WaitingFor string `json:"waiting_for,omitempty"`
	// DroppedOutput is set if the disk has refused some of this run's output.
	DroppedOutput *DroppedOutput `json:"dropped_output,omitempty"`
	// Port is the PORT that its spec asked for, whether or not it listens there.
	Port int `json:"port,omitempty"`
	// URL is its address on the proxy.
	URL string `json:"url,omitempty"`
	// ReplacedBy is the id of the process that took its place, at a restart that found its settings changed.
	ReplacedBy string `json:"replaced_by,omitempty"`
	// Queue is the queue that its runs take turns in. Turn is set while it waits there, or for the budget.
	Queue string `json:"queue,omitempty"`
	Turn  *Turn  `json:"turn,omitempty"`
	// HealthError is what its health check last said when it failed. It stays until a check passes.
	HealthError string `json:"health_error,omitempty"`
	// WorkspaceRemoved is set while it is live and its worktree no longer exists.
	WorkspaceRemoved bool `json:"workspace_removed,omitempty"`
	// KeptWith, in the result of [Keep], names the dependencies that were kept with it.
	KeptWith []string `json:"kept_with,omitempty"`
}

// Usage is what a run's whole tree consumes.
type Usage struct {
	// CPUPercent is of one core, since the previous sample, else since the start.
	CPUPercent  float64 `json:"cpu_percent"`
	MemoryBytes int64   `json:"memory_bytes"`
	// CPUTime counts the members that have ended too.
	CPUTime         Duration `json:"cpu_seconds"`
	PeakMemoryBytes int64    `json:"peak_memory_bytes"`
	// PeakCPUPercent is the highest of the samples, each over about a second.
	PeakCPUPercent float64 `json:"peak_cpu_percent"`
}

// Member is one OS process.
type Member struct {
	PID         int      `json:"pid"`
	Parent      int      `json:"parent"`
	Command     string   `json:"command"`
	MemoryBytes int64    `json:"memory_bytes"`
	CPUTime     Duration `json:"cpu_seconds"`
}

// Detail is a process with its tree.
type Detail struct {
	Process
	Tree []Member `json:"tree"`
}

// Target names one process: by name in the caller's workspace, or by id.
type Target struct {
	Name string `json:"name"`
}

// ListRequest asks for the workspace's processes.
type ListRequest struct {
	// All adds the ended ones that have left the list.
	All        bool `json:"all,omitempty"`
	Everywhere bool `json:"everywhere,omitempty"`
	// Measure brings the usage of each up to date first.
	Measure bool `json:"measure,omitempty"`
}

// ListResult holds processes, oldest first.
type ListResult struct {
	Processes []Process `json:"processes"`
	// Elsewhere counts the live processes of other workspaces.
	Elsewhere int `json:"elsewhere"`
	// Strays are orphans that fit no tree. They end at shutdown.
	Strays []Member `json:"strays,omitempty"`
	Delivery
}

// WatchRequest asks for every change to the list, as it happens.
type WatchRequest struct {
	ListRequest
	// Usage samples CPU, memory and ports for as long as the stream is open.
	Usage bool `json:"usage,omitempty"`
}

// Change is one step of a watch. Changes in quick succession come as one.
type Change struct {
	// Reset says that Processes is the whole list, as it is first and after a reconnection.
	Reset     bool      `json:"reset,omitempty"`
	Processes []Process `json:"processes"`
	Removed   []string  `json:"removed,omitempty"`
}

// Metadata is whatever its starter has attached to a process.
type Metadata map[string]any

// UnmarshalJSON makes the usual empty object cheap, since a list has one for each process.
func (m *Metadata) UnmarshalJSON(text []byte) error {
	if *m == nil && string(text) == "{}" {
		*m = Metadata{}
		return nil
	}
	return json.Unmarshal(text, (*map[string]any)(m))
}
