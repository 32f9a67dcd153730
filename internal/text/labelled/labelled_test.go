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

// The logs are those that testdata/record.sh makes.
func TestRecordedTools(t *testing.T) {
	type result struct{ logs, whole, none int }
	for set, want := range map[string]struct {
		usual, small result
		inside       int
	}{
		"fitted": {result{15, 15, 0}, result{39, 39, 0}, 35},
		"unseen": {result{10, 10, 0}, result{14, 13, 1}, 11},
	} {
		cases := must(Load("testdata/" + set))
		for budget, want := range map[int]result{digest.DefaultBudget: want.usual, 2000: want.small} {
			var score Score
			for _, c := range cases {
				if c.Tests(budget) && !score.Add(c, must(c.Log.Summarize(0, digest.Options{Budget: budget, Failed: true})).Text) {
					t.Logf("%s lacks part of its cause in %d bytes", c.Name, budget)
				}
			}
			if score.Logs != want.logs || score.Whole < want.whole || score.None > want.none {
				t.Errorf("%s in %d bytes: %v; want %+v", set, budget, score, want)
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
		if inside < want.inside {
			t.Errorf("%s: %d of %d lines are inside the cause, want %d", set, inside, len(cases), want.inside)
		}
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
