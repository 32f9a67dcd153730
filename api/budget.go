package api

import "time"

// Routes for usage, the budget and the queues.
const (
	UsageHistory Call[Target, History] = "/v1/processes/history"
	MoveToFront  Call[Target, Process] = "/v1/processes/front"
	BudgetStatus Call[Empty, Budget]   = "/v1/budget/status"
)

// Routes by which a command of a host's own shell takes part in the budget.
const (
	AwaitTurn Call[ShellCommand, TurnResult] = "/v1/budget/await"
	EndTurn   Call[ShellCommand, Empty]      = "/v1/budget/end"
)

// History is the usage of a process's current or last run, oldest first.
// It has at most 120 points, which grow further apart as the run goes on.
type History struct {
	Points []UsagePoint `json:"points"`
}

// UsagePoint covers the time since the point before it: the mean CPU, and the highest memory.
type UsagePoint struct {
	Time        time.Time `json:"time"`
	CPUPercent  float64   `json:"cpu_percent"`
	MemoryBytes int64     `json:"memory_bytes"`
}

// Turn is where a pending process stands in a queue, or in the line for the budget.
type Turn struct {
	// Queue is empty in the line for the budget.
	Queue string `json:"queue,omitempty"`
	// Place is 1 for the next to start.
	Place int `json:"place"`
	// Wait is an estimate, and is left out if the jobs ahead have not run before.
	Wait Duration `json:"wait_seconds,omitempty"`
}

// Budget is what the jobs of all workspaces may take together, what they take, and who waits.
type Budget struct {
	Enabled     bool    `json:"enabled"`
	MemoryBytes int64   `json:"memory_bytes"`
	CPUs        float64 `json:"cpus"`
	// UsedMemoryBytes and UsedCPUs are what all of tend's trees take now.
	UsedMemoryBytes int64   `json:"used_memory_bytes"`
	UsedCPUs        float64 `json:"used_cpus"`
	// ClaimedMemoryBytes adds what the running jobs are expected to take yet.
	ClaimedMemoryBytes int64    `json:"claimed_memory_bytes"`
	Machine            Capacity `json:"machine"`
	// Running holds the jobs that are known to be heavy, and Waiting those that don't fit yet, next first.
	Running []Job `json:"running"`
	Waiting []Job `json:"waiting"`
	// Queues holds those that are in use or in the settings, by name.
	Queues []Queue `json:"queues"`
}

// Capacity describes the machine, or the container if that has a lower limit.
type Capacity struct {
	MemoryBytes          int64   `json:"memory_bytes"`
	AvailableMemoryBytes int64   `json:"available_memory_bytes"`
	CPUs                 float64 `json:"cpus"`
}

// Queue is a named queue, which runs Width jobs at a time.
type Queue struct {
	Name    string `json:"name"`
	Width   int    `json:"width"`
	Running []Job  `json:"running"`
	Waiting []Job  `json:"waiting"`
}

// Job is a command that holds or awaits a place.
type Job struct {
	// ID and Name are its process's. A command of a host's own shell has only a name, for [MoveToFront].
	ID        string `json:"id,omitempty"`
	Name      string `json:"name,omitempty"`
	Workspace string `json:"workspace"`
	Owner     string `json:"owner"`
	Command   string `json:"command"`
	// MemoryBytes, CPUs and Time are what it is expected to take. Each is 0 if unknown.
	MemoryBytes int64    `json:"memory_bytes"`
	CPUs        float64  `json:"cpus"`
	Time        Duration `json:"time_seconds"`
	// Since is when it began to run, or to wait.
	Since      time.Time `json:"since"`
	WaitingFor string    `json:"waiting_for,omitempty"`
}

// ShellCommand is a command that a host's own shell is about to run, or has run.
type ShellCommand struct {
	Speaker
	// Call is the host's id of the tool call, if it gives one.
	Call    string `json:"call,omitempty"`
	Command string `json:"command"`
	Dir     string `json:"dir,omitempty"`
	// Inside is the hook's TEND_RUN. A host that is itself in a run never waits for that run.
	Inside string `json:"inside,omitempty"`
	// Wait bounds [AwaitTurn]. The host runs the command after that, whether or not it fits.
	Wait Duration `json:"wait_seconds,omitempty"`
}

// TurnResult says how long a command of a host's own shell was held back, and the last reason.
type TurnResult struct {
	Waited    Duration `json:"waited_seconds"`
	WaitedFor string   `json:"waited_for,omitempty"`
}
