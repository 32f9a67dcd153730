package screen

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

const keyNames = "Enter, Tab, Escape, Space, Backspace, Delete, Insert, Up, Down, Left, Right, Home, End, " +
	"PageUp, PageDown, F1 to F12 or one character, with C- (Ctrl), M- (Alt) or S- (Shift) in front if needed"

// Modifiers, as xterm numbers them.
const (
	shift = 1 << iota
	alt
	ctrl
)

// Keys returns what a terminal sends for the named keys. appCursor is the mode
// of that name, which changes the arrows, Home and End. Names are read
// leniently: C-c, ctrl+c and ^C are one key, as are Enter and Return.
func Keys(names []string, appCursor bool) ([]byte, error) {
	var out []byte
	for _, name := range names {
		base, mods := splitKey(name)
		sent := encodeKey(base, mods, appCursor)
		if sent == "" {
			return nil, fmt.Errorf("unknown key %q; use %s, and send words as text", name, keyNames)
		}
		out = append(out, sent...)
	}
	return out, nil
}

// Bracketed marks text as pasted. It drops escape characters, with which the text could end the paste early.
func Bracketed(text string) string {
	return "\x1b[200~" + strings.ReplaceAll(text, "\x1b", "") + "\x1b[201~"
}

func splitKey(name string) (base string, mods int) {
	if len(name) > 1 {
		name = strings.TrimSpace(name)
	}
	if len(name) > 2 && name[0] == '<' && name[len(name)-1] == '>' {
		name = name[1 : len(name)-1]
	}
	if len(name) == 2 && name[0] == '^' {
		return name[1:], ctrl
	}
	for {
		i := strings.IndexAny(name, "-+")
		if i < 0 || i == len(name)-1 {
			return name, mods
		}
		switch strings.ToLower(strings.TrimSpace(name[:i])) {
		case "c", "ctrl", "control":
			mods |= ctrl
		case "m", "a", "alt", "meta", "option":
			mods |= alt
		case "s", "shift":
			mods |= shift
		default:
			return name, mods
		}
		name = strings.TrimSpace(name[i+1:])
	}
}

// encodeKey returns "" for a key that doesn't exist.
func encodeKey(base string, mods int, appCursor bool) string {
	if r, n := utf8.DecodeRuneInString(base); n == len(base) && r != utf8.RuneError {
		return encodeChar(r, mods)
	}
	name := strings.ToLower(strings.NewReplacer("-", "", "_", "", " ", "").Replace(base))
	name = strings.TrimSuffix(strings.TrimPrefix(name, "arrow"), "arrow")
	if name == "btab" || name == "backtab" || name == "tab" && mods == shift {
		return "\x1b[Z"
	}
	if r, ok := map[string]rune{
		"enter": '\r', "return": '\r', "ret": '\r', "cr": '\r', "tab": '\t', "escape": esc, "esc": esc,
		"space": ' ', "spc": ' ', "backspace": 0x7f, "bspace": 0x7f, "bs": 0x7f,
	}[name]; ok {
		return encodeChar(r, mods)
	}
	if final, ok := map[string]byte{
		"up": 'A', "down": 'B', "right": 'C', "left": 'D', "home": 'H', "end": 'F',
		"f1": 'P', "f2": 'Q', "f3": 'R', "f4": 'S',
	}[name]; ok {
		switch {
		case mods != 0:
			return fmt.Sprintf("\x1b[1;%d%c", mods+1, final)
		case appCursor || name[0] == 'f':
			return "\x1bO" + string(final)
		}
		return "\x1b[" + string(final)
	}
	switch code, ok := map[string]int{
		"insert": 2, "ins": 2, "delete": 3, "del": 3, "pageup": 5, "pgup": 5, "pagedown": 6, "pgdn": 6, "pgdown": 6,
		"f5": 15, "f6": 17, "f7": 18, "f8": 19, "f9": 20, "f10": 21, "f11": 23, "f12": 24,
	}[name]; {
	case !ok:
		return ""
	case mods != 0:
		return fmt.Sprintf("\x1b[%d;%d~", code, mods+1)
	default:
		return fmt.Sprintf("\x1b[%d~", code)
	}
}

func encodeChar(r rune, mods int) string {
	if mods&shift != 0 {
		r = unicode.ToUpper(r)
	}
	if mods&ctrl != 0 {
		switch {
		case r >= '@' && r <= '_' || r >= 'a' && r <= 'z' || r <= ' ':
			r &= 0x1f
		case r == '?':
			r = 0x7f
		case r == '/':
			r = 0x1f
		case r == 0x7f:
			r = '\b'
		default:
			return ""
		}
	}
	if mods&alt != 0 {
		return "\x1b" + string(r)
	}
	return string(r)
}
