package cli

import (
	"fmt"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"github.com/charmbracelet/x/ansi/parser"
)

// terminalModes follows what a program's output switches on in the person's
// terminal. A blanket reset would not do: leaving an alternate screen that was
// never entered moves the cursor, and a full reset wipes the screen.
type terminalModes struct {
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

func newTerminalModes() *terminalModes {
	m := &terminalModes{parser: ansi.NewParser(), private: map[int]bool{}, keyboards: map[bool]int{}, others: map[string]bool{}}
	m.parser.SetHandler(ansi.Handler{
		Print:     func(rune) { m.midLine = m.midLine || !m.onAlternate() },
		Execute:   m.control,
		HandleEsc: m.escape,
		HandleCsi: m.sequence,
		HandleOsc: m.command,
	})
	return m
}

// observe takes the next output, which may be cut anywhere.
func (m *terminalModes) observe(output []byte) {
	for _, b := range output {
		m.parser.Advance(b)
	}
}

func (m *terminalModes) onAlternate() bool {
	return m.private[1049] || m.private[1047] || m.private[47]
}

func (m *terminalModes) control(b byte) {
	switch b {
	case ansi.LF:
		m.midLine = m.midLine && m.onAlternate()
	case ansi.SO:
		m.others[undoCharset] = true
	}
}

func (m *terminalModes) escape(cmd ansi.Cmd) {
	switch {
	case cmd.Intermediate() == '(':
		m.others[undoCharset] = true
	case cmd.Final() == '=':
		m.others[undoKeypad] = true
	}
}

func (m *terminalModes) sequence(cmd ansi.Cmd, params ansi.Params) {
	first, _, _ := params.Param(0, 1)
	switch prefix, final := cmd.Prefix(), cmd.Final(); {
	case prefix == '?' && (final == 'h' || final == 'l'):
		params.ForEach(0, func(_, mode int, _ bool) { m.setPrivate(mode, final == 'h') })
	case prefix == '>' && final == 'u':
		m.keyboards[m.onAlternate()]++
	case prefix == '<' && final == 'u':
		m.keyboards[m.onAlternate()] = max(0, m.keyboards[m.onAlternate()]-first)
	case prefix == '=' && final == 'u':
		m.others[undoKittyKeys] = true
	case prefix == '>' && final == 'm':
		m.others[undoOtherKeys] = true
	case prefix == 0 && final == 'r':
		m.others[undoMargins] = true
	case prefix == 0 && final == 'h':
		m.others[undoInsert] = true
	case cmd.Intermediate() == ' ' && final == 'q':
		m.others[undoCursorShape] = true
	}
}

func (m *terminalModes) setPrivate(mode int, on bool) {
	// There is one alternate screen, however it was entered.
	if mode == 1049 || mode == 1047 || mode == 47 {
		for _, alternate := range alternateScreens {
			delete(m.private, alternate)
		}
	}
	m.private[mode] = on
}

func (m *terminalModes) command(number int, _ []byte) {
	switch number {
	case 8:
		m.others[undoHyperlink] = true
	case 4, 10, 11, 12:
		m.others[undoColors] = true
	}
}

// undo returns the codes that give a shell its terminal back, on a fresh line.
func (m *terminalModes) undo() string {
	var b strings.Builder
	if m.parser.State() != parser.GroundState {
		b.WriteByte(ansi.CAN) // else a half-sent code would swallow what follows
	}
	popKeyboards := func(alternate bool) {
		if pushed := m.keyboards[alternate]; pushed > 0 {
			fmt.Fprintf(&b, "\x1b[<%du", pushed)
		}
	}
	for _, mode := range alternateScreens {
		if m.private[mode] {
			popKeyboards(true)
			fmt.Fprintf(&b, "\x1b[?%dl", mode)
		}
	}
	popKeyboards(false)
	for _, mode := range modesOffByDefault {
		if m.private[mode] {
			fmt.Fprintf(&b, "\x1b[?%dl", mode)
		}
	}
	for _, mode := range modesOnByDefault {
		if on, touched := m.private[mode]; touched && !on {
			fmt.Fprintf(&b, "\x1b[?%dh", mode)
		}
	}
	for _, code := range []string{undoMargins, undoInsert, undoKeypad, undoCharset, undoCursorShape, undoOtherKeys, undoKittyKeys, undoHyperlink, undoColors} {
		if m.others[code] {
			b.WriteString(code)
		}
	}
	b.WriteString(ansi.ResetStyle + "\r")
	if m.midLine {
		b.WriteString("\n")
	}
	return b.String()
}
