package digest

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/tend/tend/api"
)

var everything = Range{Before: ToEnd}

// readText is what a reader of the text format gets of l.
func readText(r *Renderer, l Log, last bool) string {
	var b strings.Builder
	for more := true; more; {
		var chunks []api.Chunk
		var err error
		chunks, more, err = r.Text(l, last)
		for _, chunk := range must(chunks, err) {
			if chunk.Lost > 0 {
				fmt.Fprintf(&b, "[%d lost]\n", chunk.Lost)
			}
			b.Write(chunk.Data)
		}
	}
	return b.String()
}

// readLines brings a viewer's lines up to date with l.
func readLines(r *Renderer, l Log, lines []api.StyledLine) []api.StyledLine {
	for {
		batch := must(r.Lines(l))
		if lines = append(lines[:len(lines)-batch.Replace], batch.Lines...); batch.Behind == 0 {
			return lines
		}
	}
}

func textOf(lines []api.StyledLine) string {
	var b strings.Builder
	for _, line := range lines {
		if line.Lost > 0 {
			fmt.Fprintf(&b, "[%d lost]", line.Lost)
		}
		for _, span := range line.Spans {
			b.WriteString(span.Text)
		}
		b.WriteByte('\n')
	}
	return b.String()
}

// pull redraws a display of six rows, as docker pull does.
func pull(frames int) string {
	var b strings.Builder
	for frame := 1; frame <= frames; frame++ {
		if frame > 1 {
			b.WriteString("\x1b[6A")
		}
		for layer := range 6 {
			fmt.Fprintf(&b, "\x1b[2Klayer %d: %d\n", layer, frame)
		}
	}
	return b.String()
}

func lastFrame(frames int) string {
	return strings.ReplaceAll(strings.ReplaceAll(pull(1), "\x1b[2K", ""), ": 1", fmt.Sprint(": ", frames))
}

func TestTextAndLinesShowWhatATerminalWould(t *testing.T) {
	for raw, want := range map[string]string{
		"echo rm -rf build/tmp\b\b\b\b":            "echo rm -rf build/tmp\n",
		"Name\x1b[20GStatus\n":                     "Name               Status\n",
		"10%\r\x1b[K20%\r\n\ndone":                 "20%\n\ndone\n",
		"\x1b]8;;javascript:x\aclick\x1b]8;;\a\n":  "click\n",
		"before\n" + pull(5000) + "after\n":        "before\n" + lastFrame(5000) + "after\n",
		strings.Repeat("same\n", 50_000) + "end\n": strings.Repeat("same\n", 50_000) + "end\n",
	} {
		if got := readText(NewRenderer(everything), ended(raw), true); got != want {
			t.Errorf("the text of %.60q is %.200q, want %.200q", raw, got, want)
		}
		if got := textOf(readLines(NewRenderer(everything), ended(raw), nil)); got != want {
			t.Errorf("the lines of %.60q are %.200q, want %.200q", raw, got, want)
		}
	}
}

func TestALongLineStaysOneLine(t *testing.T) {
	long := strings.Repeat("é word", 150_000) + "\n"
	l := ended("first\n" + long + "last\n")
	if got := readText(NewRenderer(everything), l, true); got != "first\n"+long+"last\n" {
		t.Errorf("got %d lines of %d bytes", strings.Count(got, "\n"), len(got))
	}
	if got := readText(NewRenderer(must(l.LastLines(ToEnd, 2, math.MaxInt64))), l, true); got != long+"last\n" {
		t.Errorf("the last two lines are %d lines of %d bytes", strings.Count(got, "\n"), len(got))
	}
	if got := strings.ReplaceAll(textOf(pageBack(l, 10, 100_000)), "\n", ""); got != "first"+long[:len(long)-1]+"last" {
		t.Errorf("its pages hold %d bytes, want %d", len(got), len(long)+8)
	}
}

