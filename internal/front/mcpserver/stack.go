package mcpserver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/tend/tend"
	"github.com/tend/tend/api"
)

const (
	// maxStackLines bounds how many processes of a project get a line, and maxStackText the command in one.
	maxStackLines, maxStackText = 30, 80
	// maxStackOutputs is how many of those that did not come up show their output. They share the budget.
	maxStackOutputs = 3
)

// address adds how a process is reached.
func (r *reply) address(p api.Process) {
	if p.Port != 0 {
		r.field("port", p.Port)
	}
	r.fieldIf("url", p.URL)
}

// declared ends a list with the project's processes that are not running, so that a model does not start its own.
// It takes about room bytes at most.
func (c *call) declared(ctx context.Context, room int) {
	list, _ := tend.Stack{Client: c.lease.Client}.Declared(ctx, api.ProjectRequest{}) // the list is whole without it
	c.note(list.Notes...)
	if c.resumable(ctx, list.Processes); len(list.Processes) == 0 {
		return
	}
	c.line("")
	c.line(fmt.Sprintf("Declared in %s and not running; process_start with project: true starts all, and with only a name, one:", filepath.Base(list.File)))
	shown := list.Processes[:min(len(list.Processes), maxStackLines)]
	rest := fit(&c.reply, room-c.size(), shown, func(r *reply, p api.Declared) {
		facts := fmt.Sprint("port ", p.Port)
		if p.Oneshot {
			facts = "oneshot"
		}
		if p.URL != "" {
			facts += ", " + p.URL
		}
		r.line(fmt.Sprintf("- %s (%s): %s", p.Name, facts, shorten(p.Command, maxStackText)))
	})
	if left := len(list.Processes) - len(shown) + len(rest); left > 0 {
		c.line(fmt.Sprintf("- and %d more, which the file names", left))
	}
}

// resumable names the servers that ended with tend or the machine, other than the declared ones.
func (c *call) resumable(ctx context.Context, declared []api.Declared) {
	ended, _ := tend.Stack{Client: c.lease.Client}.Resume(ctx, api.ResumeRequest{DryRun: true}) // the list is whole without it
	var names []string
	for _, result := range ended.Results {
		if !slices.ContainsFunc(declared, func(p api.Declared) bool { return p.Name == result.Process.Name }) {
			names = append(names, result.Process.Name)
		}
	}
	if len(names) > 0 {
		c.note("these ended when tend or the machine stopped, and process_restart brings each back: " + shorten(strings.Join(names, ", "), maxListedText))
	}
}

// runProject brings a project up, and replies with a line for each process and the output of those that failed.
func (a *startArguments) runProject(ctx context.Context, c *call) error {
	if a.Command != "" || len(a.Env) > 0 {
		return errors.New("project starts what tend.toml or a Procfile declares, as it is declared; leave out either project, or command and env")
	}
	request := api.UpRequest{Keep: a.Keep, Wait: c.wait(a.Wait, c.host.patience), MaxBytes: max(cmp.Or(a.MaxBytes, api.DefaultMaxBytes)/(maxStackOutputs+1), 1)}
	if a.Name != "" {
		request.Names = []string{a.Name}
	}
	request.Dir = a.Cwd
	up, err := c.lease.Up(ctx, request)
	if err != nil {
		return err
	}
	c.delivery = up.Delivery
	down := slices.DeleteFunc(slices.Clone(up.Results), func(result api.Result) bool { return result.Outcome == api.StartUp })
	c.field("project", up.File)
	c.field("ready", len(down) == 0)
	shown := up.Results
	room := max(a.bytes()/2, 2*countRoom)
	line := func(r *reply, result api.Result) { r.line("- " + result.Process.Name + ": " + brief(result)) }
	if len(shown) > maxStackLines || sizeOf(shown, line) > room {
		shown = down[:min(len(down), maxStackLines)]
	}
	shown = shown[:len(shown)-len(fit(&c.reply, room, shown, line))]
	if left := len(up.Results) - len(shown); left > 0 {
		c.line(fmt.Sprintf("- and %d more; see process_list", left))
	}
	if done := fit(&c.reply, room/2, up.Done, func(r *reply, name string) { r.line("- " + name + ": succeeded earlier, not run again") }); len(done) > 0 {
		c.line(fmt.Sprintf("- and %d more that succeeded earlier", len(done)))
	}
	c.note(up.Notes...)
	c.note(a.unusedByProject()...)
	for _, result := range shown {
		for _, note := range result.Notes {
			c.note(result.Process.Name + ": " + note)
		}
	}
	down = slices.DeleteFunc(down, func(result api.Result) bool { return result.Output == nil || result.Output.Text == "" })
	for _, result := range down[:min(len(down), maxStackOutputs)] {
		c.section("output of "+result.Process.Name, result.Output.Text)
	}
	return nil
}

