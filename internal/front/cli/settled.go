package cli

import (
	"errors"

	"github.com/tend/tend/api"
)

// statusUnknown ends a wait until settled that has neither passed nor failed.
const statusUnknown = 3

// settledProcess is a process with its cycle's output, as --json prints it.
type settledProcess struct {
	api.Process
	Output string   `json:"output"`
	Notes  []string `json:"notes,omitempty"`
}

// reportSettled prints each watcher's verdict and its cycle's output.
func reportSettled(a *app, request api.WaitRequest, result api.WaitResult) error {
	var all []settledProcess
	for _, report := range result.Reports {
		p := settledProcess{Process: report.Process, Notes: report.Notes}
		if report.Output != nil {
			p.Output = report.Output.Text
		}
		if all = append(all, p); a.json {
			continue
		}
		if err := a.printf("%s: verdict: %s", p.Name, p.Verdict); err != nil {
			return err
		}
		printOutput(a.stdout, report.Output)
		a.notes(report.Notes)
	}
	if a.json {
		if err := a.printJSON(all); err != nil {
			return err
		}
	}
	switch {
	case result.Woke == api.WokeInterrupted:
		return errors.New("the wait was released by tend interrupt")
	case result.Woke == api.WokeTimeout:
		return timedOutf("the wait ran out after %v", request.Wait)
	case result.Verdict == api.VerdictPass:
		return nil
	case result.Verdict == api.VerdictFail:
		return exitStatus(statusFailed)
	default:
		return exitStatus(statusUnknown)
	}
}
