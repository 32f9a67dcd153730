package rank

import (
	"math"
	"slices"
	"strings"
	"testing"
)

func read(text string) (lines []*Line) {
	for line := range strings.Lines(text) {
		l := Read([]byte(strings.TrimSuffix(line, "\n")), 0)
		lines = append(lines, &l)
	}
	return lines
}

func TestTheWeightsAreThoseOfTheFeatures(t *testing.T) {
	_, listed, _ := strings.Cut(strings.ReplaceAll(fitted, "\r\n", "\n"), "\n")
	if Fitted().String() != listed {
		t.Error("the features have changed; fit the weights again with tools/fitrank")
	}
}

func TestSignals(t *testing.T) {
	for text, c := range map[string]struct{ has, lacks signal }{
		"src/a.ts(3,31): error TS2322: no":           {located | labelled, frame},
		"[ERROR] /src/A.java:[5,18] cannot find":     {located | complains, 0},
		"[ERROR] ":                                   {blank, 0},
		"  17:21  error  x is not defined":           {located | labelled, place},
		"    at f (node:internal/timers:1:2)":        {frame | foreign, 0},
		`  File "/app/a.py", line 7, in f`:           {frame | place, foreign | located},
		"\tat org.junit.Assert.fail(Assert.java:89)": {frame | foreign, 0},
		`  > 35 |   log("Error: no");`:               {quote, labelled},
		"KeyError: 'rate'":                           {exception | labelled, 0},
		"✓ rejects an invalid rate":                  {passing, complains},
		"Tests: 1 failed, 110 passed":                {summary, passing},
		"Bundling the worker":                        {progress, 0},
		"Missing script: build":                      {complains, progress},
		"npm error Lifecycle script failed":          {status, 0},
		"--- FAIL: TestTax (0.00s)":                  {verdict, 0},
		"listening on http://example.com:80":         {url, place},
	} {
		if got := Read([]byte(text), 0).signals; got&c.has != c.has || got&c.lacks != 0 {
			t.Errorf("%q lacks %b, and should not have %b", text, c.has&^got, got&c.lacks)
		}
	}
}

func TestBlocks(t *testing.T) {
	want := []string{
		"compiling\n",
		"a.c:1:2: error: no\n    1 | x\n      | ^\n",
		"● adds\n\n  Expected: 1\n\n  at a.js:1:2\n",
		"suite\n", "  ✓ one\n",
	}
	text := strings.Join(want, "")
	texts := slices.Collect(strings.Lines(text))
	var got []string
	for lo, hi := range Blocks(read(text)) {
		got = append(got, strings.Join(texts[lo:hi], ""))
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func FuzzRanking(f *testing.F) {
	f.Add("[ERROR]\n> |\n>\n  1:2  error  x\nError: a\n  at b (c.js:1:2)\nFile \"a.py\", line 3\n12:34:5\na.b(1,\n")
	f.Fuzz(func(t *testing.T, text string) {
		lines, texts := read(text), slices.Collect(strings.Lines(text))
		if len(lines) == 0 {
			return
		}
		scores := Fitted().Score(lines)
		if slices.ContainsFunc(Odds(lines, scores), func(odds float64) bool { return math.IsNaN(odds) || odds > 1 }) {
			t.Errorf("the odds are %v", Odds(lines, scores))
		}
		at := Telling(lines, scores)
		if place := PlaceOf(lines, at); place >= 0 && len(Place(texts[place], texts[at], 20)) > 20 {
			t.Error("a place passes its limit")
		}
		if f := NewFingerprint(lines, scores); len(lines) < 1000 && f.Has(lines[at]) == lines[at].Blank() {
			t.Error("a fingerprint is wrong about one of its own lines")
		}
	})
}
