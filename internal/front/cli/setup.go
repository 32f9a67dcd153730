package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/spf13/cobra"

	"github.com/tend/tend"
	"github.com/tend/tend/internal/front/setup"
	"github.com/tend/tend/internal/sys/home"
)

func setupCommand(a *app) *cobra.Command {
	var request setup.Request
	var adopt, noAdopt bool
	cmd := &cobra.Command{
		Use:   "setup HOST",
		Short: "Add tend to Claude Code, Codex, Gemini CLI, Cursor, VS Code or opencode",
		Long: `Add "tend mcp" to a host's MCP servers. HOST is claude-code, codex, gemini, cursor,
vscode or opencode. Everything else in the host's file stays as it is, comments
too, and a second run changes nothing. --host, --workspace and TEND_HOME are
written into the entry.

A new entry for a host that runs in a terminal adopts it: what the agent leaves
running through the host's own shell is listed, and is stopped after the session.

With --hooks, the agent hears of events after any tool and is told what is running
when it starts; heavy commands of its own shell wait for the budget; a message that
you send releases its blocked waits; and in Claude Code an exit or a monitor's match
wakes an idle agent.

Models write commands for bash. If there is one, and config.toml names no shell,
this sets shell there.`,
		Example: `  tend setup claude-code --hooks
  tend setup vscode --print
  tend setup codex --remove`,
		Args: arguments("HOST"),
		ValidArgsFunction: func(*cobra.Command, []string, string) ([]cobra.Completion, cobra.ShellCompDirective) {
			return setup.Names(), cobra.ShellCompDirectiveNoFileComp
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			host, err := setup.Lookup(args[0])
			if err != nil {
				return misusef("%w", err)
			}
			switch {
			case adopt && (!host.CanAdopt(nil) || a.remote()):
				return misusef("--adopt is for a host that runs in a terminal, on Linux or macOS and without --host")
			case adopt:
				request.Adopt = setup.Always
			case noAdopt:
				request.Adopt = setup.Never
			}
			return a.setUp(cmd.Context(), host, request)
		},
	}
	flags := cmd.Flags()
	flags.BoolVar(&request.Hooks, "hooks", false, "add the hooks too; with --remove, remove only those")
	flags.BoolVar(&adopt, "adopt", false, "have an older entry adopt its host too")
	flags.BoolVar(&noAdopt, "no-adopt", false, "leave alone what the host's own shell starts")
	flags.BoolVar(&request.Remove, "remove", false, "take tend and its hooks out again")
	flags.BoolVar(&request.Blank, "print", false, "print what would be added, and change nothing")
	choiceFlag(cmd, &request.Scope, "scope", "change the files of `SCOPE`: user or project (default: project for cursor and vscode, else user)", string(setup.User), string(setup.Project))
	cmd.MarkFlagsMutuallyExclusive("print", "remove")
	cmd.MarkFlagsMutuallyExclusive("adopt", "no-adopt")
	return cmd
}

func (a *app) setUp(ctx context.Context, host setup.Host, request setup.Request) error {
	dir, err := os.Getwd()
	if err != nil {
		return err
	}
	request.Dir, request.Scope = tend.WorkspaceOf(dir), cmp.Or(request.Scope, host.Scope)
	if request.Server, err = a.server(request.Scope); err != nil {
		return err
	}
	changes, err := host.Plan(request)
	if err != nil {
		return fmt.Errorf("cannot set up %s, and nothing was changed: %w", host.Title, err)
	}
	if request.Blank {
		return a.printSetup(changes)
	}
	type outcome struct {
		Path    string `json:"path"`
		Changed bool   `json:"changed"`
	}
	var outcomes []outcome
	for _, change := range changes {
		if err := change.Apply(); err != nil {
			return err
		}
		outcomes = append(outcomes, outcome{change.Path, change.Needed()})
	}
	if !request.Remove && !a.remote() {
		// The host is set up all the same.
		if err := chooseBash(ctx, a); err != nil {
			a.notef("commands still run in /bin/sh, not in bash: %v", err)
		}
	}
	if a.json {
		return a.printJSON(orEmpty(outcomes))
	}
	return a.reportSetup(host, request, changes)
}

