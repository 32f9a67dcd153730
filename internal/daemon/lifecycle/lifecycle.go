// Package lifecycle is the life of every kind of process, as one pure function:
// [Step] takes a state and an event, and gives the next state and what to do.
// It reads no clock and touches nothing, so its caller can store the new state
// before acting on it.
package lifecycle

import (
	"time"

	"github.com/tend/tend/api"
)

// State is all that is remembered of a process's life. It is stored as JSON.
type State struct {
	Phase api.State `json:"phase"`
	// Run numbers the current run from 1. Events of any other run are stale.
	Run int `json:"run,omitempty"`
	// Tree says that the run's tree may have live members, even after its exit.
	Tree bool `json:"tree,omitempty"`
	// Stop is the intent behind the phase stopping.
	Stop *Stop `json:"stop,omitempty"`
	// Exit is nil until the run's first process has ended.
	Exit *api.Exit `json:"exit,omitempty"`

	Started time.Time `json:"started,omitzero"`
	Ended   time.Time `json:"ended,omitzero"`
	// Due is when a run or its leftovers time out, or one in backoff starts again.
	Due time.Time `json:"due,omitzero"`

	Restarts int     `json:"restarts,omitempty"`
	Crashes  Crashes `json:"crashes,omitzero"`
	// Brief counts the runs in a row that exited cleanly at once.
	Brief int `json:"brief,omitempty"`
}

// Stop is a decision to end a tree.
type Stop struct {
	Reason api.Reason `json:"reason,omitempty"`
	By     string     `json:"by,omitempty"`
	// Force skips the grace time.
	Force bool `json:"force,omitempty"`
	// Again starts a new run once the tree has ended.
	Again bool `json:"again,omitempty"`
	// Figures gives the use and the limit behind a stop for memory.
	Figures string `json:"figures,omitempty"`
}

// An Event is something that happened. Those that carry a Run are ignored once that run is over.
type Event interface{ event() }

// The events.
type (
	// Created is the first event. It leaves the process pending, as it is before every run.
	Created struct{}
	// Admitted says that every gate lets the next run begin.
	Admitted struct{}
	// Refused says that one never will.
	Refused struct {
		Reason api.Reason
		Error  string
	}
	// SpawnFailed says that the run has no process.
	SpawnFailed struct {
		Run   int
		Error string
	}
	// Exited says that the run's first process has ended. Error is the first error in its output.
	Exited struct {
		Run       int
		Exit      api.Exit
		Leftovers bool
		Error     string
	}
	// TreeEnded answers [EndTree]. Survivors are members that were spared or would not die,
	// and Error says how the stop itself failed.
	TreeEnded struct {
		Run       int
		Survivors bool
		Error     string
	}
	// Emptied says that the last leftover has ended by itself.
	Emptied struct{ Run int }
	// StopRequested asks for a stop, or for a restart if Again is set.
	StopRequested Stop
	// TimerElapsed answers [ArmTimer].
	TimerElapsed struct{ Run int }
	// TimeoutLifted lets the current run go on past its timeout.
	TimeoutLifted struct{}
	// MemoryExceeded says that the tree has passed its limit, or is to go for another Reason.
	MemoryExceeded struct {
		Run     int
		Reason  api.Reason
		Figures string
	}
	// HealthFailed says that the run has failed its health check.
	HealthFailed struct{ Run int }
	// Vanished says that the keeper has died, and the tree has been ended without it.
	// Exit is set if the keeper had saved the run's exit.
	Vanished struct {
		Run  int
		Exit *api.Exit
	}
	// Recovered says that the daemon is new, and whatever was under way must be taken up again.
	Recovered struct{}
)

func (Created) event()        {}
func (Admitted) event()       {}
func (Refused) event()        {}
func (SpawnFailed) event()    {}
func (Exited) event()         {}
func (TreeEnded) event()      {}
func (Emptied) event()        {}
func (StopRequested) event()  {}
func (TimerElapsed) event()   {}
func (TimeoutLifted) event()  {}
func (MemoryExceeded) event() {}
func (HealthFailed) event()   {}
func (Vanished) event()       {}
func (Recovered) event()      {}

// An Action is something to do once the new state is stored. Each may be done twice without harm.
type Action interface{ action() }

// The actions.
type (
	// Spawn starts the current run.
	Spawn struct{}
	// EndTree ends the current run's tree, and is answered by [TreeEnded].
	EndTree struct {
		Force bool
		// Spare leaves shared servers such as ssh-agent, since nobody asked for this clean-up.
		Spare bool
	}
	// ArmTimer replaces the process's one timer.
	ArmTimer struct{ After time.Duration }
	// Announce tells those who are interested.
	Announce struct{ Type api.EventType }
)

func (Spawn) action()    {}
func (EndTree) action()  {}
func (ArmTimer) action() {}
func (Announce) action() {}
