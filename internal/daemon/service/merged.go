package service

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/events"
	"github.com/tend/tend/internal/daemon/lease"
	"github.com/tend/tend/internal/daemon/output"
	"github.com/tend/tend/internal/daemon/registry"
	"github.com/tend/tend/internal/text/digest"
)

// Merged answers the calls that read several processes as one.
type Merged struct{ *Service }

// A selection is the processes that a merge is about.
type selection struct {
	workspace string
	// byLease says that the caller is a lease, which has had the results of its commands.
	byLease bool
	// named is empty for the workspace's own.
	named []*registry.Process
}

func (m Merged) selection(c api.Caller, names []string) (selection, error) {
	sel := selection{workspace: c.Workspace, byLease: c.Lease != ""}
	if len(names) > api.MaxMerged {
		return sel, api.Errorf(api.Limit, "%d processes are named, and the limit is %d; read fewer at a time", len(names), api.MaxMerged)
	}
	for _, name := range names {
		p, err := m.FindLogged(c, name)
		if err != nil {
			return sel, err
		}
		sel.named = append(sel.named, p)
	}
	return sel, nil
}

// all returns the processes as they are now. Whoever waits on a foreground command reads that one.
func (sel selection) all(v *registry.View) []*registry.Process {
	if len(sel.named) > 0 {
		all := slices.Clone(sel.named)
		for _, p := range sel.named {
			all = append(all, Successor(v, p))
		}
		return lease.Distinct(all)
	}
	return v.Where(func(p *registry.Process) bool {
		_, declared := p.Metadata[api.MetadataProject]
		listed := p.Listed() && !p.Foreground && (!sel.byLease || !isKeptExec(v, p))
		return p.Workspace == sel.workspace && p.Log != "" && (listed || declared && v.Named(p.Workspace, p.Name) == p)
	})
}

// choose returns as many of them as are merged, and a note if there is none or there are more.
func (sel selection) choose(v *registry.View) (chosen []*registry.Process, notes []string) {
	all := sel.all(v)
	if len(all) == 0 {
		notes = []string{"this workspace has no process to read"}
	} else if len(all) > api.MaxMerged {
		notes = []string{fmt.Sprintf("these are the newest %d of %d processes; name the others", api.MaxMerged, len(all))}
	}
	return events.Newest(all, api.MaxMerged), notes
}

// Logs streams the lines of several processes in the order of their writing.
func (m Merged) Logs(ctx context.Context, c api.Caller, req api.MergedLogsRequest, send func(api.MergedChunk) error) error {
	grep, err := m.Compile("the search pattern", req.Grep)
	if err != nil {
		return err
	}
	if req.Since < 0 {
		return invalid("since is how long ago, so it can't be negative")
	}
	sel, err := m.selection(c, req.Names)
	if err != nil {
		return err
	}
	var notes []string
	if m.Registry.View(func(v *registry.View) { _, notes = sel.choose(v) }); len(notes) > 0 {
		if err := send(api.MergedChunk{Notes: notes}); err != nil {
			return err
		}
	}
	return output.SendMerged(ctx, m.Registry, req, grep, func(v *registry.View) []*registry.Process {
		chosen, _ := sel.choose(v)
		return chosen
	}, send)
}

// Read returns the output of several processes within one budget.
func (m Merged) Read(ctx context.Context, caller api.Caller, req api.ReadMergedRequest) (res api.MergedResult, err error) {
	read := mergedRead{call: m.begin(caller, req.MaxBytes), req: req, from: map[*registry.Process]int64{}}
	read.options.Exclude = req.Exclude
	if read.options.Filter, err = m.Compile("the filter", req.Filter); err != nil {
		return res, err
	}
	switch {
	case req.Exclude && req.Filter == "":
		return res, invalid("filter_exclude needs a filter; give the pattern of the lines to leave out")
	case req.Since < 0 || req.Tail < 0:
		return res, invalid("since_seconds and tail can't be negative; leave them out to read what is new")
	}
	sel, err := m.selection(caller, req.Names)
	if err != nil {
		return res, err
	}
	var processes []*registry.Process
	m.Registry.View(func(v *registry.View) { processes, res.Notes = sel.choose(v) })
	for _, p := range processes {
		if err := read.findStart(p); err != nil {
			return res, err
		}
	}
	if req.Wait > 0 && len(processes) > 0 {
		if res.Woke, err = read.awaitLine(ctx, processes); err != nil {
			return res, err
		}
	}
	res.Lines, res.Reports = []api.MergedLine{}, []api.Report{}
	if res.Woke != api.WokeInterrupted {
		err = read.fill(&res, processes)
	}
	res.Delivery = read.deliver()
	return res, err
}

// A mergedRead is one call of [Merged.Read].
type mergedRead struct {
	*call
	req     api.ReadMergedRequest
	options digest.Options
	from    map[*registry.Process]int64
}

// keepsPlace reports whether the read looks back, rather than consuming what is new.
func (r mergedRead) keepsPlace() bool { return r.req.Since > 0 || r.req.Tail > 0 || r.req.FromStart }

