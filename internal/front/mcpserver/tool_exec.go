package mcpserver

import (
	"context"
	"time"

	"github.com/tend/tend/api"
)

const (
	execWait       = api.Duration(30 * time.Second)
	maxExecTimeout = api.Duration(600 * time.Second)
)

type execArguments struct {
	Command    string            `arg:"command,required" doc:"Shell text. Its stdin is empty."`
	Name       string            `arg:"name" doc:"A short handle."`
	Cwd        string            `arg:"cwd" doc:"Working directory."`
	Env        map[string]string `arg:"env" doc:"Variables to add."`
	ProjectEnv bool              `arg:"project_env" doc:"Add .env and tend.toml's variables."`
	Timeout    api.Duration      `arg:"timeout_seconds,signed" doc:"Stop it after this long, 600 at most. Default none."`
	Wait       *api.Duration     `arg:"wait_seconds" doc:"Default 30; with a timeout, what your host allows."`
	turn
	budget
}

func (a *execArguments) run(ctx context.Context, c *call) error {
	timeout, wait := max(0, min(a.Timeout, maxExecTimeout)), execWait
	if timeout > 0 {
		wait = c.host.patience
	}
	result, err := c.lease.Exec(ctx, api.ExecRequest{
		Name:       a.Name,
		Command:    a.Command,
		Cwd:        a.Cwd,
		Env:        a.Env,
		ProjectEnv: a.ProjectEnv,
		Timeout:    timeout,
		Wait:       c.wait(a.Wait, wait),
		MaxBytes:   a.MaxBytes,
		Queue:      a.Queue,
		Reserve:    a.reserve(),
	})
	if err != nil {
		return err
	}
	c.delivery = result.Delivery
	if p := result.Process; p.State.Ended() && p.Exit != nil {
		c.finished(result, timeout)
	} else {
		c.field("state", p.State)
		c.field("name", p.Name)
		c.field("pid", p.PID)
		c.field("log_path", p.LogPath)
		c.condition(p)
		c.woke(result.Woke)
		c.field("cursor", result.Cursor)
	}
	c.note(result.Notes...)
	c.section("stdout", result.Stdout)
	c.section("stderr", result.Stderr)
	return nil
}

// finished lays out a command that has ended. The first two lines are agent-box's.
func (r *reply) finished(result api.ExecResult, timeout api.Duration) {
	p := result.Process
	// A command that is stopped may still return 0 from its trap; that is no success.
	if p.Exit.Code != nil && p.State == api.Exited {
		r.field("exit_code", *p.Exit.Code)
	} else {
		r.field("exit_code", -1)
	}
	r.field("timeout_seconds", seconds(timeout))
	if p.State == api.Lost {
		r.field("state", p.State)
		r.note("tend's keeper died, so the command was ended and its exit is unknown; check what it did before running it again")
	}
	r.cause(*p.Exit)
	r.condition(p)
	// The name is worth its tokens only where there is something to stop, or a note of more to read.
	if len(p.Leftovers) > 0 || len(result.Notes) > 0 {
		r.field("name", p.Name)
	}
}
