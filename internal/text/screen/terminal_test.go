package screen

import (
	"flag"
	"fmt"
	"os"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/tend/tend/api"
)

func TestMain(m *testing.M) {
	// A fixed seed, unless the command line gives another.
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

// session is a Terminal with its log, whose bytes before dropped are gone.
type session struct {
	*Terminal
	log     []byte
	dropped int64
}

func (s *session) Read(p []byte, off int64) (int, int64, error) {
	off = max(off, s.dropped)
	return copy(p, s.log[min(off, int64(len(s.log))):]), off, nil
}

func start(cols, rows int, output string) *session {
	s := &session{}
	s.Terminal = New(s, 0, cols, rows)
	s.print(output)
	return s
}

func (s *session) print(output string) string {
	s.log = append(s.log, output...)
	return joined(s.Advance(int64(len(s.log))))
}

func joined(answers []Answer) (all string) {
	for _, a := range answers {
		all += string(a.Bytes)
	}
	return all
}

func (s *session) want(t *testing.T, text string) {
	t.Helper()
	for _, state := range []string{"as it was", "rebuilt"} {
		if got := s.Text(nil); got != text {
			t.Errorf("%s, the screen is\n%s\nwant\n%s", state, got, text)
		}
		s.Sleep()
	}
}

func readFile(t testing.TB, name string) string {
	data, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

var captures = map[string]bool{"vim": true, "less": true, "python": false, "node": false} // whether each is full-screen

func TestRealProgramsLookAsInTmux(t *testing.T) {
	for name, fullScreen := range captures {
		t.Run(name, func(t *testing.T) {
			raw, want := readFile(t, name+".bin"), readFile(t, name+".txt")
			whole, dripped := start(80, 24, raw), start(80, 24, "")
			for i := range len(raw) {
				if dripped.print(raw[i : i+1]); i%50 == 0 {
					dripped.Rows(nil)
				}
			}
			repainted := start(80, 24, "what was there before"+string(whole.Repaint()))
			for how, s := range map[string]*session{"at once": whole, "byte by byte": dripped, "repainted": repainted} {
				view := s.Rows(nil)
				if got := fmt.Sprintf("%s\n%d,%d\n", s.Text(nil), view.Cursor.X, view.Cursor.Y); got != want {
					t.Errorf("%s, the screen is\n%s\nwant\n%s", how, got, want)
				}
				if s.FullScreen() != fullScreen || s.modes != whole.modes || !reflect.DeepEqual(view, whole.Rows(nil)) {
					t.Errorf("%s, the modes or colours differ", how)
				}
			}
			if repainted.print(Restore); repainted.modes != defaultModes {
				t.Errorf("after Restore the modes are %b", repainted.modes)
			}
		})
	}
}

var queries = map[string]string{
	"\x1b[c":            "\x1b[?62;22c",
	"\x1b[>c":           "\x1b[>1;10;0c",
	"\x1b[>0q":          "\x1bP>|tend\x1b\\",
	"\x1b[5n":           "\x1b[0n",
	"\x1b[6n":           "\x1b[2;3R",
	"\x1b[?6n":          "\x1b[?2;3R",
	"\x1b[18t":          "\x1b[8;24;80t",
	"\x1b[?25$p":        "\x1b[?25;1$y",
	"\x1b[?2004$p":      "\x1b[?2004;2$y",
	"\x1b[?2026$p":      "\x1b[?2026;0$y",
	"\x1b[4$p":          "\x1b[4;0$y",
	"\x1b]11;?\a":       "\x1b]11;rgb:0000/0000/0000\a",
	"\x1b]10;?\x1b\\":   "\x1b]10;rgb:ffff/ffff/ffff\x1b\\",
	"\x1b]4;9;?\a":      "\x1b]4;9;rgb:ffff/0000/0000\a",
	"\x1bP$qm\x1b\\":    "\x1bP0$r\x1b\\",
	"\x1bP+q544e\x1b\\": "",
	"\x1b[?u":           "",
}

func TestQueriesAreAnsweredOnceAndNotForwarded(t *testing.T) {
	for query, want := range queries {
		const before, after = "\r\n\x1b[1mab", "\x1b]0;title\amore\x1b["
		output := before + query + after
		for cut := range len(output) {
			s := start(80, 24, "")
			if got := s.print(output[:cut]) + s.print(output[cut:]) + s.print(""); got != want {
				t.Fatalf("%q cut at %d: answered %q, want %q", query, cut, got, want)
			}
			if (s.emu != nil) != strings.HasSuffix(query, "6n") {
				t.Fatalf("%q: only the cursor's position should need an emulator", query)
			}
			var f QueryFilter
			if got := string(f.Filter([]byte(output[:cut]))) + string(f.Filter([]byte(output[cut:]))) + string(f.Flush()); got != before+after {
				t.Fatalf("%q cut at %d: forwarded %q", query, cut, got)
			}
		}
	}
}

func TestCatchUpAnswersOnlyOpenQueries(t *testing.T) {
	for output, want := range map[string][]Answer{
		"\x1b[6nprompt":           nil,
		"\x1b[6n\x1b[?1h":         nil,
		"\x1b[5nab\x1b[6n\x1b[5n": {{10, []byte("\x1b[1;3R")}, {14, []byte("\x1b[0n")}},
	} {
		s := start(80, 24, "")
		s.log = []byte(output)
		if got := s.CatchUp(int64(len(output))); !reflect.DeepEqual(got, want) || s.print("") != "" {
			t.Errorf("%q: got %+v, want %+v", output, got, want)
		}
	}
}

func TestModes(t *testing.T) {
	s := start(80, 24, "\x1b[?1;2004h\x1b[?47h")
	if got := s.Modes(); got != (Modes{true, true, true}) || s.emu != nil {
		t.Errorf("got %+v", got)
	}
	if s.print("old\x1bc"); s.Modes() != (Modes{}) {
		t.Errorf("after a reset: %+v", s.Modes())
	}
	s.want(t, "")
}

func TestTheMainScreenOutlastsALongFullScreenProgram(t *testing.T) {
	s := start(20, 5, "$ top\r\n\x1b[?1049h\x1b[Hframe"+strings.Repeat("\x1b[2Hload 1", 50000))
	s.want(t, "frame\nload 1")
	s.print("\x1b[?1049l$ ")
	s.want(t, "$ top\n$")
}

func TestResize(t *testing.T) {
	s := start(6, 4, "a\r\nb\r\nwrapped!")
	s.want(t, "a\nb\nwrappe\nd!")
	s.Rows(nil)
	s.Resize(12, 3)
	s.print("\r\nnot wrapped")
	s.want(t, "wrappe\nd!\nnot wrapped")
	if got := s.print("\x1b[18t"); got != "\x1b[8;3;12t" {
		t.Errorf("the size is %q", got)
	}
}

func TestSequencesThatTheEmulatorGetsWrong(t *testing.T) {
	start(20, 3, "a\x1b[sbbb\x1b[uc\x1b[3J").want(t, "acbb")
}

func TestALaterRunAndARotatedLog(t *testing.T) {
	s := &session{log: []byte("\x1b[?1049hfirst run")}
	s.Terminal = New(s, int64(len(s.log)), 20, 2)
	s.print("second")
	s.want(t, "second")
	s.dropped = int64(len(s.log)) + 1000
	s.print(strings.Repeat("x", 1000) + "kept")
	s.want(t, "kept")
}

func TestRows(t *testing.T) {
	got := start(10, 2, "a\x1b[1;38;2;1;2;3m界\x1b[0;7m \x1b[m \x1b[?25l").Rows(nil)
	want := View{10, [][]api.Span{{{Text: "a"}, {Text: "界", FG: "#010203", Bold: true, Wide: true}, {Text: " ", Reverse: true}}, {}}, Cursor{5, 0, false}}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestPaletteColoursAreLeftToTheViewer(t *testing.T) {
	got := start(10, 1, "\x1b[32ma\x1b[94mb\x1b[38;5;9mc\x1b[38;5;16md").Rows(nil).Rows[0]
	want := []api.Span{{Text: "a", FG: "2"}, {Text: "b", FG: "12"}, {Text: "c", FG: "9"}, {Text: "d", FG: "#000000"}}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestMaskSeesAcrossRowsAndColours(t *testing.T) {
	mask := func(s string) string { return strings.ReplaceAll(s, "hunter22", "********") }
	if got := start(8, 3, "pw: hun\x1b[1mter22!").Text(mask); got != "pw: ****\n****!" {
		t.Errorf("got %q", got)
	}
}

func TestFloodsTakeBoundedMemory(t *testing.T) {
	heap := func() int64 {
		runtime.GC()
		var stats runtime.MemStats
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	for _, screen := range []string{"", "\x1b[?1049h"} {
		s := start(80, 24, screen+strings.Repeat(strings.Repeat("x", 70)+"\r\n", 12000))
		before := heap()
		s.Text(nil)
		awake := heap() - before
		s.Sleep()
		if asleep := heap() - before; awake > 8<<20 || asleep > 1<<20 {
			t.Errorf("after %q: %d bytes awake, %d asleep", screen, awake, asleep)
		}
		runtime.KeepAlive(s)
	}
	if n := strings.Count(start(80, 24, "").print(strings.Repeat("\x1b[6n", 1e5)), "R"); n != maxAnswers {
		t.Errorf("%d answers to a flood of queries", n)
	}
}

// checkAnyBytes feeds output in two writes, which must act like one.
func checkAnyBytes(t interface{ Fatalf(string, ...any) }, output string, cut int) {
	cut %= len(output) + 1
	one, two := start(12, 4, ""), start(12, 4, "")
	if want, got := one.print(output), two.print(output[:cut])+two.print(output[cut:]); !slices.Equal(shapeOf(got), shapeOf(want)) || one.modes != two.modes {
		t.Fatalf("cut at %d: answers %q and modes %b, want %q and %b", cut, got, two.modes, want, one.modes)
	}
	var f, g QueryFilter
	want := string(f.Filter([]byte(output))) + string(f.Flush())
	if got := string(g.Filter([]byte(output[:cut]))) + string(g.Filter([]byte(output[cut:]))) + string(g.Flush()); got != want {
		t.Fatalf("cut at %d: forwarded %q, want %q", cut, got, want)
	}
	one.Repaint()
	one.Resize(cut%20, cut%5)
	one.print(output)
	if text := one.Text(nil); text != strings.ToValidUTF8(text, "") || strings.ContainsAny(text, "\x1b\r\x00") {
		t.Fatalf("the screen holds %q", text)
	}
}

// shapeOf leaves the numbers out of answers: where a character cut in two puts
// the cursor is up to the emulator.
func shapeOf(answers string) []string {
	return strings.FieldsFunc(answers, func(r rune) bool { return r >= '0' && r <= '9' })
}

func TestAnyBytes(t *testing.T) {
	parts := strings.Fields("\x1b \x1b[ \x1b[ \x1b[? \x1b] \x1bP \x1b\\ \a 1049 2048 69 6 999999999999 0 3 ; $p n c h l r s b @ L M P S X Z I H J m é 界 \xff x")
	parts = append(parts, "\r\n", "\t", "\b", strings.Repeat("y", 250))
	rapid.Check(t, func(t *rapid.T) {
		output := strings.Join(rapid.SliceOfN(rapid.SampledFrom(parts), 20, 300).Draw(t, "output"), "")
		checkAnyBytes(t, output, rapid.IntRange(0, len(output)).Draw(t, "cut"))
	})
	for final := byte('@'); final <= '~'; final++ {
		checkAnyBytes(t, fmt.Sprintf("x\x1b[2000000000%c\x1b[2000000000;2000000000%[1]c", final), 3)
	}
}

func FuzzTerminal(f *testing.F) {
	for query := range queries {
		f.Add("a\x1b[2;3r\x1b[?1049h"+query, uint16(20))
	}
	f.Fuzz(func(t *testing.T, output string, cut uint16) { checkAnyBytes(t, output, int(cut)) })
}

func BenchmarkAdvance(b *testing.B) {
	s := start(80, 24, strings.Repeat("\x1b[32mINFO\x1b[0m request handled path=/api/items status=200\r\n", 20000))
	b.SetBytes(int64(len(s.log)))
	for b.Loop() {
		New(s, 0, 80, 24).Advance(int64(len(s.log)))
	}
}

func BenchmarkRebuild(b *testing.B) {
	s := start(80, 24, strings.Repeat("\x1b[32mINFO\x1b[0m request handled path=/api/items status=200\r\n", 20000))
	for b.Loop() {
		s.Sleep()
		s.Text(nil)
	}
}
