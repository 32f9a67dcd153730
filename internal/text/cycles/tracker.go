package cycles

import (
	"maps"
	"path"
	"slices"
	"time"
)

// A tool learns of an edit, reads the file and prints its first line in its own time, so a
// cycle that began after an edit may still have missed it. These say how long to hold a verdict back.
const (
	// tick is how late the time of an edit can be.
	tick = 10 * time.Millisecond
	// oneSave is the span of the several writes and renames with which an editor saves.
	oneSave = 25 * time.Millisecond
	// oneWrite is the span of the notifications of a single write.
	oneWrite = 2 * time.Millisecond
	// A cycle that begins within hasty of a save may have read half of it. If so, another follows within glance.
	hasty  = 40 * time.Millisecond
	glance = 60 * time.Millisecond
	// reaction is how soon after a cycle a tool begins the next, for a change that it knows of by then.
	reaction = 600 * time.Millisecond
	// Patience is how long a tool has to begin a cycle, before it is taken to ignore an edit.
	Patience = 1500 * time.Millisecond
	// LongPatience is that for an edit which it is known not to ignore.
	LongPatience = 10 * time.Second
	// estimate is how late a start can be that is worked out from the cycle's end.
	estimate = 250 * time.Millisecond

	// maxFiles bounds what is remembered of files.
	maxFiles = 50_000
)

// An Edit is a change to a file, whose path has slashes and is relative to the workspace.
type Edit struct {
	Path             string
	At               time.Time
	Created, Removed bool
	// Sum is a hash of what the file then held, or 0.
	Sum uint64
}

// A Tracker follows one run of one tool. Give it the lines so far before each edit.
type Tracker struct {
	Tool *Tool
	Progress
	patterns

	// save is the latest group of edits.
	save save
	// pending holds the edits that no cycle has followed.
	pending map[string]Edit
	// passedOver is the last edit that the tool has been found to ignore, since its last cycle.
	passedOver Edit
	files      map[string]*file
}

type save struct {
	first, last time.Time
	// lone says that the tool had nothing else to do, so its next cycle is for this save.
	lone bool
}

// file is what a tool has been seen to make of one file.
type file struct {
	// prompts says that an edit of it has set the tool off, and sum what it held at the last cycle.
	prompts bool
	sum     uint64
	// followed says that a cycle followed its last edit.
	followed bool
	// edited says that it has changed while the tool was at rest.
	edited bool
	// written counts the cycles during which it changed, and that no other followed.
	written int
}

// NewTracker fails if one of the tool's patterns is invalid.
func NewTracker(tool *Tool, progress Progress) (*Tracker, error) {
	compiled, err := compile(tool)
	return &Tracker{Tool: tool, Progress: progress, patterns: compiled, pending: map[string]Edit{}, files: map[string]*file{}}, err
}

func (t *Tracker) file(name string) *file {
	if t.files[name] == nil {
		if len(t.files) >= maxFiles {
			clear(t.files)
		}
		t.files[name] = &file{}
	}
	return t.files[name]
}

// Edit takes in a change to a file, and reports whether it counts as an edit.
func (t *Tracker) Edit(e Edit) bool {
	if IsRecord(e.Path) || t.isOutput(e) {
		return false
	}
	if s := &t.save; e.At.Sub(s.first).Abs() <= oneSave {
		s.last = latest(s.last, e.At)
	} else if e.At.After(s.last) {
		t.save = save{first: e.At, last: e.At, lone: t.atRest(e.At)}
		if t.save.lone && t.Last().Began.Before(e.At.Add(-tick)) {
			t.PassOver()
		}
	} else {
		s.lone = false
	}
	if len(t.pending) >= maxFiles {
		e.Path = "" // stands for all the rest
	}
	e.At = latest(e.At, t.pending[e.Path].At)
	t.pending[e.Path] = e
	if t.follows(*t.Last(), e.At) { // it was noticed late
		t.cover()
	}
	return true
}

// isOutput reports whether the tool itself has written a file. The system doesn't say who
// did, so this takes a file that has only ever changed during cycles, to no effect.
func (t *Tracker) isOutput(e Edit) bool {
	f, last := t.files[e.Path], t.Last()
	if f == nil || f.edited || f.prompts || f.written == 0 || f.written == 1 && !LooksGenerated(e.Path) {
		return false
	}
	return last.UnderWay() || last.spans(e.At) || t.start == nil && len(t.pending) > 0
}

func (c Cycle) spans(at time.Time) bool { return !at.Before(c.Began) && !at.After(c.Ended.Add(tick)) }

