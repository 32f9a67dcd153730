package hook_test

import (
	"context"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/front/hook"
)

const (
	patience = 2 * time.Second
	never    = 24 * time.Hour
)

// budget lets a command go after a while, unless it has hung before that.
type budget struct {
	letsGo time.Duration
	hangs  time.Time
	calls  []string
}

func (b *budget) note(verb string, c api.ShellCommand) {
	b.calls = append(b.calls, strings.Join([]string{verb, c.Session, c.Call, filepath.ToSlash(c.Dir), c.Command}, "|"))
}

func (b *budget) AwaitTurn(ctx context.Context, c api.ShellCommand) (api.TurnResult, error) {
	b.note("await", c)
	select {
	case <-time.After(b.letsGo):
	case <-ctx.Done():
	}
	return api.TurnResult{}, ctx.Err()
}

func (b *budget) EndTurn(_ context.Context, c api.ShellCommand) error {
	b.note("end", c)
	return nil
}

func (b *budget) Status(ctx context.Context) (api.Budget, error) {
	if time.Now().After(b.hangs) {
		<-ctx.Done()
	}
	return api.Budget{}, ctx.Err()
}

func TestOnlyTheHostsOwnShellTakesTurns(t *testing.T) {
	const call = `"session_id":"s","cwd":"/no/project","tool_use_id":"c","tool_input":{"command":"make"}}`
	for input, want := range map[string]string{
		`{"hook_event_name":"PreToolUse","tool_name":"Bash",` + call:                  "await|s|c|/no/project|make",
		`{"hook_event_name":"PostToolUse","tool_name":"bash",` + call:                 "end|s|c|/no/project|make",
		`{"hook_event_name":"PostToolUseFailure","tool_name":"Bash",` + call:          "end|s|c|/no/project|make",
		`{"hook_event_name":"AfterTool","tool_name":"run_shell_command",` + call:      "end|s|c|/no/project|make",
		`{"hook_event_name":"PreToolUse","tool_name":"mcp__tend__shell_exec",` + call: "",
		`{"hook_event_name":"PermissionRequest","tool_name":"Bash",` + call:           "",

		`{"hook_event_name":"PreToolUse","tool_name":"Bash","tool_input":{"command":["make"]}}`:                                           "",
		`{"hook_event_name":"BeforeTool","tool_name":"run_shell_command","cwd":"/no","tool_input":{"command":"make","dir_path":"./web"}}`: "await|||/no/web|make",
	} {
		b, in := &budget{hangs: time.Now().Add(never)}, hook.Read(strings.NewReader(input))
		hook.AwaitTurn(t.Context(), in, b, patience)
		hook.EndTurn(t.Context(), in, b)
		if got := strings.Join(b.calls, ", "); got != want {
			t.Errorf("%s: got %q, want %q", input, got, want)
		}
	}
}

func TestAWaitEndsWithTheTurnOrWhenTheDaemonHangs(t *testing.T) {
	for _, c := range []struct{ letsGo, hangs, want time.Duration }{
		{0, never, 0},
		{5 * time.Minute, never, 5 * time.Minute},
		{never, never, api.LongestShellWait + patience},
		{never, 0, 2250 * time.Millisecond},
		{never, time.Minute, time.Minute + 2250*time.Millisecond},
	} {
		synctest.Test(t, func(t *testing.T) {
			began := time.Now()
			in := hook.Input{Event: "PreToolUse", Tool: "Bash", Args: hook.Args{Command: "make"}}
			hook.AwaitTurn(t.Context(), in, &budget{letsGo: c.letsGo, hangs: began.Add(c.hangs)}, patience)
			if got := time.Since(began); got != c.want {
				t.Errorf("%+v: waited %v", c, got)
			}
		})
	}
}
