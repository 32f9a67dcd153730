package screen

import (
	"bytes"
	"slices"
	"strconv"
)

// Numbers of private modes.
const (
	appCursor      = 1
	autoWrap       = 7
	cursorVisible  = 25
	appKeypad      = 66
	altScreen      = 1049
	bracketedPaste = 2004
)

// tracked lists the modes that a person's terminal must share with the
// program's. Those from 1000 to 1006 report the mouse and the focus.
var tracked = [...]int{autoWrap, cursorVisible, altScreen, appCursor, appKeypad, 1000, 1002, 1003, 1004, 1006, bracketedPaste}

// modeSet has a bit for each of tracked.
type modeSet uint16

const defaultModes modeSet = 0b11

func modeBit(mode int) modeSet {
	if mode == 47 || mode == 1047 {
		mode = altScreen
	}
	if i := slices.Index(tracked[:], mode); i >= 0 {
		return 1 << i
	}
	return 0
}

func (m modeSet) has(mode int) bool { return m&modeBit(mode) != 0 }

// Restore undoes whatever a program may have set on a person's terminal. It
// enters the alternate screen before it leaves it: on a terminal that isn't on
// that screen, leaving alone would move the cursor to a stale position.
const Restore = "\x1b[?1049h\x1b[?1049l\x1b7\x1b[r\x1b8\x1b[0m\x1b(B\x0f\x1b[4l\x1b[?7h\x1b[?25h\x1b[0 q\x1b[?1l\x1b>" +
	"\x1b[?1000l\x1b[?1002l\x1b[?1003l\x1b[?1004l\x1b[?1006l\x1b[?2004l\x1b[?2026l\x1b[>4m"

// obey tracks the effect of the sequence that ends at t.pos.
func (t *Terminal) obey(seq []byte) {
	final := seq[len(seq)-1]
	switch {
	case len(seq) == 2 && (final == '=' || final == '>'):
		t.setMode(appKeypad, final == '=')
	case len(seq) == 2 && final == 'c':
		t.modes, t.margins, t.spans, t.emu = defaultModes, nil, [2][]span{}, nil
		t.beginSpan()
	case len(seq) < 3 || seq[1] != '[':
	case seq[2] == '?' && (final == 'h' || final == 'l'):
		for param := range bytes.SplitSeq(seq[3:len(seq)-1], []byte(";")) {
			if mode, err := strconv.Atoi(string(param)); err == nil {
				t.setMode(mode, final == 'h')
			}
		}
	case final == 'r' && len(bytes.Trim(seq[2:], "0123456789;")) == 1:
		t.margins = append(t.margins[:0], seq...)
	}
}

func (t *Terminal) setMode(mode int, on bool) {
	bit := modeBit(mode)
	if t.modes.has(mode) == on {
		return
	}
	if bit != modeBit(altScreen) {
		t.modes ^= bit
		return
	}
	// The emulator holds one screen at a time: its own alternate screen keeps
	// 10,000 lines of scrollback, which can't be turned off.
	t.current()
	t.modes ^= bit
	t.spans[1], t.margins, t.emu = nil, nil, nil
	t.beginSpan()
}
