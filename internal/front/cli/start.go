package cli

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/tend/tend/api"
)

const defaultReadyWait = api.Duration(time.Minute)

func startCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "start [flags] [NAME] [-- COMMAND]",
		Short: "Start a command in the background",
		Long: `Start a command with this shell's environment and directory. It runs until it
ends or is stopped. A single argument after -- is run by /bin/sh; with more, the
program gets each exactly as given. A NAME alone starts the process of that name
in the workspace's Procfile or tend.toml.

With a --ready flag, start waits until the process is ready. It shows the output
and exits with 1 if the process ends or prompts first, and with 124 if the wait
runs out, which leaves the process running.`,
		Example: `  tend start --name web --ready-port 0 -- npm run dev
  tend start --name db --ready-pattern 'ready to accept' --restart on-failure -- postgres -D data
  tend start --name tests --timeout 10m -- 'make && make test'
  tend start --name repl --terminal -- python3`,
	}
	spec := a.specFlags(cmd)
	wait := readyWaitFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		request, err := spec.build()
		if err != nil {
			return err
		}
		c, err := a.client(cmd.Context())
		if err != nil {
			return err
		}
		request.Keep = true
		// A model wants a terminal's first screen; a person will attach.
		if !request.Terminal || !request.Ready.IsZero() || cmd.Flags().Changed("wait") {
			request.Wait = *wait
		}
		result, err := c.Start(cmd.Context(), request)
		if err != nil {
			return err
		}
		return a.reportStart(result, *wait)
	}
	return cmd
}

func readyWaitFlag(cmd *cobra.Command) *api.Duration {
	wait := defaultReadyWait
	cmd.Flags().Var(durationFlag(&wait), "wait", "wait up to `DURATION` for it to be ready; 0 returns at once")
	return &wait
}

// reportStart prints a process that was started, and fails if it did not come up.
func (a *app) reportStart(result api.Result, wait api.Duration) error {
	p := result.Process
	if result.Reused {
		a.notef("%q was already running", p.Name)
	}
	if err := a.printProcess(p); err != nil {
		return err
	}
	var failure error
	switch {
	case result.Outcome == api.StartFailed && p.State == api.Failed:
		failure = fmt.Errorf("%q %s", p.Name, stateOf(p).text)
	case result.Outcome == api.StartFailed:
		failure = fmt.Errorf("%q ended before it was ready: %s", p.Name, stateOf(p).text)
	case result.Outcome == api.StartNeedsInput:
		failure = fmt.Errorf("%q is not ready: it waits for input; answer with tend send or tend attach", p.Name)
	case result.Outcome == api.StartNotYet && result.Woke == api.WokeTimeout:
		failure = timedOutf("%q is not ready after %v, and is still running; see tend logs, or stop it", p.Name, wait)
	case result.Outcome == api.StartNotYet:
		failure = fmt.Errorf("%q is not ready yet: the wait was %s", p.Name, result.Woke)
	}
	if failure != nil {
		printOutput(a.stderr, result.Output)
	}
	a.notes(result.Notes)
	return failure
}
