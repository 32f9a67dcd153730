package screen

import (
	"cmp"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	uv "github.com/charmbracelet/ultraviolet"

	"github.com/tend/tend/api"
)

// View is a screen, ready for a browser to draw.
type View struct {
	Cols   int          `json:"cols"`
	Rows   [][]api.Span `json:"rows"` // every row, without its blank end
	Cursor Cursor       `json:"cursor"`
}

// Cursor is the cursor's place, counted from 0.
type Cursor struct {
	X       int  `json:"x"`
	Y       int  `json:"y"`
	Visible bool `json:"visible"`
}

// Text returns the screen as lines, without the blanks at their ends or the
// empty ones at the bottom. For mask, see Rows.
func (t *Terminal) Text(mask func(string) string) string {
	var lines []string
	for _, row := range t.Rows(mask).Rows {
		var line strings.Builder
		for _, run := range row {
			line.WriteString(run.Text)
		}
		lines = append(lines, strings.TrimRight(line.String(), " "))
	}
	return strings.TrimRight(strings.Join(lines, "\n"), "\n")
}

// Rows returns the screen with its colours. mask, unless nil, hides secrets
// without changing the length. It gets all rows joined, so that it also sees a
// secret that wraps or changes colour.
func (t *Terminal) Rows(mask func(string) string) View {
	t.mu.Lock()
	defer t.mu.Unlock()
	e := t.emulate()
	at := e.CursorPosition()
	view := View{Cols: t.size.cols, Cursor: Cursor{at.X, at.Y, t.modes.has(cursorVisible)}}
	for _, row := range e.styled(mask) {
		runs := make([]api.Span, len(row))
		for i, s := range row {
			runs[i] = spanOf(s.text, s.style)
			runs[i].Wide = s.wide
		}
		view.Rows = append(view.Rows, runs)
	}
	return view
}

// Repaint returns bytes that give a real terminal this one's screen and modes.
// The log from Offset on carries on from there.
func (t *Terminal) Repaint() []byte {
	t.mu.Lock()
	defer t.mu.Unlock()
	e := t.emulate()
	var out []byte
	if t.modes.has(altScreen) {
		out = append(out, "\x1b[?1049h"...)
	}
	out = append(out, "\x1b[0m\x1b[r\x1b[H\x1b[2J"...)
	for y, row := range e.styled(nil) {
		if len(row) > 0 {
			out = fmt.Appendf(out, "\x1b[%dH", y+1)
		}
		for _, s := range row {
			out = append(out, s.style.Styled(s.text)...)
		}
	}
	out = append(out, t.margins...)
	for _, mode := range tracked {
		switch on := t.modes.has(mode); {
		case mode == altScreen || on == defaultModes.has(mode):
		case mode == appKeypad:
			out = append(out, "\x1b="...)
		case on:
			out = fmt.Appendf(out, "\x1b[?%dh", mode)
		default:
			out = fmt.Appendf(out, "\x1b[?%dl", mode)
		}
	}
	at := e.CursorPosition()
	return fmt.Appendf(out, "\x1b[%d;%dH", at.Y+1, at.X+1)
}

type styledText struct {
	text  string
	style uv.Style
	wide  bool
}

// styled returns each row as runs of one style, without its blank end. A wide
// character is a run of its own, since a browser's font may give it any width.
func (e *emulator) styled(mask func(string) string) [][]styledText {
	type run struct {
		from, to int // in all
		style    uv.Style
		wide     bool
	}
	var all strings.Builder
	runs := make([][]run, e.Height())
	for y := range runs {
		for x := 0; x < e.Width(); {
			cell := cmp.Or(e.CellAt(x, y), &uv.EmptyCell)
			if n := len(runs[y]); n == 0 || cell.Width > 1 || runs[y][n-1].wide || !runs[y][n-1].style.Equal(&cell.Style) {
				runs[y] = append(runs[y], run{from: all.Len(), style: cell.Style, wide: cell.Width > 1})
			}
			all.WriteString(cmp.Or(strings.Map(printable, cell.Content), " "))
			runs[y][len(runs[y])-1].to = all.Len()
			x += max(cell.Width, 1)
		}
	}
	text := all.String()
	if mask != nil {
		text = mask(text)
	}
	rows := make([][]styledText, len(runs))
	for y, row := range runs {
		for i, r := range row {
			s := styledText{text[r.from:r.to], r.style, r.wide && text[r.from] >= utf8.RuneSelf}
			if i == len(row)-1 && s.style.IsZero() {
				s.text = strings.TrimRight(s.text, " ")
			}
			if s.text != "" {
				rows[y] = append(rows[y], s)
			}
		}
	}
	return rows
}

func printable(r rune) rune {
	if unicode.IsControl(r) {
		return unicode.ReplacementChar
	}
	return r
}
