package observe

import (
	"strings"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/keeper/proto"
)

// How long a tree must have been silent before a blocked read counts as a prompt.
const (
	// promptDelay applies when it has left the cursor after some text.
	promptDelay = 15 * time.Millisecond
	// echoDelay applies when nothing has come since the last input, which may still be on its way.
	echoDelay = 200 * time.Millisecond
	// barePromptDelay applies otherwise: many programs keep a thread on stdin while they work.
	barePromptDelay = time.Second
	// escapeDelay follows a lone Escape: an editor waits, without redrawing, to see if it begins a key.
	escapeDelay = 1200 * time.Millisecond
)

// evidence is all that bears on whether a run waits for input.
type evidence struct {
	proto.Probe
	quiet      time.Duration
	lastLine   string // if it has no ending
	fullScreen bool
	unanswered bool // no output has followed the last input
	serving    bool // it is ready, or listens on a port
	wasWaiting bool // and nothing has been printed or typed since
}

// verdict says whether the run waits for input, and whether that would be hidden.
func (e evidence) verdict() (api.Waiting, bool) {
	raw := e.Terminal && !e.Canonical
	asks := e.lastLine != "" || e.fullScreen
	lower := strings.ToLower(e.lastLine)
	// Line editors also turn echo off, so in raw mode only the wording tells a password.
	hidden := e.Terminal && !e.Echo && (e.Canonical || !e.fullScreen && strings.HasSuffix(strings.TrimSpace(lower), ":") &&
		(strings.Contains(lower, "password") || strings.Contains(lower, "passphrase")))

	delay := barePromptDelay
	if asks || hidden {
		delay = promptDelay
		if e.unanswered {
			delay = echoDelay
		}
	}
	switch {
	case e.Unread > 0 && !e.Canonical, e.quiet < delay, e.Busy && !e.wasWaiting:
	case e.serving && !hidden && (!asks || !e.Reading && !raw):
		// A server that takes hotkeys, or watches for the end of its input, is asking nothing.
	case e.Reading, e.Polling && (raw || hidden):
		return api.IsWaiting, hidden
	case e.Polling && asks && e.quiet >= echoDelay:
		// An event loop has stdin in its set whether or not it wants an answer.
		if strings.ContainsAny(lastRune(e.lastLine), ":?>])$#") {
			return api.IsWaiting, false
		}
	case e.Unknown && (asks || raw || hidden) && e.quiet >= echoDelay:
		return api.MaybeWaiting, hidden
	}
	return api.NotWaiting, false
}

func lastRune(line string) string {
	line = strings.TrimSpace(line)
	return line[max(0, len(line)-1):]
}