func TestLinesKeepTheirColours(t *testing.T) {
	raw := "a\x1b[1;31mé\nc\x1b[22;104md\x1b[38;5;208;48:2::1:2:3me\x1b[m\n\x1b[32mgreen\x1b[m\rG\n"
	want := []api.StyledLine{
		{Spans: []api.Span{{Text: "a"}, {Text: "é", FG: "1", Bold: true}}},
		{Cursor: 11, Spans: []api.Span{{Text: "c", FG: "1", Bold: true}, {Text: "d", FG: "1", BG: "12"}, {Text: "e", FG: "#ff8700", BG: "#010203"}}},
		{Cursor: 50, Spans: []api.Span{{Text: "G"}, {Text: "reen", FG: "2"}}},
	}
	if got := readLines(NewRenderer(everything), ended(raw), nil); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
	if got := readLines(NewRenderer(Range{From: 11, Before: 50}), ended(raw), nil); !reflect.DeepEqual(got, want[1:2]) {
		t.Errorf("from the second line, got %+v", got)
	}
}

func TestASecretIsMaskedHoweverItIsDrawn(t *testing.T) {
	l := ended(token[:9] + "\x1b[31m" + token[9:] + "\n" + token[:9] + "x\b" + token[9:] + "\n").masking(token)
	for _, got := range []string{readText(NewRenderer(everything), l, true), textOf(readLines(NewRenderer(everything), l, nil))} {
		if strings.Contains(got, token[9:]) || strings.Count(got, "\n") != 2 {
			t.Errorf("got %q", got)
		}
	}
}

func TestFollowedTextRepeatsOnlyTheRowsThatChanged(t *testing.T) {
	r, raw := NewRenderer(everything), ""
	for _, step := range [][2]string{{"a 1\nb 1\nname", "a 1\nb 1\n"}, {"\r\x1b[K\x1b[2Aa 1\nb 2\n", "b 2\n"}, {"b 2\nc", "b 2\n"}} {
		raw += step[0]
		if got := readText(r, live(raw), false); got != step[1] {
			t.Errorf("after %q came %q, want %q", step[0], got, step[1])
		}
	}
	if got := readText(r, live(raw), true); got != "c\n" {
		t.Errorf("at last came %q", got)
	}
}

func TestTextResumesAtTheCursorOfAnyChunk(t *testing.T) {
	l := ended(seq(1, 20_000))
	chunks, more, err := NewRenderer(everything).Text(l, true)
	first := must(chunks, err)[0]
	rest := readText(NewRenderer(Range{From: first.Cursor, Before: ToEnd, Resumed: true}), l, true)
	if !more || string(first.Data)+rest != seq(1, 20_000) {
		t.Errorf("the first chunk ends %q, and the rest begins %.20q", first.Data[len(first.Data)-20:], rest)
	}
}

func TestLastLinesCountsWhatIsShown(t *testing.T) {
	l := ended("one\ntwo\n" + pull(5000))
	for n, want := range map[int]string{0: "", 2: "layer 4: 5000\nlayer 5: 5000\n", 7: "two\n" + lastFrame(5000), 99: "one\ntwo\n" + lastFrame(5000)} {
		if got := readText(NewRenderer(must(l.LastLines(ToEnd, n, math.MaxInt64))), l, true); got != want {
			t.Errorf("the last %d lines are %q, want %q", n, got, want)
		}
	}
}

// pageBack reads l as a viewer does who scrolls from its end to its start.
func pageBack(l Log, n int, limit int64) (lines []api.StyledLine) {
	for before := int64(ToEnd); before > 0; {
		page := readLines(NewRenderer(must(l.LastLines(before, n, limit))), l, nil)
		if len(page) == 0 {
			break
		}
		lines, before = append(page, lines...), page[0].Cursor
	}
	return lines
}

