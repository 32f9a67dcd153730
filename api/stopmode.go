package api

import "fmt"

// StopMode says who is sent the stop signal. The default is the whole tree.
type StopMode string

// The stop modes.
const (
	StopTree StopMode = "tree"
	// StopMain signals the first process, or the program that its shell runs. The
	// rest of the tree is stopped when that has ended, or at the grace time.
	StopMain StopMode = "main"
)

// ParseStopMode checks the name of a mode.
func ParseStopMode(text string) (StopMode, error) {
	if mode := StopMode(text); mode == StopTree || mode == StopMain {
		return mode, nil
	}
	return "", fmt.Errorf(`%.40q is not a stop mode; write "tree" or "main"`, text)
}
