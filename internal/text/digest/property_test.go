package digest

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func outputOf(parts ...string) *rapid.Generator[string] {
	piece := rapid.Custom(func(t *rapid.T) string {
		return strings.Repeat(rapid.SampledFrom(parts).Draw(t, "part"), rapid.SampledFrom([]int{1, 1, 1, 1, 1, 2, 40, 400}).Draw(t, "times"))
	})
	return rapid.Map(rapid.SliceOfN(piece, 0, 60), func(s []string) string { return strings.Join(s, "") })
}

var (
	textParts  = []string{"\n", "\n", "\r\n", "word ", "é", "😀", "12", "ERROR", "ER", "ROR", "E\x1b[mR\x1b[m", "RO\x1b[mR", token, token[:5], "\x1b[31m", "\x1b]0;t\a"}
	messyParts = append([]string{"\r", "\b", "\x1b[K", "\x1b[2A", "\x1b[B", "\x1b[J", "\x1b[H", "\x1b[9C", "\x1b7", "\x1b8", "\x1b", "\x1b[",
		"\xff", "\xf0\x9f", "\xc2", "\x9b", "\x00", "pending\n", "error: x\n", "  at y\n"}, textParts...)
	budgets = rapid.OneOf(rapid.IntRange(1, 40), rapid.IntRange(1, 600), rapid.IntRange(1, 9000))
)

// writes returns the lengths of the log after each of some random writes.
func writes(t *rapid.T, raw string) []int {
	ends := rapid.SliceOfN(rapid.IntRange(0, len(raw)), 0, 30).Draw(t, "ends")
	slices.Sort(ends)
	return ends
}

func TestAnySplitGivesTheSameDigest(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		raw := outputOf(messyParts...).Draw(t, "raw")
		o := Options{Budget: budgets.Draw(t, "budget")}
		whole := ended(raw).masking(token)
		split := whole
		split.Source = memory{data: raw, most: rapid.IntRange(1, 50).Draw(t, "most")}
		if got, want := must(split.Summarize(0, o)), must(whole.Summarize(0, o)); got != want {
			t.Fatalf("got %+v, want %+v", got, want)
		}
	})
}

func TestAnySplitGivesTheSameMatches(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		raw := outputOf(messyParts...).Draw(t, "raw")
		q := Query{Pattern: pattern(rapid.SampledFrom([]string{"ERROR|panic", "(?i)error", "RR|d é", `\*$`, "^.$"}).Draw(t, "pattern"))}
		var got []Line
		var next int64
		for _, end := range writes(t, raw) {
			var lines []Line
			lines, next = scan(live(raw[:end]).masking(token), next, q)
			got = append(got, lines...)
		}
		l := ended(raw).masking(token)
		rest, _ := scan(l, next, q)
		if want := matchedOneByOne(l, q); !slices.Equal(append(got, rest...), want) {
			t.Fatalf("got %+v, want %+v", append(got, rest...), want)
		}
	})
}

// matchedOneByOne is a search with no short cuts.
func matchedOneByOne(l Log, q Query) []Line {
	re := regexp.MustCompile(q.Pattern.String())
	all, _ := scan(l, 0, Query{})
	return slices.DeleteFunc(all, func(line Line) bool { return !re.MatchString(line.Text) })
}

// unfold writes out repeated lines.
func unfold(text string) string {
	folded := regexp.MustCompile(`(?m)^(.*) \[repeated (\d+) times\]\n|\[(\d+) blank lines\]\n`)
	return folded.ReplaceAllStringFunc(text, func(line string) string {
		m := folded.FindStringSubmatch(line)
		return strings.Repeat(m[1]+"\n", must(strconv.Atoi(m[2]+m[3])))
	})
}

// cleanText is what output made of textParts should read as.
func cleanText(raw string) string {
	raw = strings.NewReplacer("\r\n", "\n", "\x1b[31m", "", "\x1b[m", "", "\x1b]0;t\a", "").Replace(raw)
	return strings.ReplaceAll(raw, token, strings.Repeat("*", len(token)))
}

