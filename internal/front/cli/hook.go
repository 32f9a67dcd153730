package cli

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/tend/tend"
	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/front/hook"
	"github.com/tend/tend/internal/sys/tree"
)

// The host waits for its hook, so a daemon that doesn't answer is given up on.
const (
	hookPatience       = 2 * time.Second
	remoteHookPatience = 5 * time.Second
)

func hookCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "hook",
		Short: "Answer a hook of an agent's host",
		Long: `Read a hook's JSON from stdin, and print what the model is to be told: what is
running when a session starts, events after any tool, and a digest in place of
output that the host has cut. Before a command of the host's own shell that is
known to be heavy, wait until it fits the budget. "tend setup --hooks" has hosts
run this.

It starts no daemon, never approves or denies anything, prints nothing when there
is nothing to say, and always succeeds.`,
		Example:           `  echo '{"hook_event_name":"SessionStart"}' | tend hook`,
		Args:              arguments(),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			input := enterHook(a)
			budget := localBudget(cmd.Context(), a)
			hook.AwaitTurn(cmd.Context(), input, budget, hookPatience)
			ctx, cancel := hookDeadline(cmd.Context(), a)
			defer cancel()
			hook.Run(ctx, input, func(ctx context.Context) (hook.Daemon, error) {
				c, err := a.client(ctx)
				return tend.Hooks{Client: c}, err
			}, a.stdout)
			hook.EndTurn(ctx, input, budget)
			return nil
		},
	}
}

// localBudget returns the budget of the machine on which the host's own shell runs, or nil if that is not tend's.
func localBudget(ctx context.Context, a *app) hook.Budget {
	if a.remote() {
		return nil
	}
	c, err := a.client(ctx)
	if err != nil {
		return nil
	}
	return tend.Budget{Client: c}
}

// withHook gives a verb the --hook flag that "tend setup --hooks" writes. A hook keeps its own
// failures to itself: hosts add its stdout to the prompt, and take status 2 to refuse the user's message.
func withHook(a *app, cmd *cobra.Command, usage string, answer func(context.Context, hook.Input) error) *cobra.Command {
	asHook, run := cmd.Flags().Bool("hook", false, usage), cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if !*asHook {
			return run(cmd, args)
		}
		return answer(cmd.Context(), enterHook(a))
	}
	return cmd
}

// enterHook reads a hook's input, and moves to the workspace that it is about.
func enterHook(a *app) (input hook.Input) {
	a.noStart = true
	if !isTerminal(a.stdin) {
		read := make(chan hook.Input, 1)
		go func() { read <- hook.Read(a.stdin) }()
		select {
		case input = <-read:
		case <-time.After(time.Second):
		}
	}
	for _, dir := range input.Dirs() {
		if os.Chdir(dir) == nil {
			break
		}
	}
	return input
}

func hookDeadline(ctx context.Context, a *app) (context.Context, context.CancelFunc) {
	if a.remote() {
		return context.WithTimeout(ctx, remoteHookPatience)
	}
	return context.WithTimeout(ctx, hookPatience)
}

func (a *app) withInterruptHook(cmd *cobra.Command) *cobra.Command {
	const usage = "run as a host's hook: start no daemon, print nothing, and always succeed"
	return withHook(a, cmd, usage, func(ctx context.Context, input hook.Input) error {
		if !input.FromPerson() {
			return nil
		}
		ctx, cancel := hookDeadline(ctx, a)
		defer cancel()
		if c, err := a.client(ctx); err == nil {
			_, _ = c.Interrupt(ctx, api.InterruptRequest{Hook: true, Inside: os.Getenv(tree.RunVariable)})
		}
		return nil
	})
}

func (a *app) withWakeHook(cmd *cobra.Command) *cobra.Command {
	const usage = "run as Claude Code's Stop hook: wait for an event, and wake the agent with status 2"
	return withHook(a, cmd, usage, func(ctx context.Context, input hook.Input) error {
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
