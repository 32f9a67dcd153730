package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tend/tend"
	"github.com/tend/tend/api"
)

func showCommand(a *app) *cobra.Command {
	return a.onProcess(&cobra.Command{
		Use:   "show NAME",
		Short: "Show one process with its tree, ports, CPU and memory",
		Long: `Show all that is known of one process, but for its environment. If no live
process has NAME, this is the last that had it. An id works from any workspace.`,
		Example: `  tend show web
  tend show web --json | jq '.ports[0]'`,
	}, func(ctx context.Context, c *tend.Client, name string) error {
		detail, err := c.Show(ctx, name)
		if err != nil {
			return err
		}
		if a.json {
			detail.Tree = orEmpty(detail.Tree)
			return a.printJSON(detail)
		}
		if err := a.printFacts(detail.Process); err != nil || len(detail.Tree) == 0 {
			return err
		}
		fmt.Fprintln(a.stdout)
		return a.printTree(detail.Tree)
	})
}

func (a *app) printFacts(p api.Process) error {
	t := a.table()
	fact := func(label string, value any) {
		if value != "" && value != 0 {
			t.row(cell{faint, label + ":"}, value)
		}
	}
	fact("name", p.Name)
	fact("id", p.ID)
	fact("state", stateOf(p))
	fact("cause", p.Cause)
	fact("since last run", p.SinceLastRun)
	fact("waiting for", p.WaitingFor)
	fact("health check", p.HealthError)
	fact("kind", p.Kind)
	fact("command", p.Command)
	fact("description", p.Description)
	fact("directory", p.Cwd)
	fact("workspace", p.Workspace)
	fact("owner", p.Owner)
	fact("capability", p.Capability)
	fact("lifetime", p.Lifetime)
	fact("queue", p.Queue)
	fact("pid", p.PID)
	fact("ports", joinNumbers(p.Ports, ", "))
	fact("PORT", p.Port)
	fact("url", p.URL)
	fact("leftovers", joinNumbers(p.Leftovers, ", "))
	fact("restarts", p.Restarts)
	fact("started", localTime(p.StartedAt))
	if p.EndedAt != nil {
		fact("ended", localTime(*p.EndedAt))
	}
	fact("time", runTime(p))
	if p.Usage != nil {
		fact("cpu", fmt.Sprintf("%.1f%%", p.Usage.CPUPercent))
		fact("memory", api.FormatSize(p.Usage.MemoryBytes))
		fact("cpu time", fmt.Sprintf("%.2fs", p.Usage.CPUTime.Std().Seconds()))
		fact("peak memory", api.FormatSize(p.Usage.PeakMemoryBytes))
	}
	for _, monitor := range p.Monitors {
		fact("monitor", describeMonitor(monitor))
	}
	if metadata, err := json.Marshal(p.Metadata); err == nil && len(p.Metadata) > 0 {
		fact("metadata", string(metadata))
	}
	fact("log", p.LogPath)
	return t.print()
}

// printTree indents each member under its parent. One whose parent has gone is a root.
func (a *app) printTree(members []api.Member) error {
	present, children := map[int]bool{}, map[int][]api.Member{}
	for _, m := range members {
		present[m.PID] = true
		children[m.Parent] = append(children[m.Parent], m)
	}
	t := a.table("PID", "CPU", "MEMORY", "COMMAND")
	var add func(m api.Member, depth int)
	add = func(m api.Member, depth int) {
		t.row(m.PID, fmt.Sprintf("%.2fs", m.CPUTime.Std().Seconds()), api.FormatSize(m.MemoryBytes), strings.Repeat("  ", depth)+m.Command)
		for _, child := range children[m.PID] {
			add(child, depth+1)
		}
	}
	for _, m := range members {
		if !present[m.Parent] {
			add(m, 0)
		}
	}
	return t.printFitted()
}
