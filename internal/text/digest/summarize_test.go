package digest

import (
	"errors"
	"fmt"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"testing"
)

func TestCleaning(t *testing.T) {
	var bar strings.Builder
	for i := 1; i <= 50000; i++ {
		fmt.Fprintf(&bar, "\r\x1b[K%d", i)
	}
	for name, c := range map[string]struct{ raw, want string }{
		"clean text":       {"a  \n\n\tb é\nb\nb\nlast ", "a  \n\n\tb é\nb\nb\nlast "},
		"nothing":          {"", ""},
		"CRLF":             {"a \r\nb\r\r\n", "a \nb\n"},
		"colours":          {"\x1b[1;31mred\x1b[0m\x1b(B\n", "red\n"},
		"title and link":   {"\x1b]0;title\a\x1b]8;;file:x\x1b\\x\x1b]8;;\x1b\\\n", "x\n"},
		"unclosed title":   {"a\x1b]0;b\nc\n", "a\nc\n"},
		"progress bar":     {bar.String() + "\n", "50000\n"},
		"padded redraw":    {"loading 99%\rdone       \n", "done\n"},
		"backspace":        {"spin |\b/\b-\b\x1b[Kok\n", "spin ok\n"},
		"cursor up":        {"a 0%\nb 0%\n\x1b[2A\x1b[2Ka 100%\n\x1b[2Kb 100%\n", "a 100%\nb 100%\n"},
		"up and back down": {"a 0%\nb 0%\n\x1b[2A\ra ok\x1b[2B\rend\n", "a ok\nb 0%\nend\n"},
		"up past the read": {"new\n\x1b[3Aold\x1b[3B\rend\n", "old\nnew\nend\n"},
		"erase below":      {"x\na\nb\n\x1b[2F\x1b[Jc\n", "x\nc\n"},
		"erase and up":     {"a\nb\n\x1b[2K\x1b[1A\x1b[2K\x1b[1A\x1b[2K\x1b[Gc\n", "c\n"},
		"saved cursor":     {"n: \x1b71\x1b82\n", "n: 2\n"},
		"line editing":     {"ac\x1b[D\x1b[@b\x1b[Cdd\x1b[D\x1b[P\n", "abcd\n"},
		"cleared screen":   {"error: a\n\x1b[2J\x1b[Hagain\n", "error: a\nagain\n"},
		"invalid bytes":    {"a\xff\x00b\u009bc\n", "a\ufffdb\ufffdc\n"},
		"repeats":          {strings.Repeat("pending\n", 2000) + "FINISHED\n", "pending [repeated 2000 times]\nFINISHED\n"},
		"a flood of one":   {strings.Repeat("y\r\n", 1e6), "y [repeated 1000000 times]\n"},
		"blank lines":      {"a\n" + strings.Repeat("\n", 40), "a\n[40 blank lines]\n"},
	} {
		t.Run(name, func(t *testing.T) {
			l := ended(c.raw)
			for _, r := range []Result{must(l.Summarize(0, Options{})), must(l.Page(0, Options{}))} {
				if r.Text != c.want || !r.Whole || r.More || r.Next != l.End {
					t.Errorf("got %+v, want all of %q", r, c.want)
				}
			}
		})
	}
}

func TestRedrawsOfLinesThatWrap(t *testing.T) {
	const frame = "compiling the whole project" // three lines of the terminal
	for name, redraw := range map[string]string{
		"erase and up":   "\r\n" + strings.Repeat("\x1b[2K\x1b[1A", 3) + "\x1b[2K\x1b[G",
		"to the margin":  "\x1b[1G\x1b[0K\x1b[1A\x1b[0K\x1b[1A\x1b[0K",
		"erase below":    "\r\x1b[2A\x1b[J",
		"write over":     "\r\n\x1b[3A",
		"down, and back": "\r\x1b[2A\x1b[3B\x1b[3F",
	} {
		l := ended("error: a\r\n01234567890123456789\r\r\n" + strings.Repeat(frame+redraw, 5) + frame + "\r\n")
		l.Cols = 10
		if got := must(l.Summarize(0, Options{})).Text; got != "error: a\n01234567890123456789\n"+frame+"\n" {
			t.Errorf("%s: got %q", name, got)
		}
	}
}

