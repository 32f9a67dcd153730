package labelled

import (
	"os"
	"strings"
	"testing"

	"github.com/tend/tend/internal/text/digest"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// The logs are those that testdata/record.sh makes. The manual gives these scores.
func TestRecordedTools(t *testing.T) {
	cases := must(Load("testdata/fitted"))
	for _, want := range []struct{ budget, logs, whole int }{{digest.DefaultBudget, 12, 12}, {2000, 23, 22}} {
		var score Score
		for _, c := range cases {
			if c.Tests(want.budget) && !score.Add(c, must(c.Log.Summarize(0, digest.Options{Budget: want.budget, Failed: true})).Text) {
				t.Logf("%s lacks part of its cause in %d bytes", c.Name, want.budget)
			}
		}
		if score.Logs != want.logs || score.Whole < want.whole || score.None > 0 {
			t.Errorf("in %d bytes, %v; want %d of %d whole", want.budget, score, want.whole, want.logs)
		}
	}
	inside := 0
	for _, c := range cases {
		if line := must(c.Log.Cause(0)); c.Includes(line) {
			inside++
		} else {
			t.Logf("%s: %s is not a labelled line", c.Name, line)
		}
	}
	if inside < 21 {
		t.Errorf("%d of %d lines are inside the cause, want 21", inside, len(cases))
	}
}

func TestThePassingRunRemovesItsNoise(t *testing.T) {
	for tool, noise := range map[string]string{"go": "upstream refused", "jest": "upstream refused", "vitest": "upstream refused", "pytest": "DeprecationWarning"} {
		passed := must(Ended(must(os.ReadFile("testdata/fitted/" + tool + "/passing.log"))).Fingerprint(0))
		for _, c := range must(Load("testdata/fitted/" + tool)) {
			o := digest.Options{Budget: 2000, Failed: true}
			without := must(c.Log.Summarize(0, o)).Text
			o.Passed = passed
			with := must(c.Log.Summarize(0, o)).Text
			if !new(Score).Add(c, with) || strings.Count(with, noise) > strings.Count(without, noise)/2 {
				t.Errorf("%s: without the passing run:\n%s\nwith it:\n%s", c.Name, without, with)
			}
		}
	}
}

func TestAScoreCountsWholeAndNone(t *testing.T) {
	c := Case{Cause: []string{"errora", "atb"}}
	var s Score
	for _, reply := range []string{"\x1b[31merror\x1b[m: a\n  at b\n", "error: a\n", "fine\n"} {
		s.Add(c, reply)
	}
	if s.Logs != 3 || s.Whole != 1 || s.None != 1 || !c.Includes("error: a (b.js:1)") || c.Includes("error: b") || c.Includes("") {
		t.Errorf("got %+v", s)
	}
}
