package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tend/tend"
	"github.com/tend/tend/api"
)

// onProcess completes a verb whose first argument names a process.
func (a *app) onProcess(cmd *cobra.Command, run func(ctx context.Context, c *tend.Client, name string) error) *cobra.Command {
	if cmd.Args == nil {
		cmd.Args = arguments("NAME")
	}
	cmd.ValidArgsFunction = func(cmd *cobra.Command, args []string, prefix string) ([]cobra.Completion, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return a.completeNames(cmd, args, prefix)
	}
	a.everywhereFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		c, names, err := a.targets(cmd.Context(), args[:1])
		if err != nil {
			return err
		}
		return run(cmd.Context(), c, names[0])
	}
	return cmd
}

// targets returns the client, and what to call the named processes in requests.
// The daemon looks a name up in one workspace, so under --everywhere each becomes an id.
func (a *app) targets(ctx context.Context, names []string) (*tend.Client, []string, error) {
	c, err := a.client(ctx)
	if err != nil || !a.everywhere || len(names) == 0 {
		return c, names, err
	}
	list, err := c.List(ctx, api.ListRequest{All: true, Everywhere: true})
	if err != nil {
		return nil, nil, err
	}
	ids := make([]string, len(names))
	for i, name := range names {
		if ids[i], err = idOf(name, list.Processes); err != nil {
			return nil, nil, err
		}
	}
	return c, ids, nil
}

// idOf picks the one live process of a name, else its newest ended one.
func idOf(name string, oldestFirst []api.Process) (string, error) {
	var id string
	var live []string
	for _, p := range oldestFirst {
		if p.ID == name {
			return p.ID, nil
		}
		if p.Name == name && (len(live) == 0 || !p.State.Ended()) {
			id = p.ID
		}
		if p.Name == name && !p.State.Ended() {
			live = append(live, p.ID+" in "+p.Workspace)
		}
	}
	switch {
	case id == "":
		return "", fmt.Errorf("no workspace has a process named %q; see tend ps --all --everywhere", name)
	case len(live) > 1:
		return "", fmt.Errorf("%q is live in several workspaces; use one of its ids: %s", name, strings.Join(live, ", "))
	default:
		return id, nil
	}
}

// completeNames offers the workspace's processes. A press of Tab neither starts
// a daemon nor logs in anywhere.
func (a *app) completeNames(cmd *cobra.Command, given []string, prefix string) ([]cobra.Completion, cobra.ShellCompDirective) {
	const directive = cobra.ShellCompDirectiveNoFileComp
	if a.remote() {
		return nil, directive
	}
	a.noStart = true
	c, err := a.client(cmd.Context())
	if err != nil {
		return nil, directive
	}
	list, err := c.List(cmd.Context(), api.ListRequest{Everywhere: a.everywhere})
	if err != nil {
		return nil, directive
	}
	var names []cobra.Completion
	for _, p := range list.Processes {
		if strings.HasPrefix(p.Name, prefix) && !slices.Contains(given, p.Name) && api.OneLine(p.Name) == p.Name {
			names = append(names, cobra.CompletionWithDesc(p.Name, string(p.State)+": "+api.OneLine(p.Command)))
		}
	}
	return names, directive
}

func distinct(words []string) (kept []string) {
	for _, word := range words {
		if !slices.Contains(kept, word) {
			kept = append(kept, word)
		}
	}
	return kept
}
