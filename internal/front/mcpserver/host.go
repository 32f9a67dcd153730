package mcpserver

import (
	"strings"
	"time"

	"github.com/tend/tend/api"
)

// A host is what is known of how long an MCP client lets a call take.
type host struct {
	// patience is the length of a wait for which the model gave none.
	patience api.Duration
	// limit cuts a longer wait short, since the host would throw its result away.
	limit api.Duration
}

// hostOf knows hosts by the name in their handshake.
func hostOf(clientName string) host {
	const usual = api.Duration(45 * time.Second)
	under := func(timeout time.Duration) api.Duration { return api.Duration(timeout - 10*time.Second) }
	generous := func(timeout time.Duration) host { return host{under(timeout), under(timeout)} }

	switch name := strings.ToLower(clientName); {
	case strings.HasPrefix(name, "claude-code"):
		// Its limit is on silence, so progress lets a call run longer.
		return host{under(30 * time.Minute), api.Forever}
	case strings.HasPrefix(name, "codex"):
		return generous(5 * time.Minute)
	case strings.HasPrefix(name, "gemini-cli"):
		return generous(10 * time.Minute)
	case strings.HasPrefix(name, "cursor"):
		return host{usual, under(time.Minute)}
	default:
		return host{usual, api.Forever}
	}
}