func TestReadingAfterEachWriteLosesAndRepeatsNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		raw := outputOf(textParts...).Draw(t, "raw")
		var text, data string
		var next int64
		for _, end := range append(writes(t, raw), -1) {
			l := ended(raw)
			if end >= 0 {
				l = live(raw[:end])
			}
			l = l.masking(token)
			r := must(l.Summarize(next, Options{Budget: 1 << 20}))
			text, next = text+unfold(r.Text), r.Next
			more, _, _ := l.Bytes(int64(len(data)), 1<<20)
			data += string(more)
		}
		if want := cleanText(raw); text != want {
			t.Fatalf("got %q, want %q", text, want)
		}
		if want := NewSecrets([]string{"TOKEN=" + token}).Mask(raw); data != want {
			t.Fatalf("got bytes %q, want %q", data, want)
		}
	})
}

func TestPagingLosesAndRepeatsNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		raw := outputOf(textParts...).Draw(t, "raw")
		l, o := ended(raw).masking(token), Options{Budget: max(budgets.Draw(t, "budget"), 4, len(raw)/100)}
		l.Cols = rapid.IntRange(0, 9).Draw(t, "cols")
		var got string
		for r := (Result{More: true}); r.More; {
			r = must(l.Page(r.Next, o))
			checkReply(t, r, o)
			got += unfold(r.Text)
		}
		if want := cleanText(raw); got != want {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}

func TestGapsAccountForEveryLine(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var raw string
		for _, n := range rapid.SliceOfN(rapid.IntRange(1, 3000), 1, 8).Draw(t, "runs") {
			raw += rapid.SampledFrom([]string{seq(1, 9*n), prose(n), "error: x\n  at y\n.\n", "cannot go\n.\n"}).Draw(t, "run")
		}
		o := Options{Budget: rapid.IntRange(400, 9000).Draw(t, "budget"), Failed: rapid.Bool().Draw(t, "failed")}
		checkGaps(t, raw, must(ended(raw).Summarize(0, o)).Text)
	})
}

func checkAnyBytes(t fataler, raw string, budget int, flags uint8) {
	l := ended(raw).masking(token)
	l.Final, l.Cols = flags&1 != 0, int(flags>>5)
	o := Options{Budget: budget, Exclude: flags&2 != 0, MarkPartial: flags&4 != 0, Failed: budget%2 == 0}
	q := Query{Pattern: pattern("ERROR|x|é")}
	if flags&8 != 0 {
		o.Filter = q.Pattern
	}
	if flags&16 != 0 {
		l.Source = memory{data: raw, holeFrom: l.End / 3, holeTo: l.End / 2}
	}
	checkReply(t, must(l.Summarize(0, o)), o)
	checkReply(t, must(l.Page(0, o)), o)
	checkReply(t, Result{Text: must(l.Cause(0))}, Options{Budget: MaxCause})
	o.Budget = max(budget, len(raw)/100)
	pages(t, l, o)
	if got, _ := scan(l, 0, q); !slices.Equal(got, matchedOneByOne(l, q)) {
		t.Fatalf("the search found %+v, want %+v", got, matchedOneByOne(l, q))
	}
}

func TestNoReplyPassesItsBudget(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		checkAnyBytes(t, outputOf(messyParts...).Draw(t, "raw"), budgets.Draw(t, "budget"), rapid.Uint8().Draw(t, "flags"))
	})
}

func FuzzReplies(f *testing.F) {
	f.Add(strings.Join(messyParts, ""), uint8(200), uint8(1))
	f.Add(strings.Join(textParts, "\n"), uint8(30), uint8(28))
	f.Fuzz(func(t *testing.T, raw string, budget, flags uint8) { checkAnyBytes(t, raw, int(budget), flags) })
}

func FuzzNewSecrets(f *testing.F) {
	f.Add("URL=a://b:c%40defgh@i/?token=jklmnop")
	f.Fuzz(func(t *testing.T, variable string) {
		s := NewSecrets([]string{variable})
		if len(s.Mask(variable)) != len(variable) || len(s.MaskPieces(variable)) != len(variable) {
			t.Fatal("masking changed the length")
		}
	})
}
