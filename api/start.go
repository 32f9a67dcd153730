package api

// Spec says what to run and how to look after it.
type Spec struct {
	// Name is unique among the workspace's live processes. The default is the id.
	Name string `json:"name,omitempty"`
	// Command is shell text. With neither it nor Args, Name must be declared in a project file.
	Command string `json:"command,omitempty"`
	// Args is an argument vector, passed on unchanged, in place of Command.
	Args []string `json:"args,omitempty"`
	// Cwd is relative to the caller's directory.
	Cwd string `json:"cwd,omitempty"`
	// Env is added to the caller's environment.
	Env map[string]string `json:"env,omitempty"`

	Capability  string         `json:"capability,omitempty"`
	Description string         `json:"description,omitempty"`
	Metadata    map[string]any `json:"metadata,omitempty"`

	// Terminal runs the command on a pseudo-terminal, of Size if that is given.
	Terminal bool `json:"terminal,omitempty"`
	Size     Size `json:"size,omitzero"`

	Ready  Readiness    `json:"ready,omitzero"`
	Health *HealthCheck `json:"health,omitempty"`
	// DependsOn names processes of the workspace. This one is pending until each is ready, or
	// has passed its health check if it has no readiness, or is running if it has neither, or has exited with code 0.
	DependsOn []string `json:"depends_on,omitempty"`

	// Watch holds globs, relative to Cwd. When a file that matches changes, the process is
	// restarted, or run again if its run has ended. A glob that begins with "!" leaves files out.
	Watch []string `json:"watch,omitempty"`
	// Build is shell text that must succeed before the first run, and before each that Watch calls for.
	Build string `json:"build,omitempty"`
	// CycleStart, CyclePass and CycleFail are regular expressions for the lines with which a
	// watcher that tend doesn't know begins and ends a rebuild or test pass.
	CycleStart string `json:"cycle_start,omitempty"`
	CyclePass  string `json:"cycle_pass,omitempty"`
	CycleFail  string `json:"cycle_fail,omitempty"`

	Restart RestartPolicy `json:"restart,omitempty"`
	// Timeout is a run's longest life.
	Timeout Duration `json:"timeout_seconds,omitempty"`
	// MemoryLimit bounds the resident memory of the whole tree.
	MemoryLimit int64 `json:"memory_limit_bytes,omitempty"`
	LogLimit    int64 `json:"log_limit_bytes,omitempty"`
	// Queue names a queue that all workspaces share. Its jobs run one at a time and in order, unless the settings widen it.
	Queue string `json:"queue,omitempty"`
	// Reserve declares the memory that it needs of the budget, in place of what tend has learned.
	Reserve int64 `json:"reserve_bytes,omitempty"`

	// StopSignal is sent in place of TERM.
	StopSignal string `json:"stop_signal,omitempty"`
	// StopGrace is how long the tree has to end before KILL.
	StopGrace *Duration `json:"stop_grace_seconds,omitempty"`
	// StopCommand runs before any signal, as "docker compose down" needs to.
	StopCommand string `json:"stop_command,omitempty"`
	// StopMode says who is sent the stop signal.
	StopMode StopMode `json:"stop_mode,omitempty"`

	// Port sets PORT: to a number, or with [PortAuto] to a free one. It replaces $PORT in the ready and health URLs.
	Port string `json:"port,omitempty"`
	// Proxy gives the process a URL that never changes. It needs a Name, and implies [PortAuto] unless the spec names a port.
	Proxy bool `json:"proxy,omitempty"`
}

// Size is a terminal's size in cells.
type Size struct {
	Cols int `json:"cols"`
	Rows int `json:"rows"`
}

// Readiness says when a run is ready: once all of its conditions have held, and
// for as long as the ports that it then served stay open.
type Readiness struct {
	// Pattern is a regular expression for a line of the run's output.
	Pattern string `json:"pattern,omitempty"`
	// Port is a TCP port that the tree listens on; 0 means any but a debugger's.
	Port *int `json:"port,omitempty"`
	// URL answers with a status below 500.
	URL string `json:"url,omitempty"`
	// Command is shell text that exits with 0, such as pg_isready.
	Command string `json:"command,omitempty"`
	// Exit marks a task, such as a migration: it is never ready, and its dependents wait for it to exit with code 0.
	Exit bool `json:"exit,omitempty"`
}

// IsZero reports whether there is no condition.
func (r Readiness) IsZero() bool { return r == Readiness{} }

// HealthCheck is tried at intervals once a run is ready. Give one of Command, URL and Port.
// An unhealthy run is restarted if its restart policy allows.
type HealthCheck struct {
	Command string `json:"command,omitempty"`
	URL     string `json:"url,omitempty"`
	Port    int    `json:"port,omitempty"`
	// Interval is 10 s by default, Timeout 5 s, and Failures, in a row, 3.
	Interval Duration `json:"interval_seconds,omitempty"`
	Timeout  Duration `json:"timeout_seconds,omitempty"`
	Failures int      `json:"failures,omitempty"`
}

// RestartPolicy says which exits are followed by a new run. The default is never.
type RestartPolicy string

// The restart policies.
const (
	RestartNever     RestartPolicy = "never"
	RestartOnFailure RestartPolicy = "on-failure"
	RestartAlways    RestartPolicy = "always"
)

