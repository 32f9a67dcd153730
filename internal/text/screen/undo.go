package screen

import (
	"fmt"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"github.com/charmbracelet/x/ansi/parser"
)

// An Undoer follows what a program's output switches on in the person's
// terminal. A blanket reset would not do: leaving an alternate screen that was
// never entered moves the cursor, and a full reset wipes the screen.
type Undoer struct {
	parser *ansi.Parser
	// private holds the DEC private modes that were set or reset.
	private map[int]bool
	// keyboards counts the kitty keyboard modes pushed on the main and alternate screens.
	keyboards map[bool]int
	// others holds the code that undoes each other setting that was touched.
	others map[string]bool
	// midLine says that the cursor may be past the start of a line of the main screen.
	midLine bool
}

// Codes that undo a setting, in the order in which they are sent.
const (
	undoMargins     = "\x1b7\x1b[r\x1b8" // resetting them homes the cursor
	undoInsert      = "\x1b[4l"
	undoKeypad      = "\x1b>"
	undoCharset     = "\x1b(B\x0f"
	undoCursorShape = "\x1b[0 q"
	undoOtherKeys   = "\x1b[>4m"
	undoKittyKeys   = "\x1b[=0u"
	undoHyperlink   = "\x1b]8;;\x1b\\"
	undoColors      = "\x1b]104\x1b\\\x1b]110\x1b\\\x1b]111\x1b\\\x1b]112\x1b\\"
)

var (
	alternateScreens = [...]int{1049, 1047, 47}
	// Autowrap and the visible cursor.
	modesOnByDefault = [...]int{7, 25}
	// Synchronised output, cursor keys, reverse video, keypad, side margins, mouse and focus
	// reports and their encodings, bracketed paste, colour-scheme and size reports, Windows' keys.
	modesOffByDefault = [...]int{2026, 1, 5, 66, 69, 9, 1000, 1001, 1002, 1003, 1004, 1005, 1006, 1015, 1016, 2004, 2031, 2048, 9001}
)

// NewUndoer returns one for a terminal in its default state.
func NewUndoer() *Undoer {
	u := &Undoer{parser: ansi.NewParser(), private: map[int]bool{}, keyboards: map[bool]int{}, others: map[string]bool{}}
	u.parser.SetHandler(ansi.Handler{
		Print:     func(rune) { u.midLine = u.midLine || !u.onAlternate() },
		Execute:   u.control,
		HandleEsc: u.escape,
		HandleCsi: u.sequence,
		HandleOsc: u.command,
	})
	return u
}

// Observe takes the next output, which may be cut anywhere.
func (u *Undoer) Observe(output []byte) {
	for _, b := range output {
		u.parser.Advance(b)
	}
}

func (u *Undoer) onAlternate() bool {
	return u.private[1049] || u.private[1047] || u.private[47]
}

func (u *Undoer) control(b byte) {
	switch b {
	case ansi.LF:
		u.midLine = u.midLine && u.onAlternate()
	case ansi.SO:
		u.others[undoCharset] = true
	}
}

func (u *Undoer) escape(cmd ansi.Cmd) {
	switch {
	case cmd.Intermediate() == '(':
		u.others[undoCharset] = true
	case cmd.Final() == '=':
		u.others[undoKeypad] = true
	}
}

func (u *Undoer) sequence(cmd ansi.Cmd, params ansi.Params) {
	first, _, _ := params.Param(0, 1)
	switch prefix, final := cmd.Prefix(), cmd.Final(); {
	case prefix == '?' && (final == 'h' || final == 'l'):
		params.ForEach(0, func(_, mode int, _ bool) { u.setPrivate(mode, final == 'h') })
	case prefix == '>' && final == 'u':
		u.keyboards[u.onAlternate()]++
	case prefix == '<' && final == 'u':
		u.keyboards[u.onAlternate()] = max(0, u.keyboards[u.onAlternate()]-first)
	case prefix == '=' && final == 'u':
		u.others[undoKittyKeys] = true
	case prefix == '>' && final == 'm':
		u.others[undoOtherKeys] = true
	case prefix == 0 && final == 'r':
		u.others[undoMargins] = true
	case prefix == 0 && final == 'h':
		u.others[undoInsert] = true
	case cmd.Intermediate() == ' ' && final == 'q':
		u.others[undoCursorShape] = true
	}
}

func (u *Undoer) setPrivate(mode int, on bool) {
	// There is one alternate screen, however it was entered.
	if mode == 1049 || mode == 1047 || mode == 47 {
		for _, alternate := range alternateScreens {
			delete(u.private, alternate)
		}
	}
	u.private[mode] = on
}

func (u *Undoer) command(number int, _ []byte) {
	switch number {
	case 8:
		u.others[undoHyperlink] = true
	case 4, 10, 11, 12:
		u.others[undoColors] = true
	}
}

// Undo returns the codes that give a shell its terminal back, on a fresh line.
func (u *Undoer) Undo() string {
	var b strings.Builder
	if u.parser.State() != parser.GroundState {
		b.WriteByte(ansi.CAN) // else a half-sent code would swallow what follows
	}
	popKeyboards := func(alternate bool) {
		if pushed := u.keyboards[alternate]; pushed > 0 {
			fmt.Fprintf(&b, "\x1b[<%du", pushed)
		}
	}
	for _, mode := range alternateScreens {
		if u.private[mode] {
			popKeyboards(true)
			fmt.Fprintf(&b, "\x1b[?%dl", mode)
		}
	}
	popKeyboards(false)
	for _, mode := range modesOffByDefault {
		if u.private[mode] {
			fmt.Fprintf(&b, "\x1b[?%dl", mode)
		}
	}
	for _, mode := range modesOnByDefault {
		if on, touched := u.private[mode]; touched && !on {
			fmt.Fprintf(&b, "\x1b[?%dh", mode)
		}
	}
	for _, code := range []string{undoMargins, undoInsert, undoKeypad, undoCharset, undoCursorShape, undoOtherKeys, undoKittyKeys, undoHyperlink, undoColors} {
		if u.others[code] {
			b.WriteString(code)
		}
	}
	b.WriteString(ansi.ResetStyle + "\r")
	if u.midLine {
		b.WriteString("\n")
	}
	return b.String()
}
