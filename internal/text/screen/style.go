package screen

import (
	"fmt"
	"image/color"
	"slices"
	"strconv"

	uv "github.com/charmbracelet/ultraviolet"
	"github.com/charmbracelet/x/ansi"

	"github.com/tend/tend/api"
)

// Style is the colours and attributes that text is drawn in. It is comparable, and its zero value is plain.
type Style struct{ style uv.Style }

// Apply returns s as a colour code changes it. params is what stands between the code's "[" and its "m".
func (s Style) Apply(params []byte) Style {
	parser := ansi.GetParser()
	defer ansi.PutParser(parser)
	for _, b := range slices.Concat([]byte("\x1b["), params, []byte("m")) {
		parser.Advance(b)
	}
	uv.ReadStyle(parser.Params(), &s.style)
	return s
}

// Span returns text in this style.
func (s Style) Span(text string) api.Span { return spanOf(text, s.style) }

func spanOf(text string, style uv.Style) api.Span {
	has := func(attr uint8) bool { return style.Attrs&attr != 0 }
	return api.Span{
		Text: text, FG: colour(style.Fg), BG: colour(style.Bg),
		Bold: has(uv.AttrBold), Faint: has(uv.AttrFaint), Italic: has(uv.AttrItalic),
		Underline: style.Underline != 0, Reverse: has(uv.AttrReverse), Strike: has(uv.AttrStrikethrough),
	}
}

// colour leaves the sixteen palette colours to the viewer, whose background decides what can be read.
func colour(c color.Color) string {
	switch c := c.(type) {
	case nil:
		return ""
	case ansi.BasicColor:
		return strconv.Itoa(int(c))
	case ansi.IndexedColor:
		if c < 16 {
			return strconv.Itoa(int(c))
		}
	}
	r, g, b, _ := c.RGBA()
	return fmt.Sprintf("#%02x%02x%02x", r>>8, g>>8, b>>8)
}
