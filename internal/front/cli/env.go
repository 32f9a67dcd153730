package cli

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tend/tend"
	"github.com/tend/tend/api"
)

func envCommand(a *app) *cobra.Command {
	var request api.ProjectRequest
	cmd := &cobra.Command{
		Use:   "env [NAME]",
		Short: "Print a project's environment for a shell",
		Long: `Print what the project adds to the environment, as commands for a POSIX shell:
its .env, the env of its tend.toml, and each TEND_PORT_ and TEND_URL_ variable.
With a NAME, add that process's own. Secrets are printed as they are.
With --json, print one object of names and values.`,
		Example: `  eval "$(tend env)" && psql "$DATABASE_URL"
  tend env web --json`,
		Args:              arguments("[NAME]"),
		ValidArgsFunction: a.completeDeclared(&request.File),
		RunE: a.withClient(func(ctx context.Context, c *tend.Client, names []string) error {
			request.Names = names
			project, err := tend.Stack{Client: c}.Env(ctx, request)
			if err != nil {
				return err
			}
			if a.notes(project.Notes); a.json {
				return a.printJSON(project.Env)
			}
			return printExports(&a.console, project.Env)
		}),
	}
	projectFileFlag(cmd, &request.File)
	cmd.Flags().StringArrayVar(&request.EnvFiles, "env-file", nil, "read variables from `FILE`, in place of the project's .env")
	return cmd
}

func printExports(c *console, env map[string]string) error {
	const letters, digits = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_", "0123456789"
	var script strings.Builder
	for _, name := range slices.Sorted(maps.Keys(env)) {
		if strings.Trim(name, letters+digits) != "" || strings.IndexAny(name, digits) == 0 {
			c.notef("%q is left out, since no shell takes that name; tend run --project-env passes it on", name)
			continue
		}
		line := fmt.Sprintf("export %s=%s", name, api.ShellWord(env[name]))
		if isTerminal(c.stdout) {
			line = api.OneLine(line) // only a shell needs its control characters
		}
		script.WriteString(line + "\n")
	}
	_, err := c.stdout.WriteString(script.String())
	return err
}
