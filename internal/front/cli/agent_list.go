package cli

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tend/tend"
	"github.com/tend/tend/api"
)

func agentListCommand(a *app) *cobra.Command {
	return a.onAgent(&cobra.Command{
		Use:     "list",
		Aliases: []string{"ls"},
		Short:   "List the agents of the manifest",
	}, func(ctx context.Context, c *tend.Client, _ []string) error {
		return a.printAgents(c.Agents(ctx))
	})
}

func agentReloadCommand(a *app) *cobra.Command {
	return a.onAgent(&cobra.Command{
		Use:   "reload",
		Short: "Read the manifest and tray-config.json again, and check them",
		Long: `Read the manifest and tray-config.json again, and fail if any part is wrong.
Running agents take up restartOnCrash; for a new command, restart them.`,
	}, func(ctx context.Context, c *tend.Client, _ []string) error {
		return a.printAgents(c.ReloadAgents(ctx))
	})
}

func (a *app) printAgents(list api.AgentListResult, err error) error {
	if err != nil {
		return err
	}
	defer a.notes(list.Problems)
	if a.json {
		return a.printJSON(orEmpty(list.Agents))
	} else if len(list.Agents) == 0 {
		a.notef("no agents in %s; add some with tend agent import FILE", list.Manifest)
		return nil
	}
	t := a.table("ID", "STATE", "PID", "TIME", "PROTOCOL", "CLIENTS", "VERSION", "DESCRIPTION")
	for _, agent := range list.Agents {
		pid, uptime := pidAndUptime(agent)
		if agent.Exit != nil {
			agent.Exit.Error = "" // it can fill a line; "tend agent status" has it
		}
		t.row(agent.ID, agentState(agent), pid, uptime, protocolOf(agent), agent.Clients, agent.Version, agent.Description)
	}
	return t.printFitted()
}

func pidAndUptime(agent api.Agent) (pid, uptime string) {
	if agent.PID == nil || agent.Uptime == nil {
		return "", ""
	}
	return fmt.Sprint(*agent.PID), shortDuration(agent.Uptime.Std())
}

func protocolOf(agent api.Agent) string {
	if agent.Shared {
		return string(agent.Protocol) + ", shared"
	}
	return string(agent.Protocol)
}

func agentStatusCommand(a *app) *cobra.Command {
	return a.onAgent(&cobra.Command{
		Use:   "status [ID]",
		Short: "Show whether agents are installed, running and healthy",
		Long: `Show whether an agent is installed, running and healthy. With --json that is one
object with installed, running, pid, uptime, memoryMB and healthy among its keys,
or with no ID, a map of them by id.`,
	}, func(ctx context.Context, c *tend.Client, args []string) error {
		if len(args) == 1 {
			return a.printAgentStatus(c.Agent(ctx, args[0]))
		}
		list, err := c.Agents(ctx)
		if err != nil || !a.json {
			return a.printAgents(list, err)
		}
		byID := map[string]api.Agent{}
		for _, agent := range list.Agents {
			byID[agent.ID] = agent
		}
		return a.printJSON(byID)
	})
}

func (a *app) printAgentStatus(agent api.Agent, err error) error {
	if err != nil || a.json {
		return a.printAgent(agent, err)
	}
	t := a.table()
	row := func(key string, value any) {
		if value != "" {
			t.row(cell{bold, key}, value)
		}
	}
	pid, uptime := pidAndUptime(agent)
	var capabilities []string
	for _, c := range agent.Capabilities {
		capabilities = append(capabilities, c.Name)
	}
	row("id", agent.ID)
	row("name", agent.Name)
	row("description", agent.Description)
	row("version", agent.Version)
	if agent.InstalledVersion != agent.Version {
		row("installed version", agent.InstalledVersion)
	}
	row("protocol", protocolOf(agent))
	row("capabilities", strings.Join(capabilities, ", "))
	row("installed", agent.Installed)
	row("state", agentState(agent))
	row("pid", pid)
	row("uptime", uptime)
	if agent.Running {
		row("healthy", agent.Healthy)
	}
	if agent.MemoryMB != nil {
		row("memory", fmt.Sprintf("%g MB, by its own account", *agent.MemoryMB))
	}
	row("restarts", agent.Restarts)
	row("clients", agent.Clients)
	row("auto-start", agent.AutoStart)
	row("restart-on-crash", agent.RestartOnCrash)
	row("process", agent.Process)
	return t.print()
}

func agentLogsCommand(a *app) *cobra.Command {
	request := api.LogsRequest{Format: api.LogText}
	cmd := &cobra.Command{
		Use:   "logs ID",
		Short: "Print what an agent wrote to stderr",
		Long:  "Print an agent's stderr, and what it wrote to stdout that was no message. The log outlives its exit.",
	}
	cmd.Flags().BoolVarP(&request.Follow, "follow", "f", false, "go on until the agent has ended")
	cmd.Flags().VarP(optional(&request.Tail, wholeNumber(math.MaxInt32)), "tail", "n", "begin with the last `N` lines")
	cmd.Flags().StringVar(&request.Grep, "grep", "", "print only the lines that match `RE`")
	return a.onAgent(cmd, func(ctx context.Context, c *tend.Client, args []string) error {
		agent, err := c.Agent(ctx, args[0])
		if err != nil {
			return err
		} else if agent.Process == "" {
			a.notef("%s has no log: it has not run, or its log has been pruned", agent.ID)
			return nil
		}
		request.Name = agent.Process
		return a.showLogs(ctx, c, request)
	})
}

func agentCrashesCommand(a *app) *cobra.Command {
	return a.onAgent(&cobra.Command{
		Use:   "crashes [ID]",
		Short: "Print the crash log, oldest first",
	}, func(ctx context.Context, c *tend.Client, args []string) error {
		result, err := c.AgentCrashes(ctx, cmp.Or(args...))
		if err != nil {
			return err
		} else if a.json {
			return a.printJSON(orEmpty(result.Crashes))
		} else if len(result.Crashes) == 0 {
			a.notef("no crashes")
			return nil
		}
		t := a.table("TIME", "AGENT", "EXIT")
		for _, crash := range result.Crashes {
			exit := api.Exit{Code: crash.ExitCode}
			if crash.Signal != nil {
				exit.Signal = *crash.Signal
			}
			t.row(localTime(crash.Timestamp), crash.AgentID, exit)
		}
		return t.print()
	})
}
