package cli

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/spf13/cobra"

	"github.com/tend/tend"
	"github.com/tend/tend/api"
)

func monitorCommand(a *app) *cobra.Command {
	var request api.MonitorRequest
	cmd := &cobra.Command{
		Use:   "monitor NAME [--filter RE | --off]",
		Short: "Turn matching lines of output into events",
		Long: `Arm a monitor on a process, in place of your earlier one. Lines that match from
now on become events, which tend events prints. With no flags, show the process's
monitors and their latest matches.`,
		Example: `  tend monitor web --filter 'ERROR|panic'
  tend monitor web
  tend monitor web --off`,
		Args: cobra.MatchAll(arguments("NAME"), func(cmd *cobra.Command, _ []string) error {
			tuned := request.Exclude || request.CooldownMS != nil || request.MaxEvents > 0
			if request.Filter == "" && (tuned || cmd.Flags().Changed("filter")) {
				return errors.New("a monitor needs a --filter that is not empty")
			}
			return nil
		}),
	}
	flags := cmd.Flags()
	flags.StringVar(&request.Filter, "filter", "", "announce the lines that match `RE`")
	flags.BoolVar(&request.Exclude, "exclude", false, "announce the lines that do not match instead")
	flags.Var(optional(&request.CooldownMS, func(text string) (int, error) {
		d, err := api.ParseDuration(text)
		return int(min(d.Std().Milliseconds(), math.MaxInt32)), err
	}), "cooldown", "gather matches into one event for `DURATION` after the first (default 1s)")
	flags.Var(parsed(&request.MaxEvents, wholeNumber(math.MaxInt32)), "max-events", "retire the monitor after `N` matching lines")
	flags.BoolVar(&request.Off, "off", false, "remove your monitor")
	cmd.MarkFlagsMutuallyExclusive("filter", "off")
	return a.onProcess(cmd, func(ctx context.Context, c *tend.Client, name string) error {
		if request.Filter == "" && !request.Off {
			detail, err := c.Show(ctx, name)
			if err != nil {
				return err
			}
			return a.printMonitors(detail.Process)
		}
		request.Name = name
		result, err := c.Monitor(ctx, request)
		if err != nil {
			return err
		}
		a.notes(result.Notes)
		return a.printMonitors(result.Process)
	})

}

func (a *app) printMonitors(p api.Process) error {
	if a.json {
		return a.printJSON(p)
	}
	if len(p.Monitors) == 0 {
		return a.printf("%s: no monitors", p.Name)
	}
	for _, monitor := range p.Monitors {
		if err := a.printf("%s: %s", p.Name, describeMonitor(monitor)); err != nil {
			return err
		}
		for _, line := range monitor.Recent {
			if err := a.printf("  %s", line); err != nil {
				return err
			}
		}
	}
	return nil
}

func describeMonitor(m api.MonitorStatus) string {
	verb := "matching"
	if m.Exclude {
		verb = "not matching"
	}
	text := fmt.Sprintf("%s watches for lines %s /%s/: %d so far", m.Owner, verb, m.Filter, m.Total)
	if m.Dropped > 0 {
		text += fmt.Sprintf(", %d dropped", m.Dropped)
	}
	if m.Retired {
		text += ", retired"
	}
	return text
}
