package watch

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/backend"
	"github.com/tend/tend/internal/daemon/registry"
	"github.com/tend/tend/internal/text/cycles"
	"github.com/tend/tend/internal/text/digest"
)

const (
	// trailing is how long after a cycle's last marked line its details may still follow.
	trailing = 50 * time.Millisecond
	// stallTime is the silence after which a cycle that may have no end is given up on.
	stallTime = 5 * time.Second
	// calmSample is the span over which a tree is seen to be idle.
	calmSample = 200 * time.Millisecond
	// settledPort is how long a server's new socket must last, since the old run may have opened it with its last breath.
	settledPort = 100 * time.Millisecond
	// portSearch is how long a cycle's port is looked for while nobody waits.
	portSearch = 30 * time.Second
)

// toolRecord is what is stored of a run's output, so that a new daemon need not read it all again.
type toolRecord struct {
	Cursor   int64                      `json:"cursor,omitempty"`
	Progress map[string]cycles.Progress `json:"progress,omitempty"`
	Census   *uint64                    `json:"census,omitempty"`
}

const toolRecords registry.RunSlot[toolRecord] = "cycles"

// tools follows the cycles of the watchers within the current run.
type tools struct {
	f      *follower
	run    *registry.Run
	tracks []*track
	cursor int64
	census *uint64
	// caughtUp says that the edits from before the run was followed are known.
	caughtUp bool
	lastEdit time.Time

	// samples counts those in the present series, and the rest is of the last one.
	samples int
	sampled time.Time
	cpu     time.Duration
	busy    bool // at that sample
	calm    bool // up to it
}

// track is one tool.
type track struct {
	*cycles.Tracker
	// sockets holds when each of a server's was first seen. Listened says that a cycle
	// has passed by one, and ends that the program has ended by itself, and so is no server.
	sockets  map[uint64]time.Time
	listened bool
	ends     bool
	visit    visit
}

func (t *tools) step(m moment, changes []Change) (again time.Duration) {
	f := t.f
	if m.State != api.Running || m.PID == 0 || f.p.CycleStart == "" && len(m.tools) == 0 {
		t.run, t.tracks = nil, nil
		return 0
	}
	if t.run != m.Run {
		t.attach(m)
	}
	changed := t.read(m)
	if tree := f.workspace.tree(); tree != nil && !t.caughtUp {
		t.caughtUp = true
		since := m.now
		for _, tr := range t.tracks {
			if began := tr.Last().Began; began.Before(since) {
				since = began
			}
		}
		changes = append(missed(tree, since, t.census), changes...)
	}
	for _, change := range changes {
		e := f.editOf(change)
		if !cycles.IsRecord(e.Path) {
			t.lastEdit = m.now
		}
		for _, tr := range t.tracks {
			if tr.Edit(e) {
				tr.visit.note(e)
			}
		}
	}
	for _, tr := range t.tracks {
		before := *tr.Last()
		again = sooner(again, t.findServer(m, tr))
		tr.visit.conclude(m, tr)
		changed = changed || *tr.Last() != before
	}
	if changed {
		t.save()
	}
	f.w.r.WatchLog(f.p.Log, m.Log.End)
	return again
}

func (t *tools) attach(m moment) {
	p := t.f.p
	stored := registry.Get(t.f.w.r, func(v *registry.View) toolRecord {
		if !m.Run.Current(v) {
			return toolRecord{}
		}
		return *toolRecords.Of(v, p)
	})
	*t = tools{f: t.f, run: m.Run, cursor: max(stored.Cursor, m.RunStart), census: stored.Census}
	known := []*cycles.Tool{{Name: "it", Start: p.CycleStart, Pass: p.CyclePass, Fail: p.CycleFail}}
	if p.CycleStart == "" {
		known = nil
		for _, name := range m.tools {
			known = append(known, cycles.Named(name))
		}
	}
	for _, tool := range known {
		if tool == nil {
			continue // a newer version has stored it
		}
		if tool.Serves && p.Ready.Pattern != "" {
			tool = tool.PassingAt(p.Ready.Pattern)
		}
		progress := stored.Progress[tool.Name]
		if progress.Cycles = slices.Clone(progress.Cycles); len(progress.Cycles) == 0 {
			progress = cycles.NewProgress(m.life.Started, m.RunStart)
		}
		if tracker, err := cycles.NewTracker(tool, progress); err == nil { // the patterns were checked at the start
			t.tracks = append(t.tracks, &track{Tracker: tracker, sockets: map[uint64]time.Time{}})
		}
	}
}

