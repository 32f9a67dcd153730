package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/tend/tend/api"
)

// hookInput is what hosts write to a hook's stdin.
type hookInput struct {
	Session string   `json:"session_id"`
	Cwd     string   `json:"cwd"`
	Roots   []string `json:"workspace_roots"`
}

// withHook gives a verb the --hook flag that "tend setup --hooks" writes. A hook
// starts no daemon and keeps its own failures to itself: hosts add its stdout to
// the prompt, and take status 2 to refuse the user's message.
func (a *app) withHook(cmd *cobra.Command, usage string, hook func(context.Context, hookInput) error) *cobra.Command {
	asHook, run := cmd.Flags().Bool("hook", false, usage), cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if !*asHook {
			return run(cmd, args)
		}
		a.noStart = true
		input := a.readHookInput()
		// The workspace is the one that the host's "tend mcp" was started in. Cursor runs
		// a user's hooks in its own folder, and Claude Code wherever its agent has gone since.
		for _, dir := range append(append([]string{os.Getenv("CLAUDE_PROJECT_DIR")}, input.Roots...), input.Cwd) {
			if os.Chdir(dir) == nil {
				break
			}
		}
		return hook(cmd.Context(), input)
	}
	return cmd
}

func (a *app) readHookInput() hookInput {
	read := make(chan hookInput, 1)
	go func() {
		var input hookInput
		if !isTerminal(a.stdin) {
			_ = json.NewDecoder(io.LimitReader(a.stdin, 64<<20)).Decode(&input) // without it, our directory will do
		}
		read <- input
	}()
	select {
	case input := <-read:
		return input
	case <-time.After(time.Second):
		return hookInput{}
	}
}

func (a *app) withInterruptHook(cmd *cobra.Command) *cobra.Command {
	const usage = "run as a host's hook: start no daemon, print nothing, and always succeed"
	return a.withHook(cmd, usage, func(ctx context.Context, _ hookInput) error {
		// The user's message waits for us.
		ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
		defer cancel()
		if c, err := a.client(ctx); err == nil {
			_, _ = c.Interrupt(ctx, api.InterruptRequest{})
		}
		return nil
	})
}

func (a *app) withWakeHook(cmd *cobra.Command) *cobra.Command {
	const usage = "run as Claude Code's Stop hook: wait for an event, and wake the agent with status 2"
	return a.withHook(cmd, usage, func(ctx context.Context, input hookInput) error {
		// Only an interactive session goes on without us. "claude --print" would hang until
		// the next event, and so would the editors that borrow Claude Code's hooks.
		if os.Getenv("CLAUDE_CODE_ENTRYPOINT") != "cli" || os.Getenv("CLAUDE_CODE_SESSION_ATTENDED") == "0" {
			return nil
		}
		var result api.WakeResult
		if c, err := a.client(ctx); err == nil {
			result, _ = c.Wake(ctx, api.WakeRequest{Session: input.Session})
		}
		if len(result.Events) == 0 {
			return nil
		}
		for _, event := range result.Events {
			fmt.Fprintln(a.stderr, "tend event:", event)
		}
		const wakeStatus = 2
		return exitStatus(wakeStatus)
	})
}