func TestOutputThatJustFitsIsUnchanged(t *testing.T) {
	for _, raw := range []string{seq(1, 100000), strings.Repeat("é", 100000), prose(300)} {
		if r := must(ended(raw).Summarize(0, Options{Budget: len(raw)})); r.Text != raw || !r.Whole {
			t.Errorf("%.20q came back changed", raw)
		}
		if r := must(ended(raw).Summarize(0, Options{Budget: len(raw) - 1})); r.Whole {
			t.Errorf("%.20q is whole in too small a budget", raw)
		}
	}
}

// checkGaps puts back what each gap's note names, which must give raw again.
func checkGaps(t fataler, raw, text string) {
	t.Helper()
	note := regexp.MustCompile(`^\[\.\.\. ([\d,]+) lines? \(.*cursor: (\d+) \.\.\.\]\n`)
	var whole strings.Builder
	for line := range strings.Lines(text) {
		m := note.FindStringSubmatch(line)
		if m == nil {
			whole.WriteString(line)
			continue
		}
		rest := raw[must(strconv.Atoi(m[2])):]
		for range must(strconv.Atoi(strings.ReplaceAll(m[1], ",", ""))) {
			n := strings.IndexByte(rest, '\n') + 1
			whole.WriteString(rest[:n])
			rest = rest[n:]
		}
	}
	if whole.String() != raw {
		t.Fatalf("the notes don't account for what is missing from:\n%s", text)
	}
}

func TestAnErrorIsKeptWhereverItIs(t *testing.T) {
	for _, n := range []int{2000, 50000, 400000} {
		raw := seq(1, n) + "error: needle\n" + seq(1, n)
		r := must(ended(raw).Summarize(0, Options{}))
		wantAll(t, "^"+r.Text+"$", "^1\n2\n", fmt.Sprintf("%d\nerror: needle\n1\n", n), fmt.Sprintf("%d\n$", n))
		if r.Whole || r.Lines != 2*n+1 || len(r.Text) > 1000 {
			t.Errorf("got %+v", r)
		}
		checkGaps(t, raw, r.Text)
	}
}

func TestACompileErrorAmongALoggersCallers(t *testing.T) {
	noise := strings.Repeat("server.go:12: up\nclient.go:7: calling\n", 40000)
	const report = "./a.go:2:17: undefined: needle\n"
	wantAll(t, must(ended(noise+report+noise).Summarize(0, Options{})).Text, report)
}

func TestContextCrossesBlocks(t *testing.T) {
	const trace = "opening the store\npanic: boom\n\ngoroutine 1 [running]:\nmain.main()\n\t/src/main.go:12 +0x1d\n"
	filler := prose(60000)
	for shift := -len(trace) - 20; shift < 40; shift += 9 {
		// Lines are 18 bytes long, and a block ends on a line.
		at := (blockSize/18*3*18 + shift) / 18 * 18
		raw := filler[:at] + trace + filler[at:]
		r := must(ended(raw).Summarize(0, Options{}))
		wantAll(t, r.Text, trace)
		checkGaps(t, raw, r.Text)
	}
}

func TestATracebackKeepsItsExceptionHoweverDeep(t *testing.T) {
	const exception = "shop.Order.DoesNotExist: nothing matches\n"
	trace := "Traceback (most recent call last):\n"
	for i := range 60 {
		trace += fmt.Sprintf("  File \"app.py\", line %d, in step\n    step()\n", i)
	}
	trace += exception
	filler := prose(60000)
	for _, line := range []int{1000, 30000, blockSize/18*3 - 100, blockSize/18*3 - 50, blockSize/18*3 - 5} {
		raw := filler[:line*18] + trace + filler[line*18:]
		r := must(ended(raw).Summarize(0, Options{}))
		wantAll(t, r.Text, "Traceback", "line 59, in step\n    step()\n"+exception)
		checkGaps(t, raw, r.Text)
	}
}