func (r mergedRead) findStart(p *registry.Process) (err error) {
	if !r.keepsPlace() || r.req.Tail > 0 {
		r.from[p], err = r.readFrom(p, api.ReadRequest{Tail: r.req.Tail}, r.options)
	}
	if r.req.Since == 0 || err != nil {
		return err
	}
	s := r.open(p)
	defer s.Close()
	recent, notes, err := s.Since(r.began.Add(-r.req.Since.Std()))
	if err != nil {
		return s.Unreadable(err)
	}
	r.from[p], r.notes[p] = max(r.from[p], recent), append(r.notes[p], notes...)
	return nil
}

func (r mergedRead) awaitLine(ctx context.Context, processes []*registry.Process) (api.Woke, error) {
	goals := map[*registry.Process]goal{}
	for _, p := range processes {
		goals[p] = speaks(r.from[p], r.options)
	}
	anySpeaks := func(s *output.Snapshot) (api.Woke, time.Duration, error) { return goals[s.Of](s) }
	woke, _, err := r.await(ctx, wait{processes: processes, goal: anySpeaks, limit: r.req.Wait, output: true, prompts: true})
	return woke, err
}

// What a front adds to a line and to a digest, beside the process's name; and the least that a digest is any use in.
const lineFrame, digestFrame, leastDigest = len(" | \n"), 20, 200

// A part is what one process has to show. Its lines are all of that only if size is within the budget.
type part struct {
	*output.Snapshot
	lines []api.MergedLine
	size  int
	next  int64
}

// fill shares the budget out, the smallest part first, so that a noisy process takes only what the others leave.
func (r mergedRead) fill(res *api.MergedResult, processes []*registry.Process) error {
	var parts []*part
	for _, p := range processes {
		part := &part{Snapshot: r.open(p)}
		defer part.Close()
		if err := r.scan(part); err != nil {
			return err
		}
		parts = append(parts, part)
	}
	outputs, left, unread := map[*part]*api.Output{}, r.budget, 0
	for i, part := range slices.SortedStableFunc(slices.Values(parts), func(a, b *part) int { return cmp.Compare(a.size, b.size) }) {
		share := min(left, max(left/(len(parts)-i), leastDigest+digestFrame+len(part.Name)))
		options := r.options
		switch options.Budget = share - digestFrame - len(part.Name); {
		case part.size <= share:
			res.Lines, left = append(res.Lines, part.lines...), left-part.size
			r.use(part.Snapshot, part.next, options.Filter == nil)
		case options.Budget < min(leastDigest, r.budget/2):
			unread++
		case options.Filter == nil && !r.keepsPlace() && part.FullScreen():
			outputs[part] = r.screen(part.Snapshot, options.Budget, true)
		default:
			text, err := part.Log.Summarize(r.from[part.Of], options)
			if err != nil {
				return part.Unreadable(err)
			}
			outputs[part] = &api.Output{Text: text.Text, Cursor: text.Next}
			r.use(part.Snapshot, text.Next, text.Whole)
		}
		if out := outputs[part]; out != nil {
			left -= len(out.Text) + digestFrame + len(part.Name)
		}
	}
	slices.SortStableFunc(res.Lines, func(a, b api.MergedLine) int { return a.Time.Compare(b.Time) })
	for _, part := range parts {
		report := r.conclude(part.Snapshot, "", outputs[part])
		if part.size == 0 && part.State.Ended() {
			report.Notes = nil // they came with its last lines
		}
		res.Reports = append(res.Reports, report)
	}
	if unread > 0 {
		res.Notes = append(res.Notes, fmt.Sprintf("the output of %d more did not fit, and stays unread; name fewer, or raise max_bytes", unread))
	}
	return nil
}

func (r mergedRead) use(s *output.Snapshot, to int64, whole bool) {
	if !r.keepsPlace() {
		r.consumed(s, r.from[s.Of], to, whole)
	}
}

// scan reads a part's lines until they pass the budget. Only a digest can tell of a gap, so one counts as passing it.
func (r mergedRead) scan(part *part) error {
	if part.Err != nil {
		return part.Err
	}
	add := func(line digest.Line) bool {
		part.lines, part.size = append(part.lines, part.Timed(line)), part.size+len(part.Name)+len(line.Text)+lineFrame
		return part.size <= r.budget
	}
	next, lost, err := part.Log.Scan(r.from[part.Of], digest.Query{Pattern: r.options.Filter, Exclude: r.options.Exclude}, add)
	if part.next = next; lost > 0 {
		part.size = r.budget + 1
	}
	if err == nil && part.size <= r.budget && next < part.Log.End && r.options.Filter == nil {
		var unfinished digest.Result
		unfinished, err = part.Log.Summarize(next, digest.Options{Budget: r.budget})
		if part.next = unfinished.Next; unfinished.Text != "" {
			add(digest.Line{Text: unfinished.Text, End: part.Log.End})
		}
	}
	if err != nil {
		return part.Unreadable(err)
	}
	return nil
}
