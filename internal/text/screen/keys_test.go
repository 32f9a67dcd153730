package screen

import (
	"strings"
	"testing"
)

func TestKeys(t *testing.T) {
	for want, names := range map[string][]string{
		"\r":        {"Enter", "return", "RET", "<CR>", "C-m"},
		"\t":        {"Tab", "\t"},
		"\x1b":      {"Escape", "Esc", "C-["},
		" ":         {"Space", " "},
		"\x7f":      {"Backspace", "BSpace"},
		"\x03":      {"C-c", "ctrl+c", "Ctrl-C", "^C", "Control + c", "<C-c>"},
		"\x00":      {"C-Space", "C-@"},
		"\x1bx":     {"M-x", "alt+x"},
		"\x1b\x06":  {"C-M-f"},
		"\x1b-":     {"M--"},
		"\x1b[A":    {"Up", "ArrowUp", "up arrow"},
		"\x1b[1;5D": {"C-Left"},
		"\x1b[H":    {"Home"},
		"\x1b[3~":   {"Delete", "del"},
		"\x1b[6~":   {"PageDown", "page_down", "Page-Down", "PgDn"},
		"\x1b[Z":    {"S-Tab", "shift+tab", "BTab"},
		"\x1bOP":    {"F1"},
		"\x1b[24~":  {"f12"},
		"Q":         {"Q", "S-q"},
		"é":         {"é"},
		"+":         {"+"},
	} {
		for _, name := range names {
			if got, err := Keys([]string{name}, false); string(got) != want || err != nil {
				t.Errorf("%q gives %q, %v; want %q", name, got, err, want)
			}
		}
	}
	if got, _ := Keys([]string{"Down", "End", "PageUp", "q"}, true); string(got) != "\x1bOB\x1bOF\x1b[5~q" {
		t.Errorf("with application cursor keys: %q", got)
	}
}

func TestAnUnknownKeySendsNothingAndListsTheNames(t *testing.T) {
	for _, name := range []string{"", "F13", "hello", "C-é", "C-", "X-a", "\xff"} {
		if got, err := Keys([]string{"a", name}, false); got != nil || err == nil || !strings.Contains(err.Error(), "PageDown") {
			t.Errorf("%q gives %q, %v", name, got, err)
		}
	}
}

func FuzzKeys(f *testing.F) {
	f.Add("<C-M-Page Up>")
	f.Fuzz(func(t *testing.T, name string) {
		if got, err := Keys([]string{name}, true); (len(got) == 0) != (err != nil) {
			t.Fatalf("%q gives %q, %v", name, got, err)
		}
	})
}
