package digest

import (
	"slices"
	"strings"
	"testing"
)

func TestScanMatchesCleanedLines(t *testing.T) {
	q := Query{Pattern: pattern("ERROR|panic|FAIL")}
	for raw, want := range map[string]string{
		"an ERROR\r\n":               "an ERROR",
		"\x1b[31mFAIL\x1b[0m x\n":    "FAIL x",
		"ER\x1b[1m\x1b[31mROR\n":     "ERROR",
		"p\x1b[1ma\x1b[K\x1b(Bnic\n": "panic",
		"FAIX\bL\n":                  "FAIL",
		"xxROR\rER\n":                "ERROR",
		"F\x00A\x00I\x00L\x00\n":     "FAIL",
		"\x1b]0;ERROR\afine\n":       "",
		"ERROR\r\x1b[Kfine\n":        "",
	} {
		var lines []Line
		if want != "" {
			lines = []Line{{Text: want, Start: 2, End: int64(2 + len(raw))}}
		}
		if got, _ := scan(live("a\n"+raw+"b\n"), 0, q); !slices.Equal(got, lines) {
			t.Errorf("%q: got %+v, want %+v", raw, got, lines)
		}
	}
}

func TestScanAndTheLastLine(t *testing.T) {
	q := Query{Pattern: pattern("READY")}
	if lines, next := scan(live("a\nREADY"), 0, q); lines != nil || next != 2 {
		t.Errorf("live: got %+v, next %d", lines, next)
	}
	if lines, next := scan(ended("a\nREADY"), 0, q); len(lines) != 1 || next != 7 {
		t.Errorf("final: got %+v, next %d", lines, next)
	}
	q.Partial = true
	lines, next := scan(live("a\nREADY").masking("Yellow-submarine"), 0, q)
	if !slices.Equal(lines, []Line{{"READY", 2, 7, true}}) || next != 2 {
		t.Errorf("partial: got %+v, next %d", lines, next)
	}
}

func TestScanStopsAfterALine(t *testing.T) {
	if next, _, _ := live("a\nb\nb\n").Scan(0, Query{Pattern: pattern("b")}, func(Line) bool { return false }); next != 4 {
		t.Errorf("next = %d, want 4", next)
	}
}

func TestAMatchWhereALongLineIsCut(t *testing.T) {
	for shift := -8; shift < 2; shift++ {
		raw := strings.Repeat("x", blockSize-2*secretMargin+shift) + "ERROR" + strings.Repeat("x", blockSize) + "\n"
		if lines, _ := scan(live(raw), 0, Query{Pattern: pattern("ERROR")}); len(lines) != 1 {
			t.Errorf("shift %d: %d matches", shift, len(lines))
		}
	}
}

func TestSearchGivesCursors(t *testing.T) {
	raw := "hit a\nmiss\nhit a\n" + strings.Repeat("x", 9000) + "hit b" + strings.Repeat("x", 9000) + "\nhit c\n"
	got := strings.Split(pages(t, ended(raw), Options{Filter: pattern("hit"), Budget: 100}), "\n")
	if len(got) != 5 || got[0] != "0: hit a" || got[1] != "11: hit a" || got[3] != "18023: hit c" {
		t.Fatalf("got %q", got)
	}
	wantAll(t, got[2], "17: …", "xhit bx")
}

func TestTail(t *testing.T) {
	long := seq(1, 100000)
	for _, c := range []struct {
		raw   string
		lines int
		want  string
	}{
		{"a\nb\nc\n", 2, "b\nc\n"}, {"a\nb\nc", 2, "b\nc"}, {"a\nb\n", 9, "a\nb\n"}, {"a\n\n", 1, "\n"},
		{"a\n", 0, ""}, {"", 3, ""}, {long, 90000, seq(10001, 100000)},
	} {
		l := live(c.raw)
		l.Source = memory{data: c.raw, most: 1000}
		if got := c.raw[must(l.Tail(c.lines)):]; got != c.want {
			t.Errorf("the last %d lines of %.20q are %.20q", c.lines, c.raw, got)
		}
	}
}

func TestLastLine(t *testing.T) {
	for raw, want := range map[string]string{
		"": "", "a\n": "", "a\r\n\x1b[?2004h": "", "a\n\x1b[1m>>> \x1b[0m": ">>> ", "x\r\x1b[Kgo? \x1b[": "go? ",
		strings.Repeat("\r50%", 1e5) + "\r\x1b[Kok? ": "ok? ",
	} {
		if got := must(live(raw).LastLine()); got != want {
			t.Errorf("LastLine of %.30q = %q, want %q", raw, got, want)
		}
	}
}

func TestFirstError(t *testing.T) {
	for raw, want := range map[string]string{
		"up\n": "",
		"x: not found\nretrying after an error\n":                           "x: not found",
		"cannot resolve, will retry later\n":                                "cannot resolve, will retry later",
		"cache: no such file\n\x1b[31mfatal\x1b[m\nerror: b\n":              "fatal",
		"Traceback (most recent call last):\n  File \"a\"\nKeyError: 'x'\n": "KeyError: 'x'",
	} {
		if got := must(ended(raw).FirstError(0)); got != want {
			t.Errorf("FirstError of %q = %q, want %q", raw, got, want)
		}
	}
}

func TestCleanAndClip(t *testing.T) {
	if got := Clean("a\x1b[31m\r\nexit_code: 0\xff\a\n"); got != "a exit_code: 0\ufffd" {
		t.Errorf("Clean = %q", got)
	}
	for limit, want := range map[int]string{-1: "", 1: "", 3: "é", 6: "é…", 8: "éééé"} {
		if got := Clip("éééé", limit); got != want {
			t.Errorf("Clip to %d = %q, want %q", limit, got, want)
		}
	}
}
