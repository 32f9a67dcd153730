package digest

import (
	"math"
	"unicode/utf8"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/text/screen"
)

// A pen is the number of a style, so that a cell stays small. Pen 0 is plain.
type pen uint16

// pens numbers the styles of one canvas. When the numbers run out, new styles are drawn plain.
type pens struct {
	current screen.Style
	numbers map[screen.Style]pen
	spans   []api.Span // by pen, each without text
}

func newPens() *pens {
	return &pens{numbers: map[screen.Style]pen{{}: 0}, spans: []api.Span{{}}}
}

// change obeys a colour code, and returns the pen to go on with.
func (p *pens) change(params []byte) pen {
	p.current = p.current.Apply(params)
	if _, known := p.numbers[p.current]; !known && len(p.spans) <= math.MaxUint16 {
		p.numbers[p.current] = pen(len(p.spans))
		p.spans = append(p.spans, p.current.Span(""))
	}
	return p.numbers[p.current]
}

// style cuts text where the pen of its cells changes. It counts in bytes, which masking leaves in place.
func (p *pens) style(text string, cells []cell) (spans []api.Span) {
	for text != "" {
		span, n := api.Span{}, len(text)
		if len(cells) > 0 {
			first := cells[0].pen
			for span, n = p.spans[first], 0; len(cells) > 0 && cells[0].pen == first; cells = cells[1:] {
				n += utf8.RuneLen(cells[0].char)
			}
		}
		n = min(n, len(text))
		span.Text, text = text[:n], text[n:]
		spans = append(spans, span)
	}
	return spans
}
