package mcpserver

import (
	"strings"
	"testing"

	"github.com/tend/tend/api"
)

func TestWaitsStayUnderEachHostsTimeout(t *testing.T) {
	const hour = 3600
	for name, want := range map[string]struct{ byDefault, forAnHour float64 }{
		"":                      {45, hour},
		"opencode":              {45, hour},
		"claude-code":           {1790, hour},
		"codex-mcp-client":      {290, 290},
		"gemini-cli-mcp-client": {590, 590},
		"Cursor":                {45, 50},
	} {
		c := &call{host: hostOf(name)}
		byDefault, forAnHour := c.wait(nil, c.host.patience), c.wait(new(api.Seconds(hour)), 0)
		if byDefault != api.Seconds(want.byDefault) || forAnHour != api.Seconds(want.forAnHour) {
			t.Errorf("%q waits %v by default, and %v when asked for an hour", name, byDefault, forAnHour)
		}
		c.woke(api.WokeTimeout)
		if told := strings.Contains(c.String(), "the wait was cut"); told != (want.forAnHour < hour) {
			t.Errorf("%q is told:\n%s", name, c)
		}
	}
}

func TestInstructionsFitEveryHost(t *testing.T) {
	if len(Instructions) > 2000 {
		t.Errorf("the instructions have %d bytes, and Claude Code keeps 2 KB", len(Instructions))
	}
}
