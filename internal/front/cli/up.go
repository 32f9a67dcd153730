package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tend/tend"
	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/project"
)

func upCommand(a *app) *cobra.Command {
	var request api.UpRequest
	var detach, dryRun, together bool
	cmd := &cobra.Command{
		Use:   "up [-f FILE] [-d] [--dry-run] [NAME...]",
		Short: "Start the processes of a Procfile or tend.toml",
		Long: `Start a project's processes, or the named ones with what they depend on, and show
their output, each line with its process's name. One that is already live is
taken as it is. The whole file is checked before anything starts.

Each process gets the variables of .env, and a PORT: 5000, 5100 and so on. If
another worktree has those, the project moves to a free range, and keeps it.

Ctrl-C stops what this command started. When one process ends the others go on;
up returns once all have ended, with 1 if any of them failed.`,
		Example: `  tend up
  tend up -d web
  tend up -f Procfile.dev --dry-run`,
		Args:              arguments("[NAME...]"),
		ValidArgsFunction: a.completeDeclared(&request.File),
	}
	flags := cmd.Flags()
	projectFileFlag(cmd, &request.File)
	flags.BoolVarP(&detach, "detach", "d", false, "return once all are ready, and leave them running")
	flags.BoolVar(&dryRun, "dry-run", false, "check the project and print what would start; only --json shows variables' values")
	flags.BoolVar(&together, "stop-on-exit", false, "stop the others when one process ends, as foreman does, unless it is a oneshot that succeeded")
	flags.StringArrayVar(&request.EnvFiles, "env-file", nil, "read variables from `FILE`, in place of the project's .env")
	flags.VarP(parsed(&request.Port, wholeNumber(math.MaxUint16)), "port", "p", "begin PORT at `N`, now and from now on")
	wait := defaultReadyWait
	flags.Var(durationFlag(&wait), "wait", "with -d, wait up to `DURATION` for all to be ready; 0 returns at once")
	cmd.MarkFlagsMutuallyExclusive("detach", "stop-on-exit")
	cmd.RunE = a.withClient(func(ctx context.Context, c *tend.Client, names []string) error {
		switch request.Names = names; {
		case dryRun:
			return a.planUp(ctx, c, request.ProjectRequest)
		case detach:
			request.Keep, request.Wait = true, wait
			return a.upDetached(ctx, c, request)
		default:
			return a.upAttached(ctx, c, request, together)
		}
	})
	return cmd
}

// completeDeclared reads the file itself, since a press of Tab must not start a daemon.
func (a *app) completeDeclared(file *string) cobra.CompletionFunc {
	return func(*cobra.Command, []string, string) ([]cobra.Completion, cobra.ShellCompDirective) {
		dir, _ := os.Getwd()
		nearest, _ := project.Find(dir, tend.WorkspaceOf(dir))
		p, err := project.Load(cmp.Or(*file, nearest))
		if err != nil || a.remote() {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return p.Names(), cobra.ShellCompDirectiveNoFileComp
	}
}

func (a *app) planUp(ctx context.Context, c *tend.Client, request api.ProjectRequest) error {
	plan, err := c.PlanUp(ctx, request)
	if err != nil {
		return err
	}
	if a.notes(plan.Notes); a.json {
		return a.printJSON(plan.Processes)
	}
	t := a.table("NAME", "PORT", "DIRECTORY", "COMMAND")
	variables := map[string]string{}
	for _, p := range plan.Processes {
		t.row(p.Name, p.Env["PORT"], p.Cwd, p.Command)
		maps.Copy(variables, p.Env)
	}
	if err := t.print(); err != nil {
		return err
	}
	return a.printf("%s sets %s", plan.File, strings.Join(slices.Sorted(maps.Keys(variables)), ", "))
}

func (a *app) upDetached(ctx context.Context, c *tend.Client, request api.UpRequest) error {
	up, err := c.Up(ctx, request)
	if err != nil {
		return err
	}
	a.notes(up.Notes)
	for _, name := range up.Done {
		a.notef("%q has been run for this stack, and is not run again unless it is named", name)
	}
	return reportStarts(a, up.Results, "tend down")
}

// reportStarts prints several starts, and fails unless all came up. undo is the verb that stops them.
func reportStarts(a *app, results []api.Result, undo string) error {
	var processes []api.Process
	var failed, late []string
	for _, result := range results {
		p := result.Process
		processes = append(processes, p)
		switch result.Outcome {
		case api.StartFailed, api.StartNeedsInput:
			failed = append(failed, p.Name)
		case api.StartNotYet:
			late = append(late, p.Name)
		default:
			result.Output = nil
		}
		if result.Output != nil {
			for line := range strings.Lines(result.Output.Text) {
				fmt.Fprintf(a.stderr, "%s | %s\n", api.OneLine(p.Name), strings.TrimSuffix(line, "\n"))
			}
		}
		a.notes(result.Notes)
	}
	err := a.printEach(processes)
	switch {
	case len(failed) > 0:
		return fmt.Errorf("%s did not come up; see tend logs, and %s to stop the rest", strings.Join(failed, ", "), undo)
	case len(late) > 0:
		return timedOutf("%s: not ready yet, and still live; see tend logs, wait longer with --wait, or run %s", strings.Join(late, ", "), undo)
	}
	return err
}

// upAttached starts the project under a lease, so that it ends with us however we end.
func (a *app) upAttached(ctx context.Context, c *tend.Client, request api.UpRequest, together bool) error {
	lease, err := a.foregroundLease(ctx, c)
	if err != nil {
		return err
	}
	defer lease.Close()
	up, err := lease.Up(ctx, request)
	if err != nil {
		return err
	}
	a.notes(up.Notes)
	return newStack(a, c, up, together).run(ctx)
}

// noteDeclared follows a list with what is not running: the project's processes, and servers that could be resumed.
func noteDeclared(ctx context.Context, a *app, c *tend.Client, listed []api.Process) {
	if !slices.ContainsFunc(listed, func(p api.Process) bool { return !p.State.Ended() }) {
		resumable, _ := tend.Stack{Client: c}.Resume(ctx, api.ResumeRequest{DryRun: true, Everywhere: a.everywhere}) // the list is whole without it
		if n := len(resumable.Results); n > 0 {
			a.notef("%s ended when tend or the machine stopped; see tend resume --dry-run", count(n, "server", "servers"))
			return
		}
	}
	if a.everywhere {
		return
	}
	declared, _ := tend.Stack{Client: c}.Declared(ctx, api.ProjectRequest{}) // likewise
	var entries []string
	for _, p := range declared.Processes {
		if p.Oneshot {
			entries = append(entries, p.Name)
		} else {
			entries = append(entries, fmt.Sprintf("%s (PORT %d)", p.Name, p.Port))
		}
	}
	if a.notes(declared.Notes); len(entries) > 0 {
		a.notef("declared in %s and not running: %s; tend up starts them", filepath.Base(declared.File), strings.Join(entries, ", "))
	}
}

func portOrAuto(text string) (string, error) {
	if port, err := strconv.ParseUint(text, 10, 16); text != api.PortAuto && (err != nil || port == 0) {
		return "", errors.New("write auto, or a number from 1 to 65535")
	}
	return text, nil
}
