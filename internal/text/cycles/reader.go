package cycles

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/text/match"
)

const (
	// keptCycles is enough to place an edit that is noticed late.
	keptCycles = 4
	// together is how close the ends of a tool's several builds are, if they belong to one cycle.
	together = 100 * time.Millisecond
)

// A Cycle is one rebuild or test pass.
type Cycle struct {
	Began time.Time `json:"began"`
	// Ended is zero while it is under way.
	Ended   time.Time   `json:"ended,omitzero"`
	Verdict api.Verdict `json:"verdict,omitempty"`
	// From and To are the cursors of its output.
	From int64 `json:"from,omitempty"`
	To   int64 `json:"to,omitempty"`
	// Announced says that a line began it. Otherwise it is the run's first, or Began is worked out from its end.
	Announced bool `json:"announced,omitempty"`
	First     bool `json:"first,omitempty"`
}

// UnderWay reports whether it has yet to end.
func (c Cycle) UnderWay() bool { return c.Ended.IsZero() }

// A Line is a line of output, with when it was written and its cursors.
type Line struct {
	Text       string
	At         time.Time
	Start, End int64
}

// Progress is all that has been read from a run's output. It can be stored as JSON.
type Progress struct {
	// Cycles holds the last few, and is never empty.
	Cycles []Cycle `json:"cycles"`
	// Flawed and Began are what lines have said of the cycle that has yet to end.
	Flawed  bool      `json:"flawed,omitempty"`
	Began   time.Time `json:"began,omitzero"`
	Address string    `json:"address,omitempty"`
	// LastFailure is the cursor after the last line that told of one.
	LastFailure int64 `json:"last_failure,omitempty"`
}

// NewProgress returns that of a run which has just begun, and so is in its first cycle.
func NewProgress(began time.Time, cursor int64) Progress {
	return Progress{Cycles: []Cycle{{Began: began, From: cursor, First: true}}}
}

// Last returns the newest cycle.
func (p *Progress) Last() *Cycle { return &p.Cycles[len(p.Cycles)-1] }

func (p *Progress) begin(c Cycle) {
	p.Cycles = append(slices.Clone(p.Cycles[max(0, len(p.Cycles)+1-keptCycles):]), c)
}

// patterns are a tool's, compiled. One that it lacks is nil.
type patterns struct {
	start, pass, fail, blank, flaw, took, address *regexp.Regexp
	// any matches each line that one of the others does.
	any *match.Pattern
}

func compile(t *Tool) (p patterns, err error) {
	var all []string
	for into, expr := range map[**regexp.Regexp]string{
		&p.start: t.Start, &p.pass: t.Pass, &p.fail: t.Fail, &p.blank: t.Blank, &p.flaw: t.Flaw, &p.took: t.Took, &p.address: t.Address,
	} {
		if expr == "" {
			continue
		}
		if *into, err = regexp.Compile(expr); err != nil {
			return p, err
		}
		all = append(all, "(?:"+closeQuote(expr)+")")
	}
	p.any, _ = match.Compile(strings.Join(all, "|")) // if that is too large, every line is tried
	return p, nil
}

// closeQuote ends a \Q that would take in whatever follows the expression.
func closeQuote(expr string) string {
	if _, err := regexp.Compile("(?:" + expr + ")"); err != nil {
		return expr + `\E`
	}
	return expr
}

func matches(re *regexp.Regexp, text string) bool { return re != nil && re.MatchString(text) }

// Pattern selects the lines that [Tracker.Read] has a use for. It may be nil, for all.
func (t *Tracker) Pattern() *match.Pattern { return t.any }

// Read takes in the next line of output.
func (t *Tracker) Read(line Line) {
	if matches(t.address, line.Text) {
		t.Address = t.address.FindStringSubmatch(line.Text)[1]
	}
	if matches(t.took, line.Text) {
		parts := t.took.FindStringSubmatch(line.Text)
		if took, err := time.ParseDuration(parts[1] + parts[2]); err == nil {
			t.Began = line.At.Add(-took)
		}
	}
	t.Flawed = t.Flawed || matches(t.flaw, line.Text)
	// A line that could be read either way is no proof of a pass.
	switch {
	case matches(t.fail, line.Text):
		t.LastFailure = line.End
		t.end(line, api.VerdictFail)
	case matches(t.start, line.Text):
		last := t.Last()
		t.Flawed, t.Began = false, time.Time{}
		if last.First && last.UnderWay() && !last.Announced && !t.Tool.Serves {
			last.Began, last.Announced = line.At, true
		} else {
			t.begin(Cycle{Began: line.At, From: line.Start, Announced: true})
		}
	case matches(t.pass, line.Text):
		t.end(line, api.VerdictPass)
	case matches(t.blank, line.Text):
		t.end(line, api.VerdictUnknown)
	}
}

func (t *Tracker) end(line Line, verdict api.Verdict) {
	if t.Flawed {
		verdict = api.VerdictFail
	}
	last := t.Last()
	switch {
	case last.UnderWay():
	case t.Tool.Pages != NoPages && verdict == api.VerdictUnknown:
		t.begin(Cycle{Began: line.At, From: line.Start, Announced: true})
	case t.took != nil && line.At.Sub(last.Ended) > together:
		began := last.Ended
		if t.save.lone && t.save.last.After(began) {
			began = t.save.last // nothing else can have set it off
		}
		t.begin(Cycle{Began: cmp.Or(t.Began, began), From: last.To})
	default:
		// With no new cycle, only bad news counts.
		if verdict == api.VerdictFail || last.Verdict == api.VerdictFail {
			last.Verdict, last.To = api.VerdictFail, line.End
		}
		t.Flawed, t.Began = false, time.Time{}
		return
	}
	t.Conclude(verdict, line.At, line.End)
}

// Conclude ends the last cycle, or gives it a verdict that its output lacked.
func (t *Tracker) Conclude(verdict api.Verdict, at time.Time, cursor int64) {
	last := t.Last()
	if last.UnderWay() {
		last.Ended = at
	}
	last.Verdict, last.To = verdict, cursor
	t.Flawed, t.Began = false, time.Time{}
	t.cover()
}
