package mcpserver

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tend/tend/api"
)

// A reply about many processes keeps its usual layout if that fits its budget.
// If not, it puts what matters first, counts the rest, and says how to get it.

// countRoom is kept for the line that counts what is left out.
const countRoom = 160

func (b budget) bytes() int {
	if b.MaxBytes <= 0 {
		return api.DefaultMaxBytes
	}
	return b.MaxBytes
}

func (r *reply) size() int {
	size := len(r.body)
	for _, line := range r.header {
		size += len(line) + 1
	}
	return size
}

// room returns what a reply and its events have left of a budget. It is never
// under a quarter, so that output which fills the budget leaves a short list whole.
func (c *call) room(b budget) int {
	room := b.bytes() - c.size()
	for _, event := range c.delivery.Events {
		room -= len("event: \n") + len(event.String())
	}
	return max(room, b.bytes()/4, 2*countRoom)
}

// fit lays items out, in order, for as long as they fit in room. It returns the others.
func fit[T any](r *reply, room int, items []T, layOut func(*reply, T)) (rest []T) {
	for i, item := range items {
		var part reply
		layOut(&part, item)
		if room -= part.size(); room < 0 {
			return items[i:]
		}
		layOut(r, item)
	}
	return nil
}

// sizeOf returns how many bytes all the items would take.
func sizeOf[T any](items []T, layOut func(*reply, T)) int {
	var all reply
	for _, item := range items {
		layOut(&all, item)
	}
	return all.size()
}

func byUrgency(p, q api.Process) int { return cmp.Compare(q.Status.Urgency(), p.Status.Urgency()) }

// leftOut counts processes by their status, in the order in which those first come.
func (r *reply) leftOut(processes []api.Process, remedy string) {
	var statuses []api.ProcessStatus
	counts := map[api.ProcessStatus]int{}
	for _, p := range processes {
		if counts[p.Status]++; counts[p.Status] == 1 {
			statuses = append(statuses, p.Status)
		}
	}
	parts := make([]string, len(statuses))
	for i, status := range statuses {
		parts[i] = fmt.Sprint(counts[status], " ", status)
	}
	if len(processes) > 0 {
		r.field("left_out", fmt.Sprintf("%d more (%s); %s", len(processes), strings.Join(parts, ", "), remedy))
	}
}

// others adds the further processes of a wait. Output has been read once it is
// in a report, so a report that holds any is never left out.
func (c *call) others(reports []api.Report, b budget) {
	var silent []api.Report
	var speaking reply
	for _, report := range reports {
		if report.Output != nil && report.Output.Text != "" {
			speaking.also(report)
		} else {
			silent = append(silent, report)
		}
	}
	if sizeOf(silent, (*reply).also) <= max(c.room(b)-speaking.size(), b.bytes()/4, 2*countRoom) {
		for _, report := range reports {
			c.also(report)
		}
		return
	}
	for _, report := range reports {
		if report.Output != nil && report.Output.Text != "" {
			c.also(report)
		}
	}
	slices.SortStableFunc(silent, func(a, b api.Report) int { return byUrgency(a.Process, b.Process) })
	var rest []api.Process
	for _, report := range fit(&c.reply, min(c.room(b), b.bytes()/2)-countRoom, silent, (*reply).also) {
		rest = append(rest, report.Process)
	}
	c.leftOut(rest, "process_list names them, and process_output reads each")
}

// entries adds the processes of a list: in full if there is room, else the first few in full and the others in a line each.
func (c *call) entries(processes []api.Process, withID bool, b budget) {
	full := func(r *reply, p api.Process) {
		r.line("")
		r.entry(p, withID)
	}
	room, needed := c.room(b), sizeOf(processes, full)
	if needed <= max(room, b.bytes()/2) {
		fit(&c.reply, needed, processes, full)
		return
	}
	remedy := fmt.Sprintf("max_bytes: %d lists all in full", (needed+c.size()+api.DefaultMaxBytes)/1000*1000)
	before := c.size()
	rest := fit(&c.reply, room/4, mostUrgentFirst(processes), full)
	c.line("")
	rest = fit(&c.reply, room-(c.size()-before)-countRoom, rest, (*reply).briefEntry)
	if c.leftOut(rest, remedy); len(rest) == 0 {
		c.note(remedy)
	}
}

// mostUrgentFirst orders a list that is oldest first. Only the newest few failures
// go before what is live, since a workspace keeps hundreds of old ones.
func mostUrgentFirst(processes []api.Process) []api.Process {
	const recentFailures = 10
	var first, last []api.Process
	failures := 0
	for _, p := range slices.Backward(processes) {
		if p.State.Ended() && p.Status.Urgency() > 0 {
			failures++
		}
		if !p.State.Ended() || p.Status.Urgency() > 0 && failures <= recentFailures {
			first = append(first, p)
		} else {
			last = append(last, p)
		}
	}
	slices.SortStableFunc(first, byUrgency)
	slices.SortStableFunc(last, byUrgency)
	return append(first, last...)
}

func (r *reply) briefEntry(p api.Process) {
	mark, _ := liveness(p)
	text := fmt.Sprintf("%s %s: %s", mark, p.Name, shorten(summary(p), maxListedText))
	if len(p.Ports) > 0 {
		text += ", port " + numbers(p.Ports)
	}
	if p.Cause != "" {
		text += "; cause: " + p.Cause
	}
	r.line(text)
}

// outcomes adds the stops of a sweep, and its notes. Of many stops, only those that left something alive are laid out.
func (c *call) outcomes(result api.StopResult) {
	var b budget
	stopped := result.Stopped
	if sizeOf(stopped, (*reply).outcome) > b.bytes()/2 {
		stopped = slices.DeleteFunc(slices.Clone(stopped), func(o api.Outcome) bool { return o.Gone })
		c.field("gone", len(result.Stopped)-len(stopped))
	}
	var rest []api.Process
	for _, outcome := range fit(&c.reply, b.bytes()/2, stopped, (*reply).outcome) {
		rest = append(rest, outcome.Process)
	}
	c.leftOut(rest, "they are not gone, and process_list shows what is left of each")
	if len(stopped) < len(result.Stopped) {
		c.note("process_list with all names those that are gone")
	}
	if notes := fit(&c.reply, b.bytes()/4, result.Notes, func(r *reply, note string) { r.note(shorten(note, 1000)) }); len(notes) > 0 {
		c.note(fmt.Sprintf("%d more notes are left out; process_list shows what still runs", len(notes)))
	}
}

// someNames lists the first of many names, and counts the rest.
func someNames(names []string) string {
	const most = 20
	if len(names) <= most {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more, which process_list shows", strings.Join(names[:most], ", "), len(names)-most)
}
