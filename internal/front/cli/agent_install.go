package cli

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tend/tend"
	"github.com/tend/tend/api"
)

func agentInstallCommand(a *app) *cobra.Command {
	var request api.AgentInstallRequest
	cmd := &cobra.Command{
		Use:     "install ID [SOURCE]",
		Aliases: []string{"update"},
		Short:   "Install or update an agent's program",
		Long: `Fetch an agent's program, or a zip or tar archive of it, check its SHA-256, and
put it in agents/ID. SOURCE is a URL or a file, in place of the manifest's
download. A running agent is stopped, replaced and restarted; if anything fails,
the old version is put back.`,
		Example: `  tend agent install notes
  tend agent install notes ./notes-linux --sha256 "$(sha256sum notes-linux)"`,
	}
	cmd.Flags().StringVar(&request.From, "from", "", "the same as `SOURCE`")
	cmd.Flags().StringVar(&request.SHA256, "sha256", "", "expect this `CHECKSUM`, in place of the manifest's")
	return a.onAgent(cmd, func(ctx context.Context, c *tend.Client, args []string) (err error) {
		request.ID, request.From = args[0], cmp.Or(cmp.Or(args[1:]...), request.From)
		if request.From != "" && !strings.Contains(request.From, "://") && !a.remote() {
			if request.From, err = filepath.Abs(request.From); err != nil {
				return err
			}
		}
		if err := a.followInstall(ctx, c, request); err != nil {
			return err
		}
		agent, err := c.Agent(ctx, request.ID)
		if err != nil || a.json {
			return a.printAgent(agent, err)
		}
		return a.printf("%s", strings.TrimSpace(agent.ID+": installed "+agent.InstalledVersion))
	})
}

// followInstall shows progress on stderr: a bar on a terminal, else a line for each stage.
func (a *app) followInstall(ctx context.Context, c *tend.Client, request api.AgentInstallRequest) error {
	const erase = "\r\x1b[K"
	live := isTerminal(a.stderr) && enableEscapes(a.stderr)
	if live {
		defer fmt.Fprint(a.stderr, erase)
	}
	var stage api.InstallStage
	for step, err := range c.InstallAgent(ctx, request) {
		switch {
		case err != nil:
			return err
		case step.Warning != "":
			if live {
				fmt.Fprint(a.stderr, erase)
			}
			a.notef("%s", step.Warning)
		case live:
			fmt.Fprint(a.stderr, erase, progressBar(step))
		case step.Stage != stage && step.Stage != api.InstallDone && step.Stage != api.InstallFailed:
			a.notef("%s %s", step.Stage, request.ID)
		}
		stage = step.Stage
	}
	return nil
}

func progressBar(step api.InstallProgress) string {
	const width = 30
	if step.Total <= 0 {
		return fmt.Sprintf("%-11s %s", step.Stage, api.FormatSize(step.Bytes))
	}
	percent := int(100 * min(step.Bytes, step.Total) / step.Total)
	return fmt.Sprintf("%-11s [%-*s] %3d%% of %s", step.Stage, width, strings.Repeat("#", percent*width/100), percent, api.FormatSize(step.Total))
}

func agentUninstallCommand(a *app) *cobra.Command {
	return a.onAgent(&cobra.Command{
		Use:   "uninstall ID",
		Short: "Stop an agent, and remove what was installed for it",
		Long:  "Stop an agent, and remove what was installed for it. Its own data and its manifest entry stay.",
	}, func(ctx context.Context, c *tend.Client, args []string) error {
		return a.printAgent(c.UninstallAgent(ctx, args[0]))
	})
}

func agentImportCommand(a *app) *cobra.Command {
	var request api.AgentImportRequest
	cmd := &cobra.Command{
		Use:   "import FILE",
		Short: "Add the servers of a host's MCP config to the manifest",
		Long: `Add the servers of a host's MCP config to the manifest, and say which were skipped
and why. It reads the files of Claude Code, Claude Desktop, Codex, Cursor, Gemini
CLI, opencode and VS Code. It runs nothing, and leaves FILE as it is.`,
		Example: `  tend agent import .mcp.json
  tend agent import ~/.codex/config.toml --shared`,
		ValidArgsFunction: cobra.FixedCompletions([]string{"json", "jsonc", "toml"}, cobra.ShellCompDirectiveFilterFileExt),
	}
	cmd.Flags().BoolVar(&request.Shared, "shared", false, "let all clients of each server share one instance")
	cmd.Flags().BoolVar(&request.Replace, "replace", false, "overwrite agents that have the same id")
	cmd.Flags().BoolVar(&request.DryRun, "dry-run", false, "say what would be done, and change nothing")
	return a.onAgent(cmd, func(ctx context.Context, c *tend.Client, args []string) error {
		request.Path = args[0]
		result, err := c.ImportAgents(ctx, request)
		if err != nil {
			return err
		} else if a.json {
			return a.printJSON(result)
		}
		verb := "imported"
		if request.DryRun {
			verb = "would import"
		}
		for _, s := range result.Imported {
			line := verb + " " + s.ID
			if s.Name != s.ID {
				line = fmt.Sprintf("%s %q as %s", verb, s.Name, s.ID)
			}
			err = cmp.Or(err, a.printf("%s", line))
			for _, note := range s.Notes {
				err = cmp.Or(err, a.printf("  %s", note))
			}
		}
		for _, s := range result.Skipped {
			err = cmp.Or(err, a.printf("skipped %q (line %d): %s", s.Name, s.Line, s.Reason))
		}
		if len(result.Imported) > 0 && !request.DryRun {
			a.notef("to use one, make its command in the host's config: tend agent connect %s", result.Imported[0].ID)
		} else if len(result.Imported)+len(result.Skipped) == 0 {
			a.notef("%s lists no servers", request.Path)
		}
		return err
	})
}
