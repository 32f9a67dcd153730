package api

// Resume is the route that brings servers back.
const Resume Call[ResumeRequest, ResumeResult] = "/v1/processes/resume"

// EventLeaseEnded tells an agent that has come back of a process that was stopped with its earlier lease.
const EventLeaseEnded EventType = "lease_ended"

// ResumeRequest starts again the servers that a reboot or a stop of the daemon ended. It never runs a job again.
type ResumeRequest struct {
	Everywhere bool `json:"everywhere,omitempty"`
	// DryRun starts nothing, and reports on each server as it is.
	DryRun bool `json:"dry_run,omitempty"`
	// Wait bounds the wait for all of them to be ready.
	Wait Duration `json:"wait_seconds,omitempty"`
}

// ResumeResult holds what a restart answered for each server, each after what it depends on.
type ResumeResult struct {
	Results []Result `json:"results"`
	// Notes name what was ended too, but is left as it is.
	Notes []string `json:"notes,omitempty"`
}