func TestOneNewErrorAmongManyAlike(t *testing.T) {
	var noise strings.Builder
	for i := range 30000 {
		fmt.Fprintf(&noise, "ERROR retry %d failed\nGET /errors/%d took 3ms, 0 errors\n", i, i)
	}
	raw := noise.String() + "FATAL disk is full\n" + noise.String()
	r := must(ended(raw).Summarize(0, Options{}))
	wantAll(t, r.Text, "ERROR retry 0 failed", "FATAL disk is full", "with errors; read them")
	checkGaps(t, raw, r.Text)
}

func TestErrorsThatAreAlikeAreNotFolded(t *testing.T) {
	var errs strings.Builder
	for i := range 40 {
		fmt.Fprintf(&errs, "a.c:%d: error: bad\n", i)
	}
	wantAll(t, must(ended(seq(1, 9000)+errs.String()+seq(1, 9000)).Summarize(0, Options{})).Text, errs.String())
}

func TestLongLines(t *testing.T) {
	raw := strings.Repeat("abc,", 300000) + " error: needle " + strings.Repeat("xyz,", 300000) + "END"
	r := must(ended(raw).Summarize(0, Options{}))
	checkReply(t, r, Options{})
	wantAll(t, "^"+r.Text, "^abc,", "error: needle", "END", "left out")
	m := regexp.MustCompile(`^(.*)\n.*cursor: (\d+)`).FindStringSubmatch(r.Text)
	if m == nil || strconv.Itoa(len(m[1])) != m[2] {
		t.Errorf("the first note's cursor is not where the text stops: %.200q", m)
	}
}

func TestEveryBudgetGivesValidText(t *testing.T) {
	l := ended(strings.Repeat("😀", 20000) + "\xff\x00")
	for budget := 1; budget < 9000; budget += 1 + budget/8 {
		o := Options{Budget: budget}
		checkReply(t, must(l.Summarize(0, o)), o)
		checkReply(t, must(l.Page(0, o)), o)
	}
}

func TestTinyBudgetShowsTheError(t *testing.T) {
	l := ended(seq(1, 5000) + "error: needle\n" + seq(1, 5000))
	for _, budget := range []int{13, 60, 150, 300, 500} {
		wantAll(t, must(l.Summarize(0, Options{Budget: budget})).Text, "error: needle")
	}
}