// read gives the tools the output that they have yet to see, and reports whether any of it mattered.
func (t *tools) read(m moment) (mattered bool) {
	from := t.cursor
	for _, tr := range t.tracks {
		// What can't be read now is read at the next step.
		t.cursor, _, _ = m.Log.Scan(from, digest.Query{Pattern: tr.Pattern()}, func(line digest.Line) bool {
			tr.Read(cycles.Line{Text: line.Text, Start: line.Start, End: line.End, At: cmp.Or(m.Reader.TimeAt(line.End-1), m.now)})
			mattered = true
			tr.ends = tr.ends || tr.Last().Verdict == api.VerdictPass && tr.Last().To == line.End
			return true
		})
	}
	return mattered
}

func (t *tools) save() {
	stored := toolRecord{Cursor: t.cursor, Progress: map[string]cycles.Progress{}}
	for _, tr := range t.tracks {
		progress := tr.Progress
		progress.Cycles = []cycles.Cycle{*tr.Last()}
		stored.Progress[tr.Tool.Name] = progress
	}
	if tree := t.f.workspace.tree(); tree != nil {
		stored.Census = new(tree.Census())
	}
	t.f.w.r.Update(func(tx *registry.Tx) {
		if t.run.Current(tx.View) {
			*toolRecords.Of(tx.View, t.f.p) = stored
			tx.Save(t.f.p)
		}
	})
}

// findServer passes the cycle of a program that doesn't end, once that listens anew.
func (t *tools) findServer(m moment, tr *track) (again time.Duration) {
	last, ready := tr.Last(), t.f.p.Ready
	if !tr.Tool.Serves || ready.Pattern != "" {
		return 0
	}
	age := m.now.Sub(last.Began)
	if !last.UnderWay() || tr.ends && ready.IsZero() || age > portSearch && t.f.waits.Load() == 0 {
		return 0
	}
	steady := settledPort
	if ready.IsZero() && !tr.listened {
		steady = steadyPort // tests open ports too
	}
	listeners := t.f.listeners()
	maps.DeleteFunc(tr.sockets, func(id uint64, _ time.Time) bool { return listeners[id] == 0 })
	for id, port := range listeners {
		seen := cmp.Or(tr.sockets[id], m.now)
		tr.sockets[id] = seen
		if seen.After(last.Began) && m.now.Sub(seen) >= steady && (ready.Port == nil || *ready.Port == 0 || *ready.Port == port) {
			tr.listened = true
			tr.Conclude(api.VerdictPass, m.now, m.Log.End)
			return 0
		}
	}
	return portRecheck(age)
}

// portRecheck paces the search for a port, of which the system tells nobody.
func portRecheck(age time.Duration) time.Duration {
	return min(max(age/20, 25*time.Millisecond), time.Second)
}

// inspectorPort is where Node listens for a debugger, before its program has begun.
const inspectorPort = 9229

// listeners returns the port of each of the process's listening sockets.
func (f *follower) listeners() map[uint64]int {
	ports := map[uint64]int{}
	for l, owner := range f.w.ports.Refresh() {
		if owner == f.p && l.Port != inspectorPort {
			ports[l.ID] = l.Port
		}
	}
	return ports
}

func (t *tools) each(m moment, of func(*track) Standing) Standing {
	if len(t.tracks) == 0 {
		return Standing{Settled: true, Verdict: api.VerdictUnknown, From: m.Log.End, To: m.Log.End}
	}
	all := of(t.tracks[0])
	for _, tr := range t.tracks[1:] {
		all = all.and(of(tr))
	}
	return all
}

func (t *tools) latest(m moment) Standing {
	return t.each(m, func(tr *track) Standing { return tr.latest(m) })
}

func (tr *track) latest(m moment) Standing {
	c := tr.Last()
	s := Standing{Settled: true, Verdict: c.Verdict, From: c.From, To: m.Log.End}
	if c.UnderWay() {
		return awaiting(s, 0, "%s has yet to finish its cycle", tr.Tool.Name)
	}
	if end, known := m.Reader.OffsetSince(c.Ended.Add(trailing)); tr.Tool.Pages == cycles.NoPages {
		if s.To = c.To; known {
			s.To = min(max(c.To, end), m.Log.End)
		}
	}
	return s
}

