package screen

import (
	"strings"
	"testing"
)

func TestUndoTouchesOnlyWhatWasChanged(t *testing.T) {
	const end = "\x1b[m\r"
	for output, want := range map[string]string{
		"plain\r\n":                       end,
		"prompt> ":                        end + "\n",
		"\x1b[?1049hx\x1b[?1049l":         end,
		"\x1b[?47hx\x1b[?1049l":           end,
		"$ \x1b[?1049hx\r\n":              "\x1b[?1049l" + end + "\n",
		"\x1b[?1000;1006h\x1b[?25l":       "\x1b[?1000l\x1b[?1006l\x1b[?25h" + end,
		"\x1b[>1u\x1b[?1049h\x1b[>1u":     "\x1b[<1u\x1b[?1049l\x1b[<1u" + end,
		"\x1b[>1u\x1b[<u":                 end,
		"\x1b[2;5r\x1b=\x1b(0\x1b[5 q":    undoMargins + undoKeypad + undoCharset + undoCursorShape + end,
		"\x1b]11;#000000\x07\x1b[>4;2m":   undoOtherKeys + undoColors + end,
		"\x1b]0;a title that was cut off": "\x18" + end,
	} {
		m := NewUndoer()
		m.Observe([]byte(output))
		if got := m.Undo(); got != want {
			t.Errorf("after %q: got %q, want %q", output, got, want)
		}
	}
}

func FuzzUndoLeavesNoModeOn(f *testing.F) {
	f.Add("\x1b[?1049h\x1b[?25l\x1b[?2004h\x1b[>1u\x1b]8;;")
	f.Add("\x1b[" + strings.Repeat("1;", 40) + "h\xe2")
	f.Fuzz(func(t *testing.T, output string) {
		m := NewUndoer()
		m.Observe([]byte(output))
		// Spaces end a character that was cut short, as a terminal would at any code.
		m.Observe([]byte("   "))
		m.Observe([]byte(m.Undo()))
		for _, mode := range append(modesOffByDefault[:], alternateScreens[:]...) {
			if m.private[mode] {
				t.Errorf("mode %d is still on after %q", mode, output)
			}
		}
	})
}
