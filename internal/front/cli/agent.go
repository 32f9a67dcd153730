package cli

import (
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tend/tend"
	"github.com/tend/tend/api"
)

func agentCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "agent",
		Short: "Supervise JSON-RPC agents and MCP servers",
		Long: `Agents are the programs of agent-manifest.json: JSON-RPC agents and MCP servers,
which speak on stdin and stdout. tend checks their health, restarts them, and lets
many clients share one. They belong to no workspace.`,
		Example: `  tend agent import .mcp.json
  tend agent call memory tools/list
  tend agent connect memory`,
	}
	cmd.AddCommand(
		agentListCommand(a), agentStatusCommand(a), agentReloadCommand(a),
		agentStartCommand(a), agentStopCommand(a), agentRestartCommand(a), agentConfigCommand(a),
		agentCallCommand(a), agentConnectCommand(a), agentLogsCommand(a), agentCrashesCommand(a),
		agentInstallCommand(a), agentUninstallCommand(a), agentImportCommand(a),
	)
	return cmd
}

// onAgent completes a verb whose first argument, if it takes any, is an agent's id.
func (a *app) onAgent(cmd *cobra.Command, run func(ctx context.Context, c *tend.Client, args []string) error) *cobra.Command {
	words := strings.Fields(cmd.Use)[1:]
	if cmd.Args == nil {
		cmd.Args = arguments(words...)
	}
	if cmd.ValidArgsFunction == nil {
		cmd.ValidArgsFunction = func(cmd *cobra.Command, args []string, _ string) ([]cobra.Completion, cobra.ShellCompDirective) {
			if len(words) == 0 || len(args) > 0 && !strings.Contains(words[0], "...") {
				return nil, cobra.ShellCompDirectiveNoFileComp
			}
			return a.completeAgents(cmd.Context()), cobra.ShellCompDirectiveNoFileComp
		}
	}
	cmd.RunE = a.withClient(run)
	return cmd
}

// completeAgents neither starts a daemon nor logs in anywhere.
func (a *app) completeAgents(ctx context.Context) (ids []cobra.Completion) {
	if a.noStart = true; a.remote() {
		return nil
	}
	if c, err := a.client(ctx); err == nil {
		list, _ := c.Agents(ctx)
		for _, agent := range list.Agents {
			ids = append(ids, cobra.CompletionWithDesc(agent.ID, api.OneLine(agent.Name)))
		}
	}
	return ids
}

func agentStartCommand(a *app) *cobra.Command {
	return a.onAgent(&cobra.Command{
		Use:   "start ID",
		Short: "Start an agent, unless it is running",
		Long:  "Start an agent in this shell's environment. It runs until it is stopped.",
	}, func(ctx context.Context, c *tend.Client, args []string) error {
		return a.printAgent(c.StartAgent(ctx, args[0]))
	})
}

func agentRestartCommand(a *app) *cobra.Command {
	return a.onAgent(&cobra.Command{
		Use:   "restart ID",
		Short: "Stop an agent, and start it as the manifest now describes it",
		Long: `Stop an agent, and start it as the manifest now describes it. Connected hosts
stay connected; one that has a copy of its own gets a new copy.`,
	}, func(ctx context.Context, c *tend.Client, args []string) error {
		return a.printAgent(c.RestartAgent(ctx, args[0]))
	})
}

func agentStopCommand(a *app) *cobra.Command {
	var request api.AgentStopRequest
	cmd := &cobra.Command{
		Use:   "stop [ID...]",
		Short: "Ask agents to shut down, then stop their trees",
		Long: `Ask agents to shut down, then stop their trees, and those of the copies that
connected hosts have. No call starts them again until tend agent start.`,
		Args: func(_ *cobra.Command, args []string) error {
			if (len(args) > 0) == request.All {
				return errors.New("give either ids or --all")
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&request.All, "all", false, "stop every agent")
	cmd.Flags().BoolVar(&request.Force, "force", false, "kill at once")
	return a.onAgent(cmd, func(ctx context.Context, c *tend.Client, args []string) error {
		request.IDs = args
		result, err := c.StopAgents(ctx, request)
		if err != nil {
			return err
		} else if a.json {
			return a.printJSON(orEmpty(result.Agents))
		} else if len(result.Agents) == 0 {
			a.notef("no agent is running")
		}
		for _, agent := range result.Agents {
			err = a.printAgent(agent, err)
		}
		return err
	})
}

func agentConfigCommand(a *app) *cobra.Command {
	var autoStart, restart bool
	var level string
	cmd := &cobra.Command{
		Use:   "config ID",
		Short: "Show or change an agent's settings in tray-config.json",
		Long: `Show or change an agent's settings in tray-config.json. An agent that starts by
itself gets the environment of whoever last configured or started it.`,
		Example: `  tend agent config notes --auto-start --restart-on-crash
  tend agent config notes --auto-start=false`,
	}
	flags := cmd.Flags()
	flags.BoolVar(&autoStart, "auto-start", false, "start it when tend starts")
	flags.BoolVar(&restart, "restart-on-crash", false, "restart it when it crashes or stops answering")
	flags.StringVar(&level, "log-level", "", "record `LEVEL` as its logLevel")
	return a.onAgent(cmd, func(ctx context.Context, c *tend.Client, args []string) error {
		request := api.AgentConfigureRequest{ID: args[0]}
		if flags.Changed("auto-start") {
			request.AutoStart = &autoStart
		}
		if flags.Changed("restart-on-crash") {
			request.RestartOnCrash = &restart
		}
		if flags.Changed("log-level") {
			request.LogLevel = &level
		}
		agent, err := c.ConfigureAgent(ctx, request)
		if err != nil || a.json {
			return a.printAgent(agent, err)
		}
		t := a.table()
		t.row("auto-start", agent.AutoStart)
		t.row("restart-on-crash", agent.RestartOnCrash)
		t.row("log-level", agent.LogLevel)
		return t.print()
	})
}

// printAgent writes the result of a verb about one agent, unless the verb failed.
func (a *app) printAgent(agent api.Agent, err error) error {
	switch {
	case err != nil:
		return err
	case a.json:
		return a.printJSON(agent)
	case agent.PID != nil:
		return a.printf("%s: %s (pid %d)", agent.ID, agentState(agent).text, *agent.PID)
	}
	return a.printf("%s: %s", agent.ID, agentState(agent).text)
}

func agentState(agent api.Agent) cell {
	state := cell{faint, "not running"}
	switch {
	case agent.Running:
		state = stateOf(api.Process{State: agent.State, Healthy: &agent.Healthy})
	case !agent.Installed:
		state.text = "not installed"
	case agent.State != "":
		state = stateOf(api.Process{State: agent.State, Exit: agent.Exit})
	}
	if agent.Unlisted {
		state.text += ", no longer in the manifest"
	}
	return state
}
