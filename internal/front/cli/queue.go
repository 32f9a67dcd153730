package cli

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/tend/tend"
	"github.com/tend/tend/api"
)

func queueCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:     "queue",
		Aliases: []string{"budget", "queues"},
		Short:   "Show the budget, the queues and who waits",
		Long: `Show how much of the budget is taken, and the jobs of all workspaces that have
or await a place in it or in a named queue. NEEDS is what a job declared, or
what its last runs took.`,
		Example: `  tend queue
  tend queue --json | jq '.waiting | length'`,
		Args:              arguments(),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: a.withClient(func(ctx context.Context, c *tend.Client, _ []string) error {
			budget, err := tend.Budget{Client: c}.Status(ctx)
			if err != nil {
				return err
			}
			if a.json {
				return a.printJSON(budget)
			}
			return printBudget(&a.console, budget)
		}),
	}
}

func frontCommand(a *app) *cobra.Command {
	return a.onProcess(&cobra.Command{
		Use:   "front NAME",
		Short: "Move a waiting job to the front",
		Long: `Make a job that waits for the budget, or in a queue, the next to start. It still
waits until there is room. An id works from any workspace.`,
		Example: "  tend front tests",
	}, func(ctx context.Context, c *tend.Client, name string) error {
		p, err := tend.Budget{Client: c}.MoveToFront(ctx, name)
		if err != nil {
			return err
		}
		return a.printProcess(p)
	})
}

func printBudget(c *console, b api.Budget) error {
	summary := "The budget is turned off."
	if b.Enabled {
		summary = fmt.Sprintf("Memory: %s used and %s claimed, of %s. Cores: %.1f used, of %g.", api.FormatSize(b.UsedMemoryBytes),
			api.FormatSize(b.ClaimedMemoryBytes), api.FormatSize(b.MemoryBytes), b.UsedCPUs, b.CPUs)
	}
	if err := c.printf("%s", summary); err != nil {
		return err
	}
	t := c.table("LINE", "NAME", "OWNER", "TIME", "NEEDS", "STATE", "COMMAND")
	add := func(line string, state cell, jobs []api.Job) {
		for _, job := range jobs {
			t.row(line, job.Name, job.Owner, shortDuration(time.Since(job.Since)), needs(job), cell{state.style, cmp.Or(job.WaitingFor, state.text)}, job.Command)
		}
	}
	running, waiting := cell{green, "running"}, cell{yellow, "waiting"}
	add("budget", running, b.Running)
	add("budget", waiting, b.Waiting)
	for _, q := range b.Queues {
		line := fmt.Sprintf("%s (%d/%d)", q.Name, len(q.Running), q.Width)
		add(line, running, q.Running)
		add(line, waiting, q.Waiting)
	}
	if len(t.rows) == 1 {
		return c.printf("No job has or awaits a place.")
	}
	return t.printFitted()
}

func needs(job api.Job) string {
	switch {
	case job.Time > 0:
		return fmt.Sprintf("%s, %.1f cores, %s", api.FormatSize(job.MemoryBytes), job.CPUs, shortDuration(job.Time.Std()))
	case job.MemoryBytes > 0:
		return api.FormatSize(job.MemoryBytes)
	default:
		return ""
	}
}

// usageHeadings and usageCells are the columns that tend ps --usage adds.
var usageHeadings = []string{"CPU", "CPU-TIME", "MEMORY", "PEAK"}

func usageCells(p api.Process) []any {
	cells := []any{"", "", "", ""}
	if u := p.Usage; u != nil {
		cells[1], cells[3] = fmt.Sprintf("%.1fs", u.CPUTime.Std().Seconds()), api.FormatSize(u.PeakMemoryBytes)
		if u.MemoryBytes > 0 {
			cells[0], cells[2] = fmt.Sprintf("%.0f%%", u.CPUPercent), api.FormatSize(u.MemoryBytes)
		}
	}
	return cells
}
