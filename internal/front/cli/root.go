// Package cli is the tend command: one file a verb. Only a verb's result is
// written to stdout. It holds no policy; every verb is a call of the Go client.
package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tend/tend/internal/version"
)

// Main runs tend with the given arguments, and returns its exit status.
func Main(args []string) int {
	a := newApp()
	defer a.close()
	root := a.root()
	root.SetArgs(args)
	cmd, err := root.ExecuteContextC(context.Background())
	return a.report(cmd, err)
}

// Root returns the tree of commands, from which the reference and man pages are made.
func Root() *cobra.Command { return newApp().root() }

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use:   "tend",
		Short: "Supervise what AI agents and people leave running",
		Long: `tend keeps one list of everything that agents and people leave running. It knows
when a server is ready, keeps its output, and stops its whole tree. The first
command starts the daemon; there is nothing to set up.

Write a DURATION as 90s, 10m or 2h, and a SIZE as 64M or 1GB; a plain number is
seconds or bytes. tend exits with 1 on a failure, 2 on a wrong command line, and
124 when a wait runs out.`,
		Example: `  tend start --name web --ready-port 0 -- npm run dev
  tend logs web -f
  tend stop web`,
		Version:       version.String(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error { return checkOneHost(a, cmd) }
	root.SetIn(a.stdin)
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	root.SetFlagErrorFunc(flagError)
	root.CompletionOptions.DisableDefaultCmd = true

	flags := root.PersistentFlags()
	flags.BoolVar(&a.json, "json", false, "print JSON: one value, or one a line for a stream")
	flags.StringVarP(&a.workspace, "workspace", "w", "", "use the names of this `WORKSPACE` (default: the git worktree, else this directory)")
	flags.StringArrayVar(&a.hosts, "host", nil, "work on another `HOST`: ssh://user@box, docker://NAME, k8s://NAMESPACE/POD, exec:COMMAND or local (default: $TEND_HOST)")

	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, cmd := range commands {
			cmd.GroupID = title
			root.AddCommand(cmd)
		}
	}
	group("Start and stop", startCommand(a), runCommand(a), stopCommand(a), restartCommand(a), resumeCommand(a), keepCommand(a), pruneCommand(a))
	group("Look and wait", uiCommand(a), psCommand(a), topCommand(a), queueCommand(a), showCommand(a), logsCommand(a), waitCommand(a), monitorCommand(a), eventsCommand(a), metricsCommand(a))
	group("Step in", sendCommand(a), attachCommand(a), backgroundCommand(a), frontCommand(a), interruptCommand(a))
	group("Agents", mcpCommand(a), hookCommand(a), agentCommand(a), notificationsCommand(a))
	group("Projects and set-up", upCommand(a), downCommand(a), envCommand(a), setupCommand(a), doctorCommand(a))
	group("tend itself", daemonCommand(a), serveCommand(a), versionCommand(a), completionCommand(a), bridgeCommand(a))
	root.SetHelpCommand(helpCommand())
	root.SetHelpCommandGroupID("tend itself")
	classifyMisuse(root)
	return root
}

// helpCommand stands in for cobra's own, which succeeds for an unknown command.
func helpCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "help [COMMAND]",
		Short: "Explain a command",
		RunE: func(cmd *cobra.Command, args []string) error {
			topic, rest, err := cmd.Root().Find(args)
			if err == nil {
				err = knownCommand(topic, rest)
			}
			if err != nil {
				return misusef("%w", err)
			}
			topic.InitDefaultHelpFlag()
			return topic.Help()
		},
	}
}

// classifyMisuse makes every complaint about arguments a misuse, and has a
// command that only holds others refuse an unknown one, where cobra would print
// help and succeed.
func classifyMisuse(cmd *cobra.Command) {
	if !cmd.Runnable() {
		cmd.Args = knownCommand
		cmd.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
	}
	if check := cmd.Args; check != nil {
		cmd.Args = func(cmd *cobra.Command, args []string) error {
			err := check(cmd, args)
			if err == nil {
				err = errors.Join(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
			}
			if err != nil {
				return misusef("%w", err)
			}
			return nil
		}
	}
	for _, child := range cmd.Commands() {
		classifyMisuse(child)
	}
}

func knownCommand(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	cmd.SuggestionsMinimumDistance = 2
	if near := cmd.SuggestionsFor(args[0]); len(near) > 0 {
		return fmt.Errorf("unknown command %q; did you mean %s?", args[0], strings.Join(near, " or "))
	}
	return fmt.Errorf("unknown command %q", args[0])
}

// flagError points to "--" where an unknown flag may have been meant for the user's command.
func flagError(cmd *cobra.Command, err error) error {
	if strings.Contains(cmd.Use, "-- COMMAND") && cmd.Flags().NArg() > 0 {
		return misusef("%w; put -- before the command", err)
	}
	return misusef("%w", err)
}

// arguments checks that there is one argument for each word, as in the usage
// line. A word in brackets may be left out, and one that ends in "..." repeated.
func arguments(words ...string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		for i, word := range words {
			if i >= len(args) && !strings.HasPrefix(word, "[") {
				return fmt.Errorf("%s is missing", strings.TrimSuffix(word, "..."))
			}
			repeated := strings.Contains(word, "...")
			if i < len(args) && strings.Contains(word, "NAME") && (args[i] == "" || repeated && slices.Contains(args[i:], "")) {
				return errors.New("NAME is empty")
			}
			if repeated {
				return nil
			}
		}
		if len(args) > len(words) {
			return fmt.Errorf("unexpected argument %q", args[len(words)])
		}
		return nil
	}
}
