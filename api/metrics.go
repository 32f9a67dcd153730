package api

import "time"

// ReadMetrics is the route for the figures of all workspaces together.
const ReadMetrics Call[Empty, Metrics] = "/v1/metrics"

// Metrics holds no text of a user's: the keys of its maps are from short, fixed sets.
// Its totals count from Since, when the daemon started.
type Metrics struct {
	Version string    `json:"version"`
	Since   time.Time `json:"since"`
	// Processes counts those that a list shows.
	Processes map[State]int `json:"processes"`
	// Runs counts every run that began, and Restarts those that were not their process's first.
	Runs     int64 `json:"runs"`
	Restarts int64 `json:"restarts"`
	// Failures is by [Reason], or else by "exit", "signal" or "lost".
	Failures map[string]int64 `json:"failures"`
	// Queues is by what is waited for: "budget", or "named" for all named queues.
	Queues map[string]QueueMetrics `json:"queues"`
	// CPU is the total of all trees, and MemoryBytes what they hold now.
	CPU         Duration `json:"cpu_seconds"`
	MemoryBytes int64    `json:"memory_bytes"`
	// BudgetMemoryBytes and BudgetCPUs are 0 if the budget is off.
	BudgetMemoryBytes int64   `json:"budget_memory_bytes"`
	BudgetCPUs        float64 `json:"budget_cpus"`
	// DroppedBytes is the total of output that was lost to a log's limit or a full disk.
	DroppedBytes int64 `json:"dropped_bytes"`
}

// QueueMetrics describes the jobs that wait, and the waits that are over.
type QueueMetrics struct {
	Length int `json:"length"`
	// Longest is how long the earliest of them has waited so far.
	Longest Duration `json:"longest_seconds"`
	// Waits counts the waits that are over, and Waited is their sum.
	Waits  int64    `json:"waits"`
	Waited Duration `json:"waited_seconds"`
	// Buckets counts them by length, shortest first.
	Buckets []Bucket `json:"buckets"`
}

// A Bucket counts the waits that took at most UpTo.
type Bucket struct {
	UpTo  Duration `json:"up_to_seconds"`
	Count int64    `json:"count"`
}
