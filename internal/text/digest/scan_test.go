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

func TestWhatLooksLikeAnError(t *testing.T) {
	for want, lines := range map[severity][]string{
		failure: {
			"error[E0308]: mismatched types", "x.c:1:2: fatal error: y.h: No such file", "a.ts(1,2): error TS2322: no",
			"--- FAIL: TestX (0.00s)", "FAILED tests/a.py::t - assert 1 == 2", "KeyError: 'rate'", "AssertionError",
			"panic: boom", "thread 'main' panicked at src/main.rs:2:5:", "Traceback (most recent call last):", "fatal",
			`Exception in thread "main" java.lang.NullPointerException`, "npm ERR! code 1", "npm error code 1", "not ok 3 - sum",
			"[ERROR] no", `time=1 level=error msg="x"`, `{"level":"error","msg":"x"}`, "  ✕ adds (3 ms)", "WARNING: DATA RACE",
			"Segmentation fault (core dumped)", "a.o: undefined reference to `f'", "make: *** [a.o] Error 1",
			"error: null pointer", "    a_test.go:12: got 1, want 2", "test sum ... FAILED",
			"./a.go:2:17: undefined: x", "vet: b/a_test.go:1:2: missing return", "make[1]: *** No rule to make target 'x'.  Stop.",
		},
		suspect: {"sh: 1: x: not found", "retrying after an error", "10 errors", "Permission denied", "connect: connection refused"},
		ordinary: {
			"0 errors, 0 warnings", "Tests: 5 passed, 0 failed", "errors=0 took=3ms", `{"error":null}`, "No errors found",
			"--- PASS: TestError (0.00s)", "=== RUN   Test/fails", "✓ throws an error", "test_a.py::test_error PASSED",
			"gcc -Werror -c error.c", "GET /errors/3", "failover is on", "int error_count;", "it is not ok to wait", "onError(x)",
			"main.go:12: listening", "I0101 server.go:12] up", "see a.go:2:17: here", "token: *** set",
		},
	} {
		for _, line := range lines {
			if got, _ := judge([]byte(line)); got != want {
				t.Errorf("judge(%q) = %d, want %d", line, got, want)
			}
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
