package digest

import (
	"strings"

	"github.com/tend/tend/internal/text/rank"
)

const (
	// MaxCause is the most bytes that [Log.Cause] returns.
	MaxCause = 240
	// causeReach is how far back from the end a run's cause is looked for.
	causeReach = 4 << 20
)

// Cause returns the line that best says why a run failed, or "" if the run
// printed nothing. The run's output starts at the cursor. If the line names no
// file and its block does, as in a stack trace, that place follows in brackets.
func (l Log) Cause(from int64) (string, error) {
	cause, err := l.CauseWith(from, Options{})
	return cause.Text, err
}

// Cause is the line that best says why a run failed.
type Cause struct {
	Text   string
	Stderr bool // it is known to have been written there
}

// CauseWith is [Log.Cause] with what o knows of the run. Its budget and filter don't count.
func (l Log) CauseWith(from int64, o Options) (Cause, error) {
	c, _, err := l.collect(max(l.clamp(from), l.End-causeReach), Options{Failed: true, Passed: o.Passed, Weights: o.Weights})
	if err != nil || len(c.entries) == 0 {
		return Cause{}, err
	}
	onStderr := func(i int) bool { return l.IsStderr != nil && l.IsStderr(c.entries[i].end-1) }
	lines := c.lines()
	scores := c.weights().Score(lines)
	rank.FavourStderr(scores, onStderr)
	best := rank.Telling(lines, scores)
	return Cause{c.describe(lines, best), onStderr(best)}, nil
}

// describe returns entry i as one short line, with the place that it is about.
func (c *collector) describe(lines []*rank.Line, i int) string {
	if c.entries[i].note {
		return ""
	}
	text, _, _ := strings.Cut(c.entries[i].text, "\n") // an entry may hold a line twice
	place := ""
	if at := rank.PlaceOf(lines, i); at >= 0 {
		if place = rank.Place(c.entries[at].text, text, MaxCause/3); place != "" {
			place = " (" + place + ")"
		}
	}
	if next := i + 1; strings.HasSuffix(strings.TrimSpace(text), ":") && next < len(c.entries) && c.entries[next].joined && !c.entries[next].note {
		text += " " + c.entries[next].text // the message is on the next line
	}
	line := []byte(strings.Join(strings.Fields(text), " "))
	_, alarm := rank.Judge(line)
	if alarm < MaxCause/2 {
		alarm = 0
	}
	return excerpt(line, alarm, MaxCause-len(place)) + place
}

// Fingerprint returns the fingerprint of a run that passed, for [Options.Passed].
// The run's output starts at the cursor.
func (l Log) Fingerprint(from int64) (rank.Fingerprint, error) {
	c, _, err := l.collect(max(l.clamp(from), l.End-causeReach), Options{Budget: blockSize})
	if err != nil {
		return nil, err
	}
	lines := c.lines()
	return rank.NewFingerprint(lines, c.weights().Score(lines)), nil
}

// Lines returns the cleaned lines from the cursor on, each with what the
// ranking knows of it. It holds them all in memory, and is for fitting weights.
func (l Log) Lines(from int64) (texts []string, lines []*rank.Line, err error) {
	c, _, err := l.collect(l.clamp(from), Options{Budget: maxBudget})
	for _, e := range c.entries {
		texts = append(texts, e.text)
	}
	return texts, c.lines(), err
}

// FirstError returns the line from the cursor on that best says what went
// wrong first, cut to 1,024 bytes, or "" if none looks like an error.
func (l Log) FirstError(from int64) (string, error) {
	var text string
	worst := rank.Ordinary
	c := cleaner{secrets: l.Secrets}
	err := l.blocks(l.clamp(from), Query{}, func(b block) bool {
		data := b.settled()
		return candidates(data, rank.Alarms(), func(lo, hi int) bool {
			line := c.line(data[lo:hi])
			s, at := rank.Judge(line)
			if rank.OpensTraceback(line) {
				s = rank.Suspect
			}
			if s > worst {
				worst, text = s, excerpt(line, at, 1024)
			}
			return worst < rank.Failure
		})
	})
	return text, err
}
