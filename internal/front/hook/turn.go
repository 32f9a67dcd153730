package hook

import (
	"context"
	"path/filepath"
	"time"

	"github.com/tend/tend/api"
)

// Budget is the part of the client by which a host's own shell takes its turn. It may be nil.
type Budget interface {
	AwaitTurn(context.Context, api.ShellCommand) (api.TurnResult, error)
	EndTurn(context.Context, api.ShellCommand) error
	Status(context.Context) (api.Budget, error)
}

// AwaitTurn holds back a command that the host's own shell is about to run, until it fits the budget.
// It returns at once for any other input, and as soon as the daemon leaves a question unanswered for patience.
func AwaitTurn(ctx context.Context, in Input, budget Budget, patience time.Duration) {
	if budget == nil || !in.ownShell() || in.Args.Command == "" || in.Event != "PreToolUse" && in.Event != "BeforeTool" {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, api.LongestShellWait+patience)
	defer cancel()
	go func() {
		defer cancel()
		awaitSilence(ctx, budget, patience)
	}()
	command := in.shellCommand()
	command.Wait = api.Duration(api.LongestShellWait)
	_, _ = budget.AwaitTurn(ctx, command) // failing that, the command runs now
}

// awaitSilence returns when the daemon has stopped answering. One that hangs would otherwise pass for a long queue.
func awaitSilence(ctx context.Context, budget Budget, patience time.Duration) {
	for pause := patience / 8; ; pause = patience {
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
		asking, cancel := context.WithTimeout(ctx, patience)
		_, err := budget.Status(asking)
		if cancel(); err != nil {
			return
		}
	}
}

// EndTurn frees the place of a command that the host's own shell has run. It does nothing for any other input.
func EndTurn(ctx context.Context, in Input, budget Budget) {
	if budget != nil && in.ownShell() && in.afterTool() {
		_ = budget.EndTurn(ctx, in.shellCommand()) // failing that, the daemon finds that it has ended
	}
}

func (in Input) shellCommand() api.ShellCommand {
	dir := in.Args.Dir
	if in.Cwd != "" && !filepath.IsAbs(dir) {
		dir = filepath.Join(in.Cwd, dir)
	}
	// A workspace's path has no links in it, and a job is known by its folder within that.
	if resolved, err := filepath.EvalSymlinks(dir); err == nil && dir != "" {
		dir = resolved
	}
	return api.ShellCommand{Speaker: in.speaker(), Call: in.Call, Command: in.Args.Command, Dir: dir}
}