func (t *tools) stand(m moment) Standing {
	s := t.each(m, func(tr *track) Standing {
		if tr.Last().UnderWay() {
			return t.standUnderWay(m, tr)
		}
		return t.standEnded(m, tr)
	})
	if !t.caughtUp && t.f.workspace.tree() != nil {
		return awaiting(s, time.Millisecond, "tend is still reading the workspace's files")
	}
	return qualify(s, t.f.workspace)
}

// standUnderWay gives up on a cycle that may never end: that of a program which
// neither exits nor listens, or the first of a tool that waits for a change.
func (t *tools) standUnderWay(m moment, tr *track) Standing {
	s, c := tr.latest(m), tr.Last()
	var note string
	switch {
	case tr.Tool.Serves && t.f.p.Ready.IsZero() && !tr.ends:
		note = "the program has neither crashed nor begun to listen, and " + tr.Tool.Name + " has reported no exit; give it a ready pattern to be judged by"
	case !tr.Tool.Serves && c.First && !c.Announced && tr.Tool.Start != "":
		note = tr.Tool.Name + " has yet to begin a cycle"
	default:
		return s
	}
	active := slices.MaxFunc([]time.Time{c.Began, t.lastEdit, m.Reader.TimeAt(m.Log.End - 1)}, time.Time.Compare)
	if left := stallTime - m.now.Sub(active); left > 0 {
		return awaiting(s, left, "%s", note)
	}
	if !t.isCalm(m) {
		return awaiting(s, calmSample, "%s", note)
	}
	s.Settled, s.Notes = true, []string{note}
	return s
}

func (t *tools) standEnded(m moment, tr *track) Standing {
	s, doubt := tr.latest(m), tr.Doubt()
	left, unanswered := doubt.Until.Sub(m.now), !doubt.Edit.At.IsZero()
	why := "another cycle may be about to begin"
	if unanswered {
		why = "no cycle has followed the change to " + named(doubt.Edit) + " yet; if a program keeps writing that, have git ignore it"
	}
	// A tool that is at work, or is kept waiting for a processor, may yet begin one. A server's work is its own.
	mustIdle := !tr.Tool.Serves && (unanswered || doubt.Until.Sub(tr.Last().Ended) > calmSample && left > -cycles.Patience)
	if left > calmSample && mustIdle {
		return awaiting(s, left-calmSample, "%s", why)
	}
	working := mustIdle && !t.isCalm(m)
	switch {
	case left > 0:
		return awaiting(s, left, "%s", why)
	case working && (left > -cycles.LongPatience || tr.Tool.Start == "" && tr.Tool.Pages == cycles.NoPages || t.samples < 5):
		return awaiting(s, calmSample/4, "%s", why)
	case doubt.Missed, working && tr.Tool.Pages == cycles.NoPages:
		s.Verdict = api.VerdictUnknown
		s.Notes = []string{"no rebuild followed the change to " + named(doubt.Edit) + ", though one was to be expected; save it again, or restart the process"}
		return s
	}
	tr.PassOver()
	if tr.Tool.Pages != cycles.NoPages {
		return tr.visit.stand(t.f, m, tr, s)
	}
	if e, found := tr.PassedOver(); found {
		s.Notes = append(s.Notes, noRebuild(e))
	}
	return s
}

// isCalm reports whether the tree was idle between its last two samples, and takes another if one is due.
func (t *tools) isCalm(m moment) bool {
	span := m.now.Sub(t.sampled)
	if span < calmSample {
		return t.calm
	}
	found, _ := t.f.w.r.Keeper.Inspect(backend.WantMembers|backend.WantActivity, t.run.ID()) // with none, it is about to end
	facts, cpu := found[t.run.ID()], time.Duration(0)
	for _, member := range facts.Members {
		cpu += member.CPU
	}
	if t.samples++; span > 5*calmSample {
		t.samples = 1
	}
	t.calm = t.samples > 1 && !t.busy && !facts.Activity.Busy && cpu-t.cpu < span/5
	t.sampled, t.cpu, t.busy = m.now, cpu, facts.Activity.Busy
	return t.calm
}
