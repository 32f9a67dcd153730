package digest

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestColourAnywhereInAWordHidesNeitherMatchNorSecret(t *testing.T) {
	const thick = "\x1b[2m03:04:05\x1b[0m \x1b[32mINFO\x1b[0m "
	for _, code := range []string{"\x1b[m", "\x1b[1m", "\x1b[31m", "\x1b[0m\x1b[31m", "\x1b[38;5;1m", "\x1b[?m", "\x1b[0K"} {
		for shift := range 70 {
			for cut := 1; cut < len("ERROR"); cut++ {
				around := func(word string) string {
					return thick + strings.Repeat(".", shift) + word[:cut] + code + word[cut:] + strings.Repeat(thick, 4) + "\n"
				}
				if lines, _ := scan(live(around("ERROR")), 0, Query{Pattern: pattern("(?i)error|panic")}); len(lines) != 1 {
					t.Fatalf("%q: %d matches", around("ERROR"), len(lines))
				}
				if masked := live("").masking(token).Secrets.Mask(around(token)); strings.Contains(masked, token[cut:]) {
					t.Fatalf("the secret shows in %q", masked)
				}
			}
		}
	}
}

func TestALongLineOfRedrawsCanSpellAMatch(t *testing.T) {
	bar := strings.Repeat("\r\x1b[K[==>  ] 12%", longLine)
	for ending, expr := range map[string]string{
		"\r\x1b[KxxROR\rER":   "ERROR|panic",
		"\r\x1b[KxxROR\rer":   "(?i)error|panic",
		"\r\x1b[Ka\x1b[1Cb":   "a b",
		"\r\x1b[Kz\xff\x00zz": "z.zz",
	} {
		raw := bar + ending + "\n"
		if expr == "a b" {
			raw = strings.ReplaceAll(raw, " ", "")
		}
		if lines, _ := scan(live(raw), 0, Query{Pattern: pattern(expr)}); len(lines) != 1 {
			t.Errorf("%q in %q: %d matches", expr, ending, len(lines))
		}
	}
}

// A search passes over blocks with no match unmasked. What it does return must be as if it had not.
func TestASearchOfManyBlocksMasksWhatItFinds(t *testing.T) {
	filler := strings.Repeat(strings.Repeat("- ", 500)+"\n", blockSize/1500)
	rapid.Check(t, func(t *rapid.T) {
		var raw string
		for range 3 {
			raw += filler[rapid.IntRange(0, len(filler)).Draw(t, "cut"):] + filler
			raw += rapid.SampledFrom([]string{"ERROR " + token + "\n", token + "\n", "ER\x1b[1mROR\n", ""}).Draw(t, "line")
		}
		l := ended(raw).masking(token)
		q := Query{Pattern: pattern(rapid.SampledFrom([]string{"ERROR", `\*\*\*`, token[:8]}).Draw(t, "pattern"))}
		got, next := scan(l, 0, q)
		if want := matchedOneByOne(l, q); !slices.Equal(got, want) || next != l.End {
			t.Fatalf("got %+v up to %d, want %+v up to %d", got, next, want, l.End)
		}
	})
}
