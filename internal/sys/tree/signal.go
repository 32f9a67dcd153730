package tree

import (
	"fmt"
	"strings"
)

// Signal is a signal's name in capitals and without SIG, or its number if it has no name.
type Signal string

// The signals that every system can send, or imitate.
const (
	Term Signal = "TERM"
	Kill Signal = "KILL"
	Int  Signal = "INT"
)

// ParseSignal reads a signal as people write it: TERM, sigterm or 15.
func ParseSignal(text string) (Signal, error) {
	if sig, ok := lookupSignal(strings.TrimPrefix(strings.ToUpper(strings.TrimSpace(text)), "SIG")); ok {
		return sig, nil
	}
	return "", fmt.Errorf("%q is not a signal on this system; use a name such as TERM, INT or KILL", text)
}
