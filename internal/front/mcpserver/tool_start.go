package mcpserver

import (
	"context"
	"errors"

	"github.com/tend/tend/api"
)

// maxEchoedCommand keeps a long script from being paid for twice.
const maxEchoedCommand = 2000

type startArguments struct {
	Command      string            `arg:"command" doc:"Shell text. Leave out to start what tend.toml or a Procfile declares as name."`
	Name         string            `arg:"name" doc:"A short handle, such as web."`
	Project      bool              `arg:"project" doc:"Start all that it declares."`
	Cwd          string            `arg:"cwd" doc:"Working directory."`
	Env          map[string]string `arg:"env" doc:"Variables to add."`
	ProjectEnv   bool              `arg:"project_env"`
	Port         scalar            `arg:"port" doc:"auto: a free, stable $PORT."`
	Proxy        bool              `arg:"proxy" doc:"Give it a stable url."`
	ReadyPort    *int              `arg:"ready_port" doc:"Ready once it listens on this port; 0 for any port. The best choice for a server."`
	ReadyPattern string            `arg:"ready_pattern" doc:"Ready once a line matches this RE2 regex."`
	ReadyURL     string            `arg:"ready_url" doc:"Ready once this URL answers below 500."`
	ReadyCommand string            `arg:"ready_command" doc:"Ready once this exits 0."`
	Wait         *api.Duration     `arg:"wait_seconds" doc:"Longest wait for ready. Default 45, or what your host allows."`
	Terminal     bool              `arg:"terminal" doc:"Run on a terminal: for REPLs, prompts, editors, or output that is buffered."`
	Keep         bool              `arg:"keep" doc:"Go on running after your session ends."`
	Reuse        bool              `arg:"reuse" doc:"Return a live process with this command and directory, if there is one."`
	Description  string            `arg:"description" doc:"What it is for; shown in lists."`
	Capability   string            `arg:"capability" doc:"A label by which process_kill stops several."`
	Monitor      *monitorSpec      `arg:"monitor" doc:"Arm process_monitor from the first line."`
	Watch        []string          `arg:"watch" doc:"Globs: restart or rerun it when these files change."`
	Build        string            `arg:"build" doc:"Must pass before each (re)start."`
	CycleStart   string            `arg:"cycle_start" doc:"With cycle_pass and cycle_fail: regexes for the rebuilds of an unknown watcher."`
	CyclePass    string            `arg:"cycle_pass"`
	CycleFail    string            `arg:"cycle_fail"`
	Restart      string            `arg:"restart" enum:"never on-failure always" doc:"Default never."`
	Timeout      api.Duration      `arg:"timeout_seconds" doc:"Stop it after this long."`
	MemoryMB     int64             `arg:"memory_limit_mb" doc:"Stop it if its tree takes more."`
	StopSignal   string            `arg:"stop_signal" doc:"Sent in place of TERM."`
	StopGrace    *api.Duration     `arg:"stop_grace_seconds" doc:"Time before KILL. Default 2."`
	StopCommand  string            `arg:"stop_command" doc:"Run first to stop it, such as docker compose down."`
	StopMode     string            `arg:"stop_mode" enum:"tree main" doc:"main: signal only the main process first."`
	turn
	budget
}

// turn holds the arguments by which a command may wait before it runs.
type turn struct {
	Queue     string `arg:"queue" doc:"Run one at a time with others of this name."`
	ReserveMB int64  `arg:"reserve_mb" doc:"Wait until this much memory is free."`
}

func (t turn) reserve() int64 { return min(t.ReserveMB, 1<<40) << 20 }

// budget is the argument of every tool that returns output.
type budget struct {
	MaxBytes int `arg:"max_bytes" doc:"Default 8000."`
}

func (a *startArguments) run(ctx context.Context, c *call) error {
	if a.Project {
		return a.runProject(ctx, c)
	}
	if a.Command == "" && a.Name == "" {
		return errors.New("command is missing; pass the shell text to run, or the name of a process that a project file declares")
	}
	request := api.StartRequest{
		Spec: api.Spec{
			Name:        a.Name,
			Command:     a.Command,
			Cwd:         a.Cwd,
			Env:         a.Env,
			Capability:  a.Capability,
			Description: a.Description,
			Terminal:    a.Terminal,
			Ready:       api.Readiness{Pattern: a.ReadyPattern, Port: a.ReadyPort, URL: a.ReadyURL, Command: a.ReadyCommand},
			Watch:       a.Watch,
			Build:       a.Build,
			CycleStart:  a.CycleStart,
			CyclePass:   a.CyclePass,
			CycleFail:   a.CycleFail,
			Restart:     api.RestartPolicy(a.Restart),
			Timeout:     a.Timeout,
			MemoryLimit: min(a.MemoryMB, 1<<40) << 20,
			Queue:       a.Queue,
			Reserve:     a.reserve(),
			StopSignal:  a.StopSignal,
			StopGrace:   a.StopGrace,
			StopCommand: a.StopCommand,
			StopMode:    api.StopMode(a.StopMode),
			Port:        string(a.Port),
			Proxy:       a.Proxy,
		},
		Keep:       a.Keep,
		Reuse:      a.Reuse,
		ProjectEnv: a.ProjectEnv,
		Wait:       c.wait(a.Wait, c.host.patience),
		MaxBytes:   a.MaxBytes,
	}
	if a.Monitor != nil && *a.Monitor != (monitorSpec{}) {
		request.Monitor = new(api.MonitorSpec(*a.Monitor))
	}
	result, err := c.lease.Start(ctx, request)
	if err != nil {
		return err
	}
	c.started(result)
	return nil
}

type restartArguments struct {
	Name string        `arg:"name,required"`
	Wait *api.Duration `arg:"wait_seconds" doc:"Longest wait for ready."`
	budget
}

func (a *restartArguments) run(ctx context.Context, c *call) error {
	result, err := c.lease.Restart(ctx, api.RestartRequest{Name: a.Name, Wait: c.wait(a.Wait, c.host.patience), MaxBytes: a.MaxBytes})
	if err != nil {
		return err
	}
	c.started(result)
	return nil
}

// started lays out a new run. The first five lines are agent-box's.
func (c *call) started(result api.Result) {
	c.delivery = result.Delivery
	p := result.Process
	c.field("name", p.Name)
	c.field("pid", p.PID)
	c.field("command", shorten(p.Command, maxEchoedCommand))
	c.field("log_path", p.LogPath)
	c.field("started_at", timestamp(p.StartedAt))
	c.field("id", p.ID)
	c.status(p)
	if result.Reused {
		c.field("reused", true)
	}
	if result.Woke != "" || result.Reused {
		c.readiness(p)
	}
	c.address(p)
	c.woke(result.Woke)
	c.findings(result.Report)
}
