package digest

import "strings"

// LongestWholeLine is the most bytes that are held back for a line's end. A longer line comes in pieces.
const LongestWholeLine = 4 << 20

// WholeLine is a line as a terminal last showed it.
type WholeLine struct {
	Line
	// Lost, if set, makes this a stand-in for so many bytes that are no longer in the log.
	Lost int64
}

// WholeLines is [Renderer.Text] for a reader that labels each line, and so needs it in one piece.
func (r *Renderer) WholeLines(l Log, last bool) (lines []WholeLine, more bool, err error) {
	drawn, _, more, err := r.unseen(l, last)
	endLine := func() {
		if len(r.pieces) == 0 {
			return
		}
		texts := make([]string, len(r.pieces))
		for i, piece := range r.pieces {
			texts[i] = piece.text
		}
		line := Line{Text: strings.Join(texts, ""), Start: r.pieces[0].Cursor, End: r.pieces[len(r.pieces)-1].end}
		clear(r.pieces)
		lines, r.pieces = append(lines, WholeLine{Line: line}), r.pieces[:0]
	}
	for _, line := range drawn {
		if line.Lost > 0 {
			endLine()
			lines = append(lines, WholeLine{Line{Start: line.Cursor, End: line.end}, line.Lost})
		} else if r.pieces = append(r.pieces, line); !line.open || line.end-r.pieces[0].Cursor >= LongestWholeLine {
			endLine()
		}
	}
	if last && !more {
		endLine()
	}
	return lines, more, err
}
