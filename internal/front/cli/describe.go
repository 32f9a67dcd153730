package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tend/tend/api"
)

// describe gives a process in one line, such as "web: ready (pid 4121, port 5173)".
func describe(p api.Process) string {
	var facts []string
	if p.State == api.Running && p.PID != 0 {
		facts = append(facts, fmt.Sprint("pid ", p.PID))
	}
	if len(p.Ports) == 1 {
		facts = append(facts, "port "+joinNumbers(p.Ports, ""))
	} else if len(p.Ports) > 1 {
		facts = append(facts, "ports "+joinNumbers(p.Ports, ", "))
	}
	if p.Port != 0 && len(p.Ports) == 0 && !p.State.Ended() {
		facts = append(facts, fmt.Sprint("PORT ", p.Port))
	}
	if p.URL != "" && !p.State.Ended() {
		facts = append(facts, p.URL)
	}
	if len(facts) == 0 {
		return p.Name + ": " + stateOf(p).text
	}
	return fmt.Sprintf("%s: %s (%s)", p.Name, stateOf(p).text, strings.Join(facts, ", "))
}

// stateOf gives a process's state in a few words, with what a person would want to act on.
func stateOf(p api.Process) cell {
	state := lookOf(p.Status)
	state.text = cmp.Or(state.text, string(p.State))
	if p.Exit != nil && p.State != api.Running && p.Exit.String() != "" {
		state.text += " (" + p.Exit.String() + ")"
	}
	if p.Kind == api.KindAdopted {
		state.text += ", adopted"
	}
	if p.WaitingFor != "" {
		state.text += " (" + p.WaitingFor + ")"
	}
	if p.Verdict != "" && p.Verdict != api.VerdictUnknown {
		if state.text += ", verdict " + string(p.Verdict); p.Verdict == api.VerdictFail {
			state.style = red
		}
	}
	if len(p.Leftovers) > 0 {
		state = cell{yellow, state.text + ", " + count(len(p.Leftovers), "leftover", "leftovers")}
	}
	if p.WorkspaceRemoved {
		state = cell{yellow, state.text + ", worktree removed"}
	}
	if p.EndsAt != nil && !p.State.Ended() {
		state = cell{yellow, state.text + ", ending in " + shortDuration(time.Until(*p.EndsAt))}
	}
	return state
}

// lookOf gives a status its colour, and its words if the state's own don't say it.
func lookOf(status api.ProcessStatus) cell {
	switch status {
	case api.StatusRunning, api.StatusWatching:
		return cell{style: green}
	case api.StatusReady:
		return cell{green, "ready"}
	case api.StatusMayNeedInput:
		return cell{green, "running, maybe waiting for input"}
	case api.StatusNeedsInput:
		return cell{yellow, "waiting for input"}
	case api.StatusNeedsHiddenInput:
		return cell{yellow, "waiting for hidden input"}
	case api.StatusUnhealthy:
		return cell{red, "unhealthy"}
	case api.StatusPortClosed:
		return cell{red, "running, port closed"}
	case api.StatusSucceeded, api.StatusStopped:
		return cell{style: faint}
	case api.StatusFailed, api.StatusLost:
		return cell{style: red}
	default:
		return cell{style: yellow}
	}
}

// printProcesses writes the table of "tend ps".
func (a *app) printProcesses(processes []api.Process) error {
	if err := processTable(a, processes).printFitted(); err != nil {
		return err
	}
	return printCauses(a, processes)
}

// printCauses writes the causes of failures under a table in a terminal, which cuts the last column short.
func printCauses(a *app, processes []api.Process) error {
	causes := a.table()
	for _, p := range processes {
		if p.Cause != "" {
			causes.row(cell{red, p.Name + ":"}, p.Cause)
		}
	}
	if len(causes.rows) == 0 || sizeOf(a.stdout).Cols == 0 {
		return nil
	}
	fmt.Fprintln(a.stdout)
	return causes.print()
}

func processTable(a *app, processes []api.Process) *table {
	headings := []string{"NAME", "STATE", "PID", "PORTS", "TIME", "OWNER"}
	if a.usage {
		headings = append(headings, usageHeadings...)
	}
	withURLs := slices.ContainsFunc(processes, func(p api.Process) bool { return p.URL != "" })
	if withURLs {
		headings = append(headings, "URL")
	}
	if a.everywhere {
		headings = append(headings, "WORKSPACE")
	}
	t := a.table(append(headings, "COMMAND")...)
	fitted := sizeOf(a.stdout).Cols > 0
	for _, p := range processes {
		var pid string
		if p.PID != 0 && (p.State == api.Running || p.State == api.Stopping) {
			pid = fmt.Sprint(p.PID)
		}
		// Why a start failed, or waits, can fill a line; "tend show" has it.
		if p.Exit != nil {
			exit := *p.Exit
			exit.Error, p.Exit = "", &exit
		}
		if p.WaitingFor = ""; p.Turn != nil {
			p.WaitingFor = fmt.Sprintf("place %d in %s", p.Turn.Place, cmp.Or(p.Turn.Queue, "line for the budget"))
		}
		row := []any{p.Name, stateOf(p), pid, joinNumbers(p.Ports, ","), runTime(p), p.Owner}
		if a.usage {
			row = append(row, usageCells(p)...)
		}
		if withURLs {
			row = append(row, p.URL)
		}
		if a.everywhere {
			row = append(row, p.Workspace)
		}
		last := cmp.Or(p.Command, p.Description, string(p.Kind))
		if p.Cause != "" && !fitted {
			last += "  # " + p.Cause
		}
		t.row(append(row, last)...)
	}
	return t
}

// printProcess writes the result of a verb about one process.
func (a *app) printProcess(p api.Process) error {
	if a.json {
		return a.printJSON(p)
	}
	return a.printf("%s", describe(p))
}

func runTime(p api.Process) string {
	switch {
	case p.StartedAt.IsZero():
		return ""
	case p.EndedAt != nil:
		return shortDuration(p.EndedAt.Sub(p.StartedAt))
	default:
		return shortDuration(time.Since(p.StartedAt))
	}
}

// localTime is empty for a time that isn't known.
func localTime(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.Local().Format(time.DateTime)
}

// shortDuration keeps the two largest units, as in "2m5s" or "3d4h".
func shortDuration(d time.Duration) string {
	const minute, hour, day = 60, 60 * 60, 24 * 60 * 60
	switch s := int(max(d, 0).Seconds()); {
	case s < minute:
		return fmt.Sprintf("%ds", s)
	case s < hour:
		return fmt.Sprintf("%dm%ds", s/minute, s%minute)
	case s < day:
		return fmt.Sprintf("%dh%dm", s/hour, s%hour/minute)
	default:
		return fmt.Sprintf("%dd%dh", s/day, s%day/hour)
	}
}

func joinNumbers(numbers []int, separator string) string {
	texts := make([]string, len(numbers))
	for i, n := range numbers {
		texts[i] = fmt.Sprint(n)
	}
	return strings.Join(texts, separator)
}

// printEach writes the result of a verb about several processes.
func (a *app) printEach(processes []api.Process) error {
	if a.json {
		return a.printJSON(orEmpty(processes))
	}
	for _, p := range processes {
		if err := a.printProcess(p); err != nil {
			return err
		}
	}
	return nil
}
