package mcpserver

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tend/tend/api"
)

type outputArguments struct {
	Name    string        `arg:"name"`
	Names   []string      `arg:"names" doc:"Several, merged by time. Default: all."`
	Since   api.Duration  `arg:"since_seconds" doc:"Read the last N seconds. Keeps your place."`
	Wait    *api.Duration `arg:"wait_seconds" doc:"Wait this long for a line that passes the filter. Default 0."`
	Filter  string        `arg:"filter" doc:"Only lines that match this RE2 regex."`
	Exclude bool          `arg:"filter_exclude" doc:"Only lines that do not."`
	Cursor  *int64        `arg:"cursor" doc:"Read from this position, as a reply or a gap gave it. Keeps your place."`
	Tail    int           `arg:"tail" doc:"Read the last N lines that pass the filter. Keeps your place."`
	Screen  *bool         `arg:"screen" doc:"A terminal's rendered screen; the default for a full-screen program."`
	budget
}

func (a *outputArguments) run(ctx context.Context, c *call) error {
	if a.Name != "" && !slices.Contains(a.Names, a.Name) {
		a.Names = append(a.Names, a.Name)
	}
	if len(a.Names) != 1 || a.Since > 0 {
		return a.runMerged(ctx, c)
	}
	result, err := c.lease.Read(ctx, api.ReadRequest{
		Name:     a.Names[0],
		Wait:     c.wait(a.Wait, 0),
		Filter:   a.Filter,
		Exclude:  a.Exclude,
		Cursor:   a.Cursor,
		Tail:     a.Tail,
		MaxBytes: a.MaxBytes,
		Screen:   a.Screen,
	})
	if err != nil {
		return err
	}
	c.read(result)
	return nil
}

type inputArguments struct {
	Name string        `arg:"name,required"`
	Text *scalar       `arg:"text" doc:"Followed by Enter unless keys is given."`
	Keys []string      `arg:"keys" doc:"Pressed after text: Enter, Tab, Escape, Up, C-c, C-d, one character..."`
	EOF  bool          `arg:"eof" doc:"Then end its input."`
	Wait *api.Duration `arg:"wait_seconds" doc:"Longest wait for the answer. Default 5."`
	budget
}

func (a *inputArguments) run(ctx context.Context, c *call) error {
	if a.Text == nil && len(a.Keys) == 0 && !a.EOF {
		return errors.New("there is nothing to type; pass text, keys or eof")
	}
	result, err := c.lease.Input(ctx, api.InputRequest{
		Name:     a.Name,
		Text:     (*string)(a.Text),
		Keys:     a.Keys,
		EOF:      a.EOF,
		Wait:     c.wait(a.Wait, api.Duration(5*time.Second)),
		MaxBytes: a.MaxBytes,
	})
	if err != nil {
		return err
	}
	c.read(result)
	return nil
}

func (c *call) read(result api.Result) {
	c.delivery = result.Delivery
	c.field("name", result.Process.Name)
	c.status(result.Process)
	c.woke(result.Woke)
	c.findings(result.Report)
}

type waitArguments struct {
	Names        []string      `arg:"names" doc:"Default: all of your live processes."`
	Until        string        `arg:"until" enum:"exit ready settled input quiet event" doc:"settled: watchers have rebuilt. input: it prompts. quiet: output pauses. event: any."`
	Pattern      string        `arg:"pattern" doc:"Wake on a line that matches this RE2 regex, unread lines included."`
	Cursor       *int64        `arg:"cursor,signed" doc:"Look for pattern from this position; -1 for from now."`
	MinCompleted int           `arg:"min_completed" doc:"How many of them must get there. Default 1."`
	Wait         *api.Duration `arg:"wait_seconds" doc:"Default 45, or what your host allows."`
	budget
	// Name is what the other tools call it. Ignored, it would turn a wait for one process into a wait for any.
	Name string `arg:"name,unlisted"`
}

func (a *waitArguments) run(ctx context.Context, c *call) error {
	if len(a.Names) == 0 && a.Name != "" {
		a.Names = []string{a.Name}
	}
	result, err := c.lease.Wait(ctx, api.WaitRequest{
		Names:        a.Names,
		Until:        api.Woke(a.Until),
		Pattern:      a.Pattern,
		Cursor:       a.Cursor,
		MinCompleted: a.MinCompleted,
		Wait:         c.wait(a.Wait, c.host.patience),
		MaxBytes:     a.MaxBytes,
	})
	if err != nil {
		return err
	}
	c.delivery = result.Delivery
	c.woke(result.Woke)
	c.fieldIf("verdict", string(result.Verdict))
	if len(result.Reports) == 0 {
		return nil
	}
	first := result.Reports[0]
	c.field("name", first.Process.Name)
	c.status(first.Process)
	if api.Woke(a.Until) == api.WokeReady {
		c.readiness(first.Process)
	}
	c.findings(first)
	c.others(result.Reports[1:], a.budget)
	return nil
}

// also adds a further process of a wait as one line, so that no key of the header comes twice.
func (r *reply) also(report api.Report) {
	p := report.Process
	var facts reply
	facts.fieldIf("verdict", string(p.Verdict))
	facts.status(p)
	if p.Ready && !p.State.Ended() {
		facts.readiness(p)
	}
	facts.place(report.Output)
	r.field("also", fmt.Sprintf("%s (%s)", p.Name, strings.Join(facts.header, "; ")))
	for _, note := range report.Notes {
		r.note(p.Name + ": " + note)
	}
	if report.Output != nil && report.Output.Text != "" {
		r.section("output of "+p.Name, report.Output.Text)
	}
}