// Origin is what a command inherits from its caller. The Go client fills it in.
type Origin struct {
	Dir string `json:"dir"`
	// Environ is KEY=value entries, each ended by a NUL.
	Environ Environ `json:"environ"`
	Umask   *int    `json:"umask,omitempty"`
	// Limits holds soft resource limits, by name.
	Limits map[string]uint64 `json:"limits,omitempty"`
	// Nice is the scheduling priority, as nice(1) gives it.
	Nice *int `json:"nice,omitempty"`
	// Sandbox describes the caller's namespaces. It must match the keeper's.
	Sandbox string `json:"sandbox,omitempty"`
	// PID is the caller's own. By it tend finds the job that a call comes from, whatever the environment.
	PID int `json:"pid,omitempty"`
	// RawDir takes the place of Dir if that is not UTF-8, which JSON would change.
	RawDir []byte `json:"raw_dir,omitempty"`
}

// StartRequest starts a process.
type StartRequest struct {
	Spec
	// Origin, if nil, is the environment that the keeper was started in.
	Origin *Origin `json:"origin,omitempty"`
	// Keep lets the process outlive the caller's lease. A caller with no lease always keeps.
	Keep bool `json:"keep,omitempty"`
	// Reuse returns a live process with the same command and directory, if there is one.
	Reuse bool `json:"reuse,omitempty"`
	// Foreground marks the caller as blocked on the process's log; see [Chunk]. The
	// process then waits for that reader, as on a pipe, for up to 10 s if there is none.
	Foreground bool         `json:"foreground,omitempty"`
	Monitor    *MonitorSpec `json:"monitor,omitempty"`
	// Wait bounds the wait for a process with a readiness or a terminal to be ready,
	// ended or prompting. With 0, or with neither of those, the call returns at once.
	Wait     Duration `json:"wait_seconds,omitempty"`
	MaxBytes int      `json:"max_bytes,omitempty"`
	// ProjectEnv adds all of the project's environment, under Env. Every command gets its ports and URLs.
	ProjectEnv bool `json:"project_env,omitempty"`
}

// RestartRequest stops a process and starts it again: as it was, or as its project's files now declare it.
type RestartRequest struct {
	Name string `json:"name"`
	// Wait and MaxBytes are as in [StartRequest].
	Wait     Duration `json:"wait_seconds,omitempty"`
	MaxBytes int      `json:"max_bytes,omitempty"`
}

// ExecRequest runs a command in the foreground, with stdin at end of file.
type ExecRequest struct {
	// Name is as in [Spec]. A command with none is given a readable one if it moves to the background.
	Name    string            `json:"name,omitempty"`
	Command string            `json:"command"`
	Cwd     string            `json:"cwd,omitempty"`
	Env     map[string]string `json:"env,omitempty"`
	Origin  *Origin           `json:"origin,omitempty"`
	// Timeout stops the command. 0 or less means none.
	Timeout Duration `json:"timeout_seconds,omitempty"`
	// Wait is how long until the command moves to the background.
	Wait Duration `json:"wait_seconds"`
	// MaxBytes is shared by both streams.
	MaxBytes int `json:"max_bytes,omitempty"`
	// ProjectEnv is as in [StartRequest].
	ProjectEnv bool `json:"project_env,omitempty"`
	// Queue and Reserve are as in [Spec].
	Queue   string `json:"queue,omitempty"`
	Reserve int64  `json:"reserve_bytes,omitempty"`
}

// ExecResult is a command that has ended, or has moved to the background.
type ExecResult struct {
	Process Process `json:"process"`
	// Woke is exit, or why it moved: timeout (the wait's) or interrupted.
	Woke   Woke   `json:"woke"`
	Stdout string `json:"stdout"`
	Stderr string `json:"stderr"`
	// Cursor is where the output that is not in this result begins.
	Cursor int64    `json:"cursor"`
	Notes  []string `json:"notes,omitempty"`
	Delivery
}

// AbandonRequest stops the foreground command of a cancelled [Exec] call.
type AbandonRequest struct {
	Request string `json:"request"`
}

// StopRequest selects processes by Names, or by Owner, Capability or All.
// For an agent's lease, a selection other than by name reaches only its own processes.
type StopRequest struct {
	Names      []string `json:"names,omitempty"`
	Owner      string   `json:"owner,omitempty"`
	Capability string   `json:"capability,omitempty"`
	All        bool     `json:"all,omitempty"`
	Everywhere bool     `json:"everywhere,omitempty"`
	// Force skips the grace time.
	Force bool `json:"force,omitempty"`
}

// StopResult holds what a stop did to each process.
type StopResult struct {
	Stopped []Outcome `json:"stopped"`
	Notes   []string  `json:"notes,omitempty"`
	Delivery
}

// Outcome is a process after a stop.
type Outcome struct {
	Process
	// Signal is the last one that was needed; empty if nothing was left to signal.
	Signal string `json:"signal"`
	// Gone says that the whole tree has ended, or that a resource's clean-up ran.
	Gone      bool  `json:"gone"`
	Survivors []int `json:"survivors,omitempty"`
	// Error is why its stop command or its clean-up failed.
	Error string `json:"error,omitempty"`
}

// PruneRequest deletes ended processes and their logs, ending their leftovers first.
type PruneRequest struct {
	Everywhere bool `json:"everywhere,omitempty"`
}
