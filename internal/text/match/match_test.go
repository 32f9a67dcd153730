package match

import (
	"bytes"
	"flag"
	"os"
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	// A fixed seed, unless the command line gives another.
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

func TestErrorsSayWhatToDo(t *testing.T) {
	const lacks = "no lookaround or backreferences"
	for expr, want := range map[string]string{
		`a(?=b)`:         lacks,
		`a(?!b)`:         lacks,
		`(?<=a)b`:        lacks,
		`(?<!a)b`:        lacks,
		`(a)\1`:          lacks,
		`(?<x>a)\k<x>`:   lacks,
		`(?P<x>a)(?P=x)`: lacks,
		`*.go`:           "not a glob",
		`main(`:          "missing closing )",
		`[a`:             `put \ before`,
		`a{2000}`:        "at most 1000",
		"\xff":           "invalid UTF-8",
	} {
		if _, err := Compile(expr); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Compile(%q) = %v, want an error with %q", expr, err, want)
		}
	}
}

func TestCommonPatternsHaveRequiredWords(t *testing.T) {
	for expr, line := range map[string]string{
		`ERROR|panic|FAIL`:          "a panic",
		`(?i)error|warn(ing)?`:      "WaRn",
		`\b(EPIPE|ERROR)\b`:         "EPIPE",
		`^\d+ passed`:               "3 passed",
		`listening on .*:\d+`:       "listening on :80",
		`[Ee]rror`:                  "Error",
		`(foo|bar)+\s+\w*`:          "bar ",
		`(?i)connection is closing`: "CONNECTION Iſ CLOSING",
	} {
		p, err := Compile(expr)
		if err != nil || p.Required() == nil {
			t.Fatalf("%q has no required words (error %v)", expr, err)
		}
		if !p.MatchString(line) {
			t.Errorf("%q does not match %q", expr, line)
		}
		if at, _ := p.Required().Index([]byte("GET /index.html 200")); at >= 0 {
			t.Errorf("%q can't skip an unrelated line", expr)
		}
	}
}

func checkAgainstRegexp(t interface{ Fatalf(string, ...any) }, expr string, line []byte) {
	re, reErr := regexp.Compile(expr)
	p, err := Compile(expr)
	if (err == nil) != (reErr == nil) {
		t.Fatalf("Compile(%q) = %v, but regexp says %v", expr, err, reErr)
	}
	if err == nil && p.Match(line) != re.Match(line) {
		t.Fatalf("%q on %q: got %v, regexp says %v", expr, line, p.Match(line), re.Match(line))
	}
}

func joined(most int, parts ...string) *rapid.Generator[string] {
	return rapid.Map(rapid.SliceOfN(rapid.SampledFrom(parts), 0, most), func(s []string) string { return strings.Join(s, "") })
}

func TestMatchAgreesWithRegexp(t *testing.T) {
	exprs := joined(7, "a", "b", "A", "k", "é", "ab", "|", "|", "(?i)", "(?i:ab)", "(a|bk)", "(?:a|)", "?", "*", "+",
		"{2}", "{0,2}", ".", "[ab]", "[aA]", "[^a]", "^", "$", `\b`, `\x{FFFD}`)
	lines := joined(8, "a", "b", "A", "B", "k", "K", "\u212a", "é", "É", " ", "\xff")
	rapid.Check(t, func(t *rapid.T) {
		for range 40 {
			expr := exprs.Draw(t, "expr")
			for range 5 {
				checkAgainstRegexp(t, expr, []byte(lines.Draw(t, "line")))
			}
		}
	})
}

func TestSetFindsTheFirstAndLongestWord(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		words := rapid.SliceOfN(joined(8, "a", "b", "B", "\x00"), 0, 20).Draw(t, "words")
		fold := rapid.Bool().Draw(t, "fold")
		set := NewSet(words, fold)
		for range 30 {
			text := joined(40, "a", "A", "b", "B", "x", "xxx", "\x00", "\xe1", strings.Repeat("x", 29)).Draw(t, "text")
			wantAt, wantLen := -1, 0
			for i := 0; i < len(text) && wantAt < 0; i++ {
				for _, w := range words {
					if part := text[i:min(i+len(w), len(text))]; len(w) > wantLen && (part == w || fold && strings.EqualFold(part, w)) {
						wantAt, wantLen = i, len(w)
					}
				}
			}
			for name, index := range map[string]func([]byte) (int, int){"Index": set.Index, "indexPortable": set.indexPortable} {
				if at, n := index([]byte(text)); at != wantAt || at >= 0 && n != wantLen {
					t.Fatalf("%s(%q) = %d, %d; want %d, %d", name, text, at, n, wantAt, wantLen)
				}
			}
		}
	})
}

func TestSetFindsAWordAtEveryPlaceInABuffer(t *testing.T) {
	set := NewSet([]string{"error", "é", "x"}, true)
	for _, word := range []string{"ErroR", "é", "X"} {
		for size := len(word); size < 4*vectorReach; size++ {
			for want := 0; want+len(word) <= size; want++ {
				text := bytes.Repeat([]byte("erro "), size)[:size]
				if copy(text[want:], word); want > 0 {
					text[want-1] = ' '
				}
				if at, n := set.Index(text); at != want || n != len(word) {
					t.Fatalf("Index(%q) = %d, %d; want %d", text, at, n, want)
				}
			}
		}
	}
}

func FuzzMatch(f *testing.F) {
	f.Add(`ERROR|panic|FAIL`, []byte("--- FAIL: x"))
	f.Add(`(?i)\bwarn(ing)?[:!]`, []byte("WARNING: x"))
	f.Fuzz(func(t *testing.T, expr string, line []byte) { checkAgainstRegexp(t, expr, line) })
}

func BenchmarkIndex(b *testing.B) {
	text := bytes.Repeat([]byte("2026-01-02T03:04:05Z INFO request handled path=/api/items status=200\n"), 2000)
	set := NewSet([]string{"ERROR", "panic", "FAIL"}, false)
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		set.Index(text)
	}
}
