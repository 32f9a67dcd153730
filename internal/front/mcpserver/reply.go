package mcpserver

import (
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/tend/tend/api"
)

// A reply is a header of single lines, then sections of a program's own text.
// Nothing that a program prints or a caller names can add a line to the header.
type reply struct {
	header []string
	body   []byte
}

func (r *reply) line(text string) { r.header = append(r.header, api.OneLine(text)) }

func (r *reply) field(key string, value any) { r.line(key + ": " + fmt.Sprint(value)) }

// fieldIf adds a field unless it is empty.
func (r *reply) fieldIf(key, value string) {
	if value != "" {
		r.field(key, value)
	}
}

func (r *reply) note(notes ...string) {
	for _, note := range notes {
		r.field("note", note)
	}
}

// section adds text under a title. The last section's text is left exactly as it is.
func (r *reply) section(title, text string) {
	if n := len(r.body); n > 0 && r.body[n-1] != '\n' {
		r.body = append(r.body, '\n')
	}
	r.body = append(r.body, "--- "+api.OneLine(title)+" ---\n"...)
	r.body = append(r.body, strings.ToValidUTF8(text, "\ufffd")...)
}

func (r *reply) String() string {
	header := strings.Join(r.header, "\n")
	if len(r.body) == 0 {
		return header
	}
	return header + "\n" + string(r.body)
}

// status adds where a process stands, leaving out whatever is as usual.
func (r *reply) status(p api.Process) {
	r.field("state", p.State)
	if exit := p.Exit; exit != nil {
		if exit.Code != nil {
			r.field("exit_code", *exit.Code)
		}
		r.cause(*exit)
	}
	r.condition(p)
}

// cause adds why a run ended, beyond its exit code.
func (r *reply) cause(exit api.Exit) {
	r.fieldIf("signal", exit.Signal)
	r.fieldIf("reason", string(exit.Reason))
	r.fieldIf("by", exit.By)
	r.fieldIf("error", exit.Error)
}

// condition adds what about a process may need the agent's attention.
func (r *reply) condition(p api.Process) {
	r.fieldIf("waiting_for", p.WaitingFor)
	r.fieldIf("cause", p.Cause)
	r.fieldIf("since_last_run", p.SinceLastRun)
	if p.WaitingForInput != api.NotWaiting {
		r.field("waiting_for_input", p.WaitingForInput)
	}
	if p.HiddenInput {
		r.field("hidden_input", true)
	}
	if p.Healthy != nil && !*p.Healthy {
		r.field("healthy", false)
	}
	if p.Restarts > 0 {
		r.field("restarts", p.Restarts)
	}
	r.fieldIf("leftovers", numbers(p.Leftovers))
}

func (r *reply) readiness(p api.Process) {
	r.field("ready", p.Ready)
	r.fieldIf("ports", numbers(p.Ports))
}

// place adds where a report's output ends.
func (r *reply) place(output *api.Output) {
	if output == nil {
		return
	}
	r.field("cursor", output.Cursor)
	if output.More {
		r.field("more", true)
	}
	if output.Screen {
		r.field("screen", true)
	}
}

// findings adds a report's cursor, notes and output.
func (r *reply) findings(report api.Report) {
	r.place(report.Output)
	r.note(report.Notes...)
	if report.Output != nil {
		r.section("output", report.Output.Text)
	}
}

func numbers(all []int) string {
	texts := make([]string, len(all))
	for i, n := range all {
		texts[i] = strconv.Itoa(n)
	}
	return strings.Join(texts, ", ")
}

func seconds(d api.Duration) string { return strconv.FormatFloat(d.Std().Seconds(), 'f', -1, 64) }

func timestamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }

// cut returns at most limit bytes of text, ending between characters.
func cut(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	for limit > 0 && !utf8.RuneStart(text[limit]) {
		limit--
	}
	return text[:limit]
}

// shorten is cut, with a mark where anything is left out.
func shorten(text string, limit int) string {
	if kept := cut(text, limit); len(kept) < len(text) {
		return kept + "…"
	}
	return text
}
