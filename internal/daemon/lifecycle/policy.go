package lifecycle

import (
	"time"

	"github.com/tend/tend/api"
)

// briefRun is too short for a run that exits cleanly to have been waiting for anything.
const briefRun = time.Second

// Policy is the part of a process's spec that its lifecycle needs.
type Policy struct {
	Restart api.RestartPolicy `json:"restart,omitempty"`
	// Timeout is a run's longest life; 0 means none.
	Timeout time.Duration `json:"timeout,omitempty"`
	// Watch keeps the process live when a run has ended, until someone asks for another or for a stop.
	Watch bool `json:"watch,omitempty"`
	Backoff
}

// Backoff says how soon a crashed process runs again, and when to give up.
type Backoff struct {
	// Delay doubles with each crash in a row, up to MaxDelay.
	Delay    time.Duration `json:"delay"`
	MaxDelay time.Duration `json:"max_delay"`
	// At most Limit restarts happen within any Window.
	Limit  int           `json:"limit"`
	Window time.Duration `json:"window"`
	// Streak runs in a row, each shorter than Stable, also end it: slow crashes never fill the window.
	Streak int           `json:"streak"`
	Stable time.Duration `json:"stable"`
}

// Restarts reports whether a run that ends so is followed by another.
func (p Policy) Restarts(exit api.Exit) bool {
	return p.Restart == api.RestartAlways || p.Restart == api.RestartOnFailure && !exit.Clean()
}

func (b Backoff) delay(streak int) time.Duration {
	delay := b.Delay
	for ; streak > 1 && delay < b.MaxDelay; streak-- {
		delay *= 2
	}
	return min(delay, b.MaxDelay)
}

// Crashes is the history that decides when to give up.
type Crashes struct {
	// Recent holds the times of the crashes inside the window.
	Recent []time.Time `json:"recent,omitempty"`
	// Streak counts the short runs in a row.
	Streak int `json:"streak,omitempty"`
	// FirstError is from the run that began the trouble; later ones often only echo it.
	FirstError string `json:"first_error,omitempty"`
}

func (c Crashes) add(p Policy, now time.Time, lived time.Duration, firstError string) Crashes {
	next := Crashes{Streak: c.Streak + 1, FirstError: c.FirstError}
	if lived >= p.Stable {
		next = Crashes{}
	}
	if next.FirstError == "" {
		next.FirstError = firstError
	}
	for _, at := range c.Recent {
		if age := now.Sub(at); age >= 0 && age < p.Window {
			next.Recent = append(next.Recent, at)
		}
	}
	next.Recent = append(next.Recent, now)
	return next
}

func (c Crashes) exceed(p Policy) bool { return len(c.Recent) > p.Limit || c.Streak >= p.Streak }
