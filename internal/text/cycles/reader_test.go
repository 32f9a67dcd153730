package cycles

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/tend/tend/api"
)

var (
	epoch = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	plain = &Tool{Name: "plain", Start: "^begin", Pass: "pass", Fail: "fail"}
)

// A stage gives a tracker lines and edits, on a clock that the test moves.
type stage struct {
	*Tracker
	t      *testing.T
	now    time.Time
	cursor int64
}

func newStage(t *testing.T, tool *Tool) *stage {
	tracker, err := NewTracker(tool, NewProgress(epoch, 0))
	if err != nil {
		t.Fatal(err)
	}
	return &stage{Tracker: tracker, t: t, now: epoch}
}

func (s *stage) after(d time.Duration) *stage {
	s.now = s.now.Add(d)
	return s
}

func (s *stage) print(text string) *stage {
	for line := range strings.SplitSeq(text, "\n") {
		end := s.cursor + int64(len(line)) + 1
		s.Read(Line{Text: line, At: s.now, Start: s.cursor, End: end})
		s.cursor = end
	}
	return s
}

// The real tools are tried in test/watch. These are the turns of their output that are hard to bring about there.
func TestVerdictOfOutput(t *testing.T) {
	const underWay = api.Verdict("")
	for _, c := range []struct {
		tool, output string
		want         api.Verdict
	}{
		{"tsc", "Starting compilation in watch mode...\nFound 10 errors. Watching for file changes.", api.VerdictFail},
		{"tsc", "[types] 10:00:00 - Found 0 errors. Watching for file changes.", api.VerdictPass},
		{"tsc", "Found 0 errors. Watching for file changes.\nFile change detected. Starting incremental compilation...", underWay},
		{"vitest", " RERUN  b.test.js\n Test Files  1 failed | 1 passed (2)\n PASS  Waiting for file changes...", api.VerdictFail},
		{"vitest", " Test Files  1 failed (1)\n RERUN  a.js\n PASS  Waiting for file changes...", api.VerdictPass},
		{"vitest", " DEV  v4.1.12 /a\nNo test files found. You can change the file name pattern", api.VerdictUnknown},
		{"jest", "Test Suites: 1 failed, 1 total\nTime:        0.4 s\nRan all test suites.", api.VerdictFail},
		{"jest", "No tests found related to files changed since last commit.", api.VerdictUnknown},
		{"webpack", "webpack 5.1.0 compiled with 2 warnings in 80 ms", api.VerdictPass},
		{"webpack", "client (webpack 5.1.0) compiled with 1 error in 80 ms\nserver (webpack 5.1.0) compiled successfully in 9 ms", api.VerdictFail},
		{"webpack", "client (webpack 5.1.0) compiled successfully in 9 ms\nserver (webpack 5.1.0) compiled with 1 error in 80 ms", api.VerdictFail},
		{"esbuild", "[watch] build started\n✘ [ERROR] Unexpected end of file\n[watch] build finished", api.VerdictFail},
		{"next dev", " ✓ Compiled in 80ms", api.VerdictUnknown},
		{"pytest-watcher", "=== 1 failed, 3 passed in 0.04s ===", api.VerdictFail},
		{"pytest-watcher", "=== 3 passed, 1 xfailed, 1 skipped in 0.04s ===", api.VerdictPass},
		{"pytest-watcher", "=== 2 skipped in 0.04s ===", api.VerdictUnknown},
	} {
		if got := newStage(t, Named(c.tool)).print(c.output).Last().Verdict; got != c.want {
			t.Errorf("%s: got %q, want %q, after:\n%s", c.tool, got, c.want, c.output)
		}
	}
}

func TestACycleHoldsOnlyItsOwnOutput(t *testing.T) {
	const first, second = "begin\nfail\nidle\n", "begin\nwork\npass\n"
	last := newStage(t, plain).print(first + second + "idle").Last()
	if got := (first + second)[last.From:last.To]; got != second {
		t.Errorf("got %q", got)
	}
}

func TestOnlyANewCycleUndoesAFailure(t *testing.T) {
	for _, output := range []string{"begin\nfail\npass", "begin\npass\nfail", "begin\n1 passed, 1 failed"} {
		if got := newStage(t, plain).print(output).Last().Verdict; got != api.VerdictFail {
			t.Errorf("got %q after %q", got, output)
		}
	}
}

// FuzzCycle gives any patterns any output, and compares the verdict with that of a plain reading.
func FuzzCycle(f *testing.F) {
	f.Add("^begin", "pass", "fail", "begin\npass\nbegin\nfail\npass")
	f.Add(`\Qa(`, "(?i)OK$", `(?P<n>\d+) errors|^$`, "a(\nok\n3 errors\na(\nOk")
	f.Add(".", "x*", "\xff", "\xff\n\n")
	f.Fuzz(func(t *testing.T, start, pass, fail, output string) {
		if start == "" || pass == "" || fail == "" {
			t.Skip("a start refuses these")
		}
		var res []*regexp.Regexp
		for _, expr := range []string{start, pass, fail} {
			if re, err := regexp.Compile(expr); err == nil {
				res = append(res, re)
			}
		}
		tracker, err := NewTracker(&Tool{Start: start, Pass: pass, Fail: fail}, NewProgress(epoch, 0))
		if (err == nil) != (len(res) == 3) {
			t.Fatalf("%d of the patterns are valid, and the error is %v", len(res), err)
		} else if err != nil {
			return
		}
		s := &stage{Tracker: tracker, t: t, now: epoch}
		var want api.Verdict
		for line := range strings.SplitSeq(output, "\n") {
			matters := true
			switch {
			case res[2].MatchString(line):
				want = api.VerdictFail
			case res[0].MatchString(line):
				want = ""
			case !res[1].MatchString(line):
				matters = false
			case want == "":
				want = api.VerdictPass
			}
			if all := s.Pattern(); matters && all != nil && !all.Match([]byte(line)) {
				t.Fatalf("the line %q would not be read", line)
			}
			last := s.after(time.Second).print(line).Last()
			if last.Verdict != want || last.UnderWay() != (want == "") || !last.UnderWay() && (last.From > last.To || last.To > s.cursor) {
				t.Fatalf("after %q the cycle is %+v, and the verdict should be %q", line, *last, want)
			}
		}
		if _, err := json.Marshal(s.Progress); err != nil || len(s.Cycles) > keptCycles {
			t.Fatalf("it keeps %d cycles, and stores them with the error %v", len(s.Cycles), err)
		}
	})
}