// chooseBash sets the shell, and has a daemon that is running reread its settings.
func chooseBash(ctx context.Context, a *app) error {
	dir, err := home.Find()
	if err != nil {
		return err
	}
	bash, err := setup.ChooseBash(dir)
	if bash == "" || err != nil {
		return err
	}
	a.notef("commands now run in %s, as models expect; shell in %s changes that", bash, dir.Config())
	if !dir.KeeperRunning() {
		return nil
	}
	a.noStart = true
	c, err := a.client(ctx)
	if err == nil {
		_, err = c.RestartDaemon(ctx)
	}
	return err
}

// server says how a host is to run this binary.
func (a *app) server(scope setup.Scope) (setup.Server, error) {
	binary, err := os.Executable()
	if err != nil {
		return setup.Server{}, fmt.Errorf("cannot tell where this program is: %w", err)
	}
	// A package manager's link outlives the versioned file that it points to. A project's
	// file is shared with people whose tend is elsewhere; a user's host may lack their PATH.
	if link, same, _ := setup.Resolves("tend", binary); same {
		if binary = link; scope == setup.Project {
			binary = "tend"
		}
	}
	server := setup.Server{Command: binary, Windows: runtime.GOOS == "windows"}
	if a.remote() {
		server.Flags = append(server.Flags, "--host", a.hostName())
	}
	if workspace := a.workspace; workspace != "" {
		if !a.remote() {
			workspace = tend.ResolveWorkspace(workspace)
		}
		server.Flags = append(server.Flags, "--workspace", workspace)
	}
	// Some hosts pass their servers hardly any variables.
	if dir := os.Getenv(home.Variable); dir != "" {
		dir, err = filepath.Abs(dir)
		server.Env = map[string]string{home.Variable: dir}
	}
	return server, err
}

// printSetup keeps the files' names off stdout, so that it can be pasted or piped.
func (a *app) printSetup(changes []setup.Change) error {
	if a.json {
		files := []map[string]string{}
		for _, change := range changes {
			files = append(files, map[string]string{"path": change.Path, "text": string(change.Text)})
		}
		return a.printJSON(files)
	}
	for _, change := range changes {
		a.notef("for %s:", change.Path)
		if _, err := a.stdout.Write(change.Text); err != nil {
			return err
		}
	}
	return nil
}

func (a *app) reportSetup(host setup.Host, request setup.Request, changes []setup.Change) error {
	for _, change := range changes {
		var err error
		switch {
		case change.Needed() && request.Remove:
			err = a.printf("Removed tend from %s", change.Path)
		case change.Needed():
			err = a.printf("Added tend to %s", change.Path)
		case !request.Remove:
			err = a.printf("%s already has tend", change.Path)
		}
		if err != nil {
			return err
		}
	}
	changed := slices.ContainsFunc(changes, setup.Change.Needed)
	switch {
	case request.Remove:
		if !changed {
			a.notef("nothing to remove from %s's %s settings", host.Title, request.Scope)
		}
		for _, scope := range []setup.Scope{setup.User, setup.Project} {
			if path, command, _ := host.Command(scope, request.Dir); command != nil && !request.Hooks {
				a.notef("%s still has tend; remove that with --scope %s", path, scope)
			}
		}
	case changed:
		_, command, _ := host.Command(request.Scope, request.Dir) // it has just been written
		if setup.Adopts(command) {
			a.notef("what the agent leaves running through %s's own shell now shows in tend ps, and is stopped after the session has ended; "+
				"tend keep NAME spares one, and --no-adopt turns this off", host.Title)
		}
		if setup.Inherits(command) {
			a.notef("commands get all of your variables, as in %s's own shell; --inherit-env=false in the entry turns this off", host.Title)
		}
		for _, note := range host.Notes {
			a.notef("%s", note)
		}
		a.notef("next, %s", host.Next)
		if request.Hooks && host.HooksNext != "" {
			a.notef("%s", host.HooksNext)
		}
	}
	return nil
}