// atRest reports whether the tool had finished with every earlier edit by then.
func (t *Tracker) atRest(at time.Time) bool {
	for _, c := range slices.Backward(t.Cycles) {
		if c.Began.Before(at.Add(-tick)) {
			doubt := t.doubt(c)
			return !c.UnderWay() && !doubt.Until.After(at) && !doubt.Missed
		}
	}
	return false
}

// follows reports whether a cycle began after an edit.
func (t *Tracker) follows(c Cycle, at time.Time) bool {
	switch ofSave := !at.Before(t.save.first.Add(-oneSave)); {
	case ofSave && t.save.lone:
		return !c.Began.Before(at.Add(-tick))
	case !c.Announced && !c.First:
		return !c.Began.Before(at.Add(estimate))
	default:
		return !c.Began.Before(at)
	}
}

// cover forgets the edits that the last cycle has followed, and learns from them.
func (t *Tracker) cover() {
	last := *t.Last()
	if last.UnderWay() {
		return
	}
	if last.Began.After(t.passedOver.At) {
		t.passedOver = Edit{}
	}
	var saved []string
	for name, e := range t.pending {
		if !t.follows(last, e.At) {
			continue
		}
		delete(t.pending, name)
		f := t.file(name)
		f.sum = e.Sum
		if t.save.lone && !e.At.Before(t.save.first) && !e.Removed {
			f.edited, saved = true, append(saved, name)
		}
	}
	if len(saved) == 1 {
		f := t.file(saved[0])
		// Few tools read prose, so one cycle after such a file may be chance.
		if f.followed || !isProse(saved[0]) {
			f.prompts = true
		}
		f.followed = true
	}
}

// A Doubt says why the last cycle's verdict may not be the last word yet.
type Doubt struct {
	// Until is when another cycle would have begun.
	Until time.Time
	// Edit, unless its time is zero, is one that no cycle has followed. Missed says that one should have.
	Edit   Edit
	Missed bool
}

// Doubt is for a tracker whose last cycle has ended.
func (t *Tracker) Doubt() Doubt { return t.doubt(*t.Last()) }

func (t *Tracker) doubt(c Cycle) Doubt {
	d := Doubt{Until: c.Ended}
	switch lag := c.Began.Sub(t.save.last); {
	case t.save.last.IsZero() || lag > Patience || !t.follows(c, t.save.last):
	case !t.save.lone, lag < 0, lag < hasty && t.save.last.Sub(t.save.first) > oneWrite:
		d.Until = c.Ended.Add(reaction)
	case lag < hasty:
		d.Until = c.Ended.Add(glance)
	}
	d.Until = latest(d.Until, c.Ended.Add(t.Tool.Deaf))
	for _, e := range t.pending {
		wait, missed := Patience, t.expects(e)
		switch {
		case missed:
			wait = LongPatience
		case c.spans(e.At) && LooksGenerated(e.Path):
			wait = reaction
		case !isProse(e.Path):
			wait = max(Patience, t.Tool.Patience)
		}
		if until := latest(e.At, c.Ended).Add(wait); until.After(d.Until) {
			d.Until = until
		}
		if missed && !d.Missed || missed == d.Missed && e.At.After(d.Edit.At) {
			d.Edit, d.Missed = e, missed
		}
	}
	return d
}

// expects reports whether an edit is sure to call for a cycle.
func (t *Tracker) expects(e Edit) bool {
	if t.Tool.Pages != NoPages {
		return false // it is asked afresh whatever it has said
	}
	if f := t.files[e.Path]; f != nil && f.prompts {
		return e.Sum == 0 || e.Sum != f.sum
	}
	return slices.Contains(t.Tool.Sources, path.Ext(e.Path)) && !LooksGenerated(e.Path)
}

// PassOver records that the tool has ignored the edits that no cycle has followed, but for those that it has missed.
func (t *Tracker) PassOver() {
	last := *t.Last()
	maps.DeleteFunc(t.pending, func(name string, e Edit) bool {
		if t.expects(e) {
			return false
		}
		f := t.file(name)
		f.followed = false
		own := last.spans(e.At) && !f.edited
		if own {
			f.written++
		} else {
			f.edited = true
		}
		// A file that is gone may be only an editor's temporary one.
		isBetter := t.passedOver.At.IsZero() || t.passedOver.Removed || !e.Removed && e.At.After(t.passedOver.At)
		if isBetter && (!own || !LooksGenerated(name) && (e.At.After(last.Ended) || path.Ext(name) == ".md")) {
			t.passedOver = e
		}
		return true
	})
}

// PassedOver returns an edit since the last cycle that the tool has ignored, if there is one.
func (t *Tracker) PassedOver() (Edit, bool) { return t.passedOver, !t.passedOver.At.IsZero() }

func latest(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
