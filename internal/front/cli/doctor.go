package cli

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/tend/tend"
	"github.com/tend/tend/internal/front/doctor"
)

func doctorCommand(a *app) *cobra.Command {
	var stage string
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check the installation, and which guarantees hold here",
		Long: `Check the binary, the settings, the daemon, the hosts' configurations and the
project's file. Then start a process that detaches and hides, and see whether tend
finds its port, its memory and its prompt, and ends all of it.

The exit status is 1 if a check fails; a warning leaves it 0.`,
		Example:           "  tend doctor",
		Args:              arguments(),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if stage != "" {
				return doctor.Probe(stage)
			}
			if _, err := os.Getwd(); err != nil {
				_ = os.Chdir(os.TempDir()) // the checks start commands, and any directory will do
			}
			binary, checks := "tend", []doctor.Check{}
			dir, err := os.Getwd()
			if !a.remote() && err == nil {
				binary, err = os.Executable()
				checks = doctor.Installation(binary, dir, tend.WorkspaceOf(dir))
			}
			if err != nil {
				return err
			}
			a.workspace = doctor.Workspace()
			c, err := a.client(cmd.Context())
			if err != nil {
				return err
			}
			return a.printChecks(append(checks, doctor.Guarantees(cmd.Context(), c, binary)...))
		},
	}
	cmd.Flags().StringVar(&stage, doctor.ProbeFlag, "", "be the process that doctor starts")
	_ = cmd.Flags().MarkHidden(doctor.ProbeFlag)
	return cmd
}

func (a *app) printChecks(checks []doctor.Check) (err error) {
	styles := map[doctor.Status]style{doctor.OK: green, doctor.Warn: yellow, doctor.Fail: red}
	t, failed := a.table(), 0
	for _, check := range checks {
		t.row(cell{styles[check.Status], string(check.Status)}, check.Name, check.Detail)
		if check.Status == doctor.Fail {
			failed++
		}
	}
	if a.json {
		err = a.printJSON(checks)
	} else {
		err = t.print()
	}
	if failed > 0 {
		return fmt.Errorf("%s failed", count(failed, "check", "checks"))
	}
	return err
}
