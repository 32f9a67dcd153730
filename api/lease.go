package api

import "time"

// LeaseRequest opens or resumes the lease named by [Caller]. The lease lasts
// while the stream is open, and for Grace after that.
type LeaseRequest struct {
	Grace Duration `json:"grace_seconds"`
	// Agent marks the holder as a model. Its commands get no editor, pager or
	// git prompt; ids of other workspaces look unknown to it; and it takes over
	// what a departed agent with the same owner and workspace left.
	Agent bool `json:"agent,omitempty"`
}

// Lease is an open lease.
type Lease struct {
	ID string `json:"id"`
	// Inherited names the live processes taken over from a departed lease.
	Inherited []string `json:"inherited,omitempty"`
}

// Delivery rides on every result for a lease: the events that it has not been
// told of, and the receipt to send to [Ack] once the result has reached its reader.
type Delivery struct {
	Events  []Event `json:"events,omitempty"`
	Receipt Receipt `json:"receipt,omitzero"`
	// MoreEvents counts those that had no room, and come with the next results.
	MoreEvents int `json:"more_events,omitempty"`
}

// Delivered returns the Delivery that a result embeds.
func (d *Delivery) Delivered() *Delivery { return d }

// Receipt lists what a result used up. Until it is acknowledged, the same
// events and output are given again.
type Receipt struct {
	Events []int64 `json:"events,omitempty"`
	Places []Place `json:"places,omitempty"`
}

// IsZero reports whether there is nothing to acknowledge.
func (r Receipt) IsZero() bool { return len(r.Events) == 0 && len(r.Places) == 0 }

// Place is a stretch of a process's output that a result consumed.
type Place struct {
	Process string `json:"process"`
	From    int64  `json:"from"`
	To      int64  `json:"to"`
	// Whole says that all of it was shown, so that its matches need no event.
	Whole bool `json:"whole,omitempty"`
}

// InterruptAction is what to do about a queued message.
type InterruptAction string

// The actions.
const (
	InterruptNow    InterruptAction = ""       // release the calls blocked now
	InterruptHold   InterruptAction = "hold"   // and every later one, until cleared
	InterruptClear  InterruptAction = "clear"  // let calls block again
	InterruptStatus InterruptAction = "status" // only report
)

// InterruptRequest releases the workspace's blocked calls.
type InterruptRequest struct {
	Action     InterruptAction `json:"action,omitempty"`
	Everywhere bool            `json:"everywhere,omitempty"`
	// Hook says that a host's hook asks. The host may itself be a foreground command, so that
	// leaves alone the run named by Inside, which is the hook's TEND_RUN, and what a person runs on a terminal.
	Hook   bool   `json:"hook,omitempty"`
	Inside string `json:"inside,omitempty"`
}

// InterruptResult says how many calls were released, and whether the flag is set.
type InterruptResult struct {
	Released int  `json:"released"`
	Held     bool `json:"held"`
}

// Status describes the daemon and keeper.
type Status struct {
	Version       string    `json:"version"`
	KeeperVersion string    `json:"keeper_version"`
	DaemonPID     int       `json:"daemon_pid"`
	KeeperPID     int       `json:"keeper_pid"`
	Home          string    `json:"home"`
	StartedAt     time.Time `json:"started_at"`
	// Live counts the processes of all workspaces that have not ended, or have leftovers.
	Live       int `json:"live"`
	Leases     int `json:"leases"`
	Goroutines int `json:"goroutines"`
}

// ShutdownRequest ends every process, then the daemon and keeper.
type ShutdownRequest struct {
	// Confirmed must be set if anything is live; else the answer is a [Conflict].
	Confirmed bool `json:"confirmed,omitempty"`
}
