package doctor

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/tend/tend"
	"github.com/tend/tend/api"
)

// checkWorktrees warns of each removed worktree that still has live processes.
func checkWorktrees(ctx context.Context, c *tend.Client) (checks []Check) {
	list, err := c.List(ctx, api.ListRequest{Everywhere: true})
	if err != nil {
		return []Check{checkf("worktrees", Fail, "%v", err)}
	}
	names := map[string][]string{}
	for _, p := range list.Processes {
		if p.WorkspaceRemoved {
			names[p.Workspace] = append(names[p.Workspace], p.Name)
		}
	}
	for _, workspace := range slices.Sorted(maps.Keys(names)) {
		checks = append(checks, checkf("worktrees", Warn, "%s has been removed, but still runs %s; tend stop --all -w %s ends that",
			workspace, strings.Join(names[workspace], ", "), api.ShellWord(workspace)))
	}
	return checks
}