func TestFiltersAndTheLastLine(t *testing.T) {
	const raw = "a 1\nb 2\n\x1b[31ma\x1b[0m 3\na? "
	a, end := pattern("^a"), int64(len(raw))
	for name, c := range map[string]struct {
		log  Log
		o    Options
		want Result
	}{
		"no options": {live(raw), Options{}, Result{Text: "a 1\nb 2\na 3\na? ", Next: end, Whole: true, Lines: 4}},
		"filter":     {live(raw), Options{Filter: a}, Result{Text: "a 1\na 3\n", Next: end - 3, Lines: 2}},
		"final":      {ended(raw), Options{Filter: a}, Result{Text: "a 1\na 3\na? \n", Next: end, Lines: 3}},
		"exclude":    {live(raw), Options{Filter: a, Exclude: true}, Result{Text: "b 2\n", Next: end - 3, Lines: 1}},
		"marked":     {live(raw), Options{Filter: pattern("b"), MarkPartial: true}, Result{Text: "b 2\na? [unfinished line]", Next: end - 3, Lines: 1}},
		"no match":   {live(raw), Options{Filter: pattern("z")}, Result{Next: end - 3}},
	} {
		if got := must(c.log.Summarize(0, c.o)); got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}

func TestPrintedCursorsAreTranslated(t *testing.T) {
	l := ended(seq(1, 5000))
	l.Cursor = func(offset int64) int64 { return offset + 1e6 }
	r := must(l.Summarize(0, Options{}))
	wantAll(t, r.Text, "5\n[... ", "cursor: 1000010 ")
	wantAll(t, must(l.Page(0, Options{Filter: pattern("^2$")})).Text, "1000002: 2\n")
	if r.Next != l.End {
		t.Errorf("Next = %d, want %d", r.Next, l.End)
	}
}

func TestHalvesAreNotConsumed(t *testing.T) {
	for _, half := range []string{"\xf0\x9f", "\x1b", "\x1b[3", "\x1b]0;title", "\x1b]0;title\x1b", "hunter", "h\x1b[1mun"} {
		r := must(live("a: "+half).masking("hunter22").Summarize(0, Options{}))
		if r.Text != "a: " || r.Next != 3 {
			t.Errorf("with %q at the end: %+v", half, r)
		}
	}
}

func TestLostBytesAreStated(t *testing.T) {
	raw := seq(1, 400000) + "END\n"
	l := ended(raw)
	l.Source = memory{data: raw, holeFrom: 65536, holeTo: 2065536}
	r := must(l.Summarize(0, Options{}))
	wantAll(t, "^"+r.Text, "^1\n", "\n[... 2,000 KB dropped from the log ...]\n", "END\n")
	if r.Lost != 2e6 || r.Whole {
		t.Errorf("got %+v", r)
	}
	want := raw[:65536] + "\n" + lostNote(2e6) + raw[2065536:]
	if got := pages(t, l, Options{}); got != want {
		t.Errorf("pages have %d bytes, want %d", len(got), len(want))
	}
	if _, lost, _ := l.Scan(100000, Query{Pattern: pattern("END")}, func(Line) bool { return true }); lost != 1965536 {
		t.Errorf("a scan from inside the gap lost %d bytes", lost)
	}
	if data, at, _ := l.Bytes(65530, 100); at != 65530 || len(data) != 6 {
		t.Errorf("Bytes read %q at %d, across the gap", data, at)
	}
	if got := must(l.Tail(399999)); got != 2065536 {
		t.Errorf("Tail = %d, want the end of the gap", got)
	}
}

// endless repeats its text for ever, and notes the largest heap it sees.
type endless struct {
	text  string
	reads int
	peak  uint64
}

func heap() uint64 {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return stats.HeapAlloc
}

func (e *endless) Read(p []byte, off int64) (int, int64, error) {
	if e.reads++; e.reads%32 == 0 {
		e.peak = max(e.peak, heap())
	}
	for n := 0; n < len(p); {
		n += copy(p[n:], e.text[(int(off)+n)%len(e.text):])
	}
	return len(p), off, nil
}

func TestMemoryIsBounded(t *testing.T) {
	for _, text := range []string{"xy", "a\nerror: b\n", "\r\x1b[Kbar", "x\x1b[m", "\x1b[Bsome text", "\x1b]"} {
		source := &endless{text: strings.Repeat(text, 1000)}
		before := heap()
		must(Log{Source: source, End: 12 << 20}.Summarize(0, Options{}))
		if source.peak == 0 || source.peak > before+6<<20 {
			t.Errorf("%q: the heap went from %d to %d", text, before, source.peak)
		}
	}
}

type broken struct{}

func (broken) Read([]byte, int64) (int, int64, error) { return 0, 0, errors.ErrUnsupported }

func TestReadErrorsComeBack(t *testing.T) {
	l := Log{Source: broken{}, End: 10}
	errs := make([]error, 7)
	_, errs[0] = l.Summarize(0, Options{})
	_, errs[1] = l.Page(0, Options{})
	_, _, errs[2] = l.Scan(0, Query{}, nil)
	_, _, errs[3] = l.Bytes(0, 1)
	_, errs[4] = l.Tail(1)
	_, errs[5] = l.LastLine()
	_, errs[6] = l.FirstError(0)
	for i, err := range errs {
		if !errors.Is(err, errors.ErrUnsupported) {
			t.Errorf("call %d returned %v", i, err)
		}
	}
}