func TestPagesReachAcrossAGap(t *testing.T) {
	data := seq(100_000, 200_000)
	l := Log{Source: memory{data: data, holeFrom: 700, holeTo: 699_300}, End: int64(len(data)), Final: true}
	want := data[:700] + "[698600 lost]\n" + data[699_300:]
	if got := textOf(pageBack(l, 30, math.MaxInt64)); got != want {
		t.Errorf("the pages are %q", got)
	}
	if got := readText(NewRenderer(everything), l, true); got != want {
		t.Errorf("the text is %q", got)
	}
}

func TestEveryWayOfReadingGivesTheSameLines(t *testing.T) {
	// An installer prints above its display by erasing that, and drawing it again.
	installer := "bar\nbar\n" + strings.Repeat("\x1b[2A\x1b[Jinstalled\nbar\nbar\n", 40)
	parts := []string{"plain\n", "\x1b[31mred\n", "\x1b[m\n", "1%\r2%\r\n", pull(3), pull(300), installer, seq(1, 300), "\x1b[H\x1b[2Jcleared\n"}
	rapid.Check(t, func(t *rapid.T) {
		raw := strings.Join(rapid.SliceOfN(rapid.SampledFrom(parts), 1, 8).Draw(t, "parts"), "")
		whole := readLines(NewRenderer(everything), ended(raw), nil)
		if got := readText(NewRenderer(everything), ended(raw), true); got != textOf(whole) {
			t.Fatalf("the text is %q, and the lines %q", got, textOf(whole))
		}
		if got := pageBack(ended(raw), rapid.IntRange(20, 200).Draw(t, "page"), math.MaxInt64); textOf(got) != textOf(whole) {
			t.Fatalf("the pages are %q, and the whole %q", textOf(got), textOf(whole))
		}
		var followed []api.StyledLine
		r := NewRenderer(everything)
		for _, end := range slices.Sorted(slices.Values(rapid.SliceOfN(rapid.IntRange(0, len(raw)), 0, 9).Draw(t, "cuts"))) {
			followed = readLines(r, live(raw[:end]), followed)
		}
		if followed = readLines(r, ended(raw), followed); !reflect.DeepEqual(followed, whole) {
			t.Fatalf("followed, it is %q, and whole %q", textOf(followed), textOf(whole))
		}
	})
}

func FuzzRenderer(f *testing.F) {
	f.Add("a\x1b[38;5;1mé\r\x1b[3A\x1b[2@b\n\x1b["+strings.Repeat("1;", 99)+"m\xff", 3)
	f.Fuzz(func(t *testing.T, raw string, n int) {
		l := ended(raw)
		span := must(l.LastLines(ToEnd, n%50, math.MaxInt64))
		text, lines := readText(NewRenderer(span), l, true), textOf(readLines(NewRenderer(span), l, nil))
		if text != lines || !plain([]byte(text)) {
			t.Fatalf("the text is %q, and the lines %q", text, lines)
		}
	})
}

func TestSearchBackFindsEachMatchOnceNewestFirst(t *testing.T) {
	raw := seq(1, 800_000) + strings.Repeat("x", 5000) + " 7000"
	var got []string
	steps, left := 0, int64(len(raw))
	must(0, live(raw).SearchBack(pattern("000$"), func(step api.SearchStep) error {
		if step.Left >= left {
			t.Errorf("after %d bytes, %d are left", left, step.Left)
		}
		for _, line := range step.Matches {
			got = append(got, line.Text)
		}
		steps, left = steps+1, step.Left
		return nil
	}))
	if len(got) != 801 || left != 0 || steps < 4 || len(got[0]) > longestMatch || !strings.HasSuffix(got[0], "x 7000") {
		t.Fatalf("%d steps found %d lines, first %q, and left %d bytes", steps, len(got), got[0], left)
	}
	for i, text := range got[1:] {
		if want := fmt.Sprint(800-i, "000"); text != want {
			t.Fatalf("match %d is %q, want %q", i, text, want)
		}
	}
}
