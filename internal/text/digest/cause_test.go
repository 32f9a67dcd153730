package digest

import (
	"strings"
	"testing"

	"github.com/tend/tend/internal/text/rank"
)

func TestCause(t *testing.T) {
	for name, c := range map[string]struct{ raw, want string }{
		"no output":            {"", ""},
		"blank lines":          {"\n \n", ""},
		"no error":             {"one\nthe port is taken\n\n", "the port is taken"},
		"not the runner's":     {"a.c:2:1: error: no x\nmake: *** [a.o] Error 1\n", "a.c:2:1: error: no x"},
		"no ending":            {"starting\n\x1b[31mfatal:\x1b[m   no   route", "fatal: no route"},
		"own frame":            {"Error: no\n    at f (/app/node_modules/x/i.js:1:2)\n    at g (file:///app/a.js:3:4)\n", "Error: no (/app/a.js:3:4)"},
		"innermost frame":      {"Traceback (most recent call last):\n  File \"a.py\", line 1, in f\n    g()\n  File \"b.py\", line 2, in g\n    h()\nGone: x\n", "Gone: x (b.py:2)"},
		"message on next line": {"thread 'main' panicked at src/a.rs:2:5:\nno rate\n", "thread 'main' panicked at src/a.rs:2:5: no rate"},
		"under a file's name":  {"src/a.js\n  1:2  warning  x  a-rule\n  3:4  error  y is not defined  no-undef\n", "3:4 error y is not defined no-undef (src/a.js:3:4)"},
		"a host is no file":    {"error: no answer\n  from http://example.com:80\n", "error: no answer"},
		"printed twice":        {"fatal: no\nfatal: no\n", "fatal: no"},
		"another's place":      {"a.c:3: thru ==> through\nfatal: bad revision\n", "fatal: bad revision"},
		"not just a tag":       {"[ERROR] Failed to execute goal test\n[ERROR]   mvn <goals> -rf :shop-web-application\n", "[ERROR] Failed to execute goal test"},
		"masked":               {"error: bad key " + token + "\n", "error: bad key " + strings.Repeat("*", len(token))},
	} {
		if got := must(ended(c.raw).masking(token).Cause(0)); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestCauseIsOfThisRunAndBounded(t *testing.T) {
	const earlier = "error: of the run before\n"
	if got := must(ended(earlier + "bye\n").Cause(int64(len(earlier)))); got != "bye" {
		t.Errorf("got %q", got)
	}
	got := must(ended(strings.Repeat("é ", 90000) + "error: needle " + strings.Repeat("x ", 90000)).Cause(0))
	if len(got) > MaxCause || !strings.Contains(got, "error: needle") {
		t.Errorf("got %q", got)
	}
	source := &endless{text: prose(100)}
	must(Log{Source: source, End: 1 << 40, Final: true}.Cause(0))
	if source.reads > 2*causeReach/blockSize {
		t.Errorf("%d reads of a huge log", source.reads)
	}
}

func TestAFailedRunLeavesItsBudgetUnspent(t *testing.T) {
	var passing strings.Builder
	for line := range strings.Lines(prose(400)) {
		passing.WriteString("✓ " + line)
	}
	const report = "✕ adds\n  AssertionError: expected 1 to be 2\n    at a.test.js:3:9\n"
	raw := passing.String() + report + passing.String() + "1 failed, 800 passed\n"
	text := must(ended(raw).Summarize(0, Options{Failed: true})).Text
	wantAll(t, text, report, "1 failed, 800 passed\n")
	if checkGaps(t, raw, text); len(text) > 1000 {
		t.Errorf("%d bytes:\n%s", len(text), text)
	}
}

func TestNearRepeatsDoNotFillAFailedRunsDigest(t *testing.T) {
	text := must(ended(seq(1, 5000)+"error: needle\n"+seq(1, 5000)).Summarize(0, Options{Failed: true})).Text
	if wantAll(t, text, "error: needle\n", "5000\n"); len(text) > 1000 {
		t.Errorf("%d bytes:\n%s", len(text), text)
	}
}

func TestColourMarksALineThatNoWordDoes(t *testing.T) {
	for sequence, want := range map[string]rank.Colour{
		"\x1b[1;31m": rank.Red, "\x1b[92m": rank.Green, "\x1b[1m": rank.Yellow, "\x1b[m": 0, "\x1b[38;5;31m": 0, "\x1b[31A": rank.Yellow,
	} {
		if got := penAfter(rank.Yellow, []byte(sequence)); got != want {
			t.Errorf("after %q: got %d, want %d", sequence, got, want)
		}
	}
	score := func(code string) float32 {
		_, lines, _ := ended("a\n" + code + "b\x1b[m\nc\n").Lines(0)
		return rank.Fitted().Score(lines)[1]
	}
	if red, plain, green := score("\x1b[31m"), score(""), score("\x1b[32m"); red <= plain || plain <= green {
		t.Errorf("red scores %v, plain %v and green %v", red, plain, green)
	}
}

func TestLinesOfThePassingRunGiveWay(t *testing.T) {
	var noise strings.Builder
	for line := range strings.Lines(prose(300)) {
		noise.WriteString("error: " + line)
	}
	const news = "the rate is 0\n"
	for _, padding := range []string{"", seq(1, 100000)} {
		passed := must(ended(noise.String() + padding).Fingerprint(0))
		l := ended(padding + noise.String() + news + noise.String())
		o := Options{Budget: 1000, Failed: true}
		if text := must(l.Summarize(0, o)).Text; strings.Contains(text, news) {
			t.Errorf("the line is kept without the passing run:\n%s", text)
		}
		o.Passed = passed
		wantAll(t, must(l.Summarize(0, o)).Text, news)
		if got := must(l.CauseWith(0, o)).Text; got+"\n" != news {
			t.Errorf("the cause is %q", got)
		}
	}
	if f := must(ended(prose(20000)).Fingerprint(0)); len(f) != rank.MaxFingerprint {
		t.Errorf("the fingerprint of a long run has %d bytes", len(f))
	}
}

func TestStderrDecidesWhereNoWordDoes(t *testing.T) {
	const first, second = "the quota of this account is used up\n", "the report will be in the usual folder\n"
	l := ended(first + second)
	for want, isStderr := range map[string]func(int64) bool{
		first:  func(offset int64) bool { return offset < int64(len(first)) },
		second: func(offset int64) bool { return offset >= int64(len(first)) },
	} {
		l.IsStderr = isStderr
		if got := must(l.CauseWith(0, Options{})); got.Text+"\n" != want || !got.Stderr {
			t.Errorf("got %+v, want %q", got, want)
		}
	}
}