func (a *startArguments) unusedByProject() []string {
	used := []string{"project", "name", "cwd", "keep", "reuse", "project_env", "wait_seconds", "max_bytes"}
	var unused []string
	for _, p := range parametersOf(reflect.TypeFor[startArguments]()) {
		if !slices.Contains(used, p.name) && !reflect.ValueOf(*a).FieldByIndex(p.Index).IsZero() {
			unused = append(unused, p.name)
		}
	}
	if len(unused) == 0 {
		return nil
	}
	return []string{"ignored, since a project starts as its file declares it: " + strings.Join(unused, ", ")}
}

// brief gives a start in a few words, such as "running, ready, port 5000".
func brief(result api.Result) string {
	p := result.Process
	if p.Verdict == api.VerdictUnknown {
		p.Verdict = "" // no watcher has one yet
	}
	words := []string{summary(p)}
	for _, fact := range []struct {
		holds bool
		words string
	}{
		{result.Outcome == api.StartNotYet && p.WaitingFor == "", "not ready yet"},
		{p.WaitingFor != "", p.WaitingFor},
		{len(p.Ports) > 0, "port " + numbers(p.Ports)},
		{p.URL != "", p.URL},
		{result.Reused, "reused"},
		{p.Cause != "", "cause: " + p.Cause},
	} {
		if fact.holds {
			words = append(words, fact.words)
		}
	}
	return shorten(strings.Join(words, ", "), maxListedText)
}

// states gives each process's state in a few words. If that takes more than room, it gives the most urgent, and counts the rest.
func states(reports []api.Report, room int) string {
	var processes []api.Process
	for _, report := range reports {
		processes = append(processes, report.Process)
	}
	state := func(r *reply, p api.Process) { r.line(p.Name + ": " + summary(p)) }
	if sizeOf(processes, state) > room {
		slices.SortStableFunc(processes, byUrgency)
	}
	var r reply
	if rest := fit(&r, room, processes, state); len(rest) > 0 {
		r.line(fmt.Sprintf("%d more, which process_list shows", len(rest)))
	}
	return strings.Join(r.header, "; ")
}

// runMerged reads several processes as one.
func (a *outputArguments) runMerged(ctx context.Context, c *call) error {
	if a.Cursor != nil && (*a.Cursor != 0 || a.Since > 0) || a.Screen != nil && *a.Screen {
		return errors.New("a cursor or a screen belongs to one process; pass one name, and no since_seconds")
	}
	request := api.ReadMergedRequest{Names: a.Names, Since: a.Since, Tail: a.Tail, FromStart: a.Cursor != nil,
		Wait: c.wait(a.Wait, 0), Filter: a.Filter, Exclude: a.Exclude, MaxBytes: a.MaxBytes}
	result, err := tend.Stack{Client: c.lease.Client}.Read(ctx, request)
	if err != nil {
		return err
	}
	c.delivery = result.Delivery
	c.fieldIf("processes", states(result.Reports, min(max(a.bytes()/8, 120), maxListedText)))
	c.woke(result.Woke)
	c.note(result.Notes...)
	var merged strings.Builder
	for _, line := range result.Lines {
		fmt.Fprintf(&merged, "%s | %s\n", api.OneLine(line.Name), line.Text)
	}
	c.section("output", merged.String())
	for _, report := range result.Reports {
		for _, note := range report.Notes {
			c.note(report.Process.Name + ": " + note)
		}
		if report.Output != nil {
			c.section("output of "+report.Process.Name, report.Output.Text)
		}
	}
	return nil
}
