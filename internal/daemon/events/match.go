package events

import (
	"fmt"
	"slices"

	"github.com/tend/tend/api"
)

// The bounds of one event.
const (
	// MaxLines is how many lines of a program's output it holds.
	MaxLines = 50
	// MaxLineBytes is where each of those is cut.
	MaxLineBytes = 1024
)

// MatchMessage words a monitor's event by its counts.
func MatchMessage(e api.Event) string {
	message := fmt.Sprintf("matched its monitor (%d new, %d in all", len(e.Lines)+e.Dropped, e.Total)
	if e.Dropped > 0 {
		message += fmt.Sprintf(", %d older dropped", e.Dropped)
	}
	if e.Lost > 0 {
		message += fmt.Sprintf(", %d bytes gone before they were searched", e.Lost)
	}
	if e.Retired {
		message += ", now retired"
	}
	return message + ")"
}

// IsEnd reports whether an event says that its process has ended.
func IsEnd(kind api.EventType) bool {
	return slices.Contains([]api.EventType{api.EventExited, api.EventStopped, api.EventStartFailed, api.EventCrashLimit, api.EventLost}, kind)
}

// Newest returns a copy of the last n items.
func Newest[T any](items []T, n int) []T { return slices.Clone(items[max(0, len(items)-n):]) }
